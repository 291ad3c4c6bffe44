from ..._geometry.assignment import assign_rows, nearest_centre

__all__ = ["assign_rows", "nearest_centre"]
