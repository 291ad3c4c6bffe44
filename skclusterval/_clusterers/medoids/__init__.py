"""k-medoids in any metric: the default search's clusterer where rows have no coordinates."""

from .estimator import KMedoids, KMedoidsSweep

__all__ = ["KMedoids", "KMedoidsSweep"]
