"""Statistics of a labelling. Each is computed on demand, once for all labellings of a batch."""
