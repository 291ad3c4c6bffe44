"""Input validation. User input becomes one `Dataset`, whose rows are read block by block."""
