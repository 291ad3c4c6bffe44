"""Any table becomes columns that are fit for Euclidean distances."""

from .encoder import TableEncoder, column_roles

__all__ = ["TableEncoder", "column_roles"]
