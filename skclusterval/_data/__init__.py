"""What users pass becomes one checked `Dataset`, whose rows are read block by block."""
