"""Plots of searches and clusterings. matplotlib is imported only when one is drawn."""
