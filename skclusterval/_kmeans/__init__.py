"""The default search's KMeans fits: many k at once, at the quality of ten restarts each."""

from .assignment import nearest_centre
from .sweep import KMeansFit, sweep_kmeans

__all__ = ["KMeansFit", "nearest_centre", "sweep_kmeans"]
