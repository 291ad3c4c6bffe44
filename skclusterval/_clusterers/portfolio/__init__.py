"""The default candidates of ClusterSearch: several algorithms, each for many k."""

from .clusterer import Portfolio, PortfolioCandidate, PortfolioClusterer

__all__ = ["Portfolio", "PortfolioCandidate", "PortfolioClusterer"]
