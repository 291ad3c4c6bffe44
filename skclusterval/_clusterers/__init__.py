"""Our own ways to make candidates. Each is a `Sweep`, and gives the same record."""
