"""Validity indices: each a short formula over a partition, with one registry entry."""

# Importing a family registers its indices, in the order in which the docs list them.
from . import centroid, silhouette, dunn, compactness, pairwise, density  # noqa: F401, I001
