"""The rule that compares candidates across algorithms and shapes."""

from .criterion import Consensus

__all__ = ["Consensus"]
