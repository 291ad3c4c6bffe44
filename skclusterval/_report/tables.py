"""The test for a table, as `cluster_drift` imports it."""

from .._data.variables import is_table as is_table
