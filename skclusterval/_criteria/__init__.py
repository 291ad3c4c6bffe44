"""Criteria that judge the candidates of a search, and rules that turn a curve into a choice."""
