"""Any table becomes columns that are fit for Euclidean distances."""

from .encoder import TableEncoder

__all__ = ["TableEncoder"]
