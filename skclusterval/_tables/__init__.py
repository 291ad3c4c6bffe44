"""Encode a mixed table as numeric columns that suit Euclidean distances."""

from .encoder import TableEncoder, column_roles

__all__ = ["TableEncoder", "column_roles"]
