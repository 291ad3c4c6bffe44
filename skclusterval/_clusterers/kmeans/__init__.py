"""The default search's KMeans fits: many k at once, at the quality of ten restarts each."""

from .candidates import KMeansFit, KMeansSweep, sweep_kmeans
from .estimator import PreciseKMeans, predict_kmeans

__all__ = ["KMeansFit", "KMeansSweep", "PreciseKMeans", "predict_kmeans", "sweep_kmeans"]
