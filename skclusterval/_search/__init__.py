"""Candidates in, fitted in parallel, scored together, one chosen."""
