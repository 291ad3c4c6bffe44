"""One labelling's statistics, each computed once, on demand, for all labellings of a batch."""
