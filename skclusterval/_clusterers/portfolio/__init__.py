"""The default candidates of ClusterSearch: several algorithms, each for k = 2..20."""

from .clusterer import PortfolioClusterer
from .sweep import Portfolio

__all__ = ["Portfolio", "PortfolioClusterer"]
