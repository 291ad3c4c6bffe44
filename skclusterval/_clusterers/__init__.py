"""The built-in clusterers. Each is a `Sweep`, which fits many k and returns `Candidate`s."""
