"""The rule that compares candidates across algorithms and shapes."""

from .criterion import Consensus
from .score import consensus_score

__all__ = ["Consensus", "consensus_score"]
