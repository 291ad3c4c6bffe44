"""A clustering, and the search that chose it, described in figures and plain words."""
