"""Distances, neighbours and centroids, from blocked passes over rows and pairs."""
