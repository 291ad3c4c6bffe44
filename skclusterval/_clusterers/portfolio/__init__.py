"""The default candidates of ClusterSearch: several algorithms, each for many k."""

from .clusterer import PortfolioClusterer
from .sweep import Portfolio

__all__ = ["Portfolio", "PortfolioClusterer"]
