"""The scorers that have names: those of the indices, the consensus, the BIC and the AIC."""

from typing import Any

from .._clusterers.candidate import Candidate
from .._data.lazy import require_in_memory
from .._data.options import check_choice
from .._data.types import ColumnLike, Estimator, TableLike
from .._estimators.scorer import ClusterScorer, make_cluster_scorer
from .._estimators.trace import trace
from .._indices.registry import INDICES, Index, get_index_names
from .base import Trial
from .consensus import consensus_score
from .information import InformationCriterion, information_method

INFORMATION_NAMES = ("neg_bic", "neg_aic")


class _NamedScorer(ClusterScorer):
    """Its function is not public, so it prints and pickles as a call of `get_scorer`."""

    def __repr__(self) -> str:
        step = "" if self.score_on is None else f", score_on={self.score_on!r}"
        return f"get_scorer({self.name!r}{step})"

    def __reduce__(self) -> tuple[Any, ...]:
        state = self.__getstate__()
        del state["score_func"]
        return get_scorer, (self.name,), state


class ConsensusScorer(_NamedScorer):
    """A search replaces this scorer with `Consensus`, which judges all candidates together."""


class InformationScorer(_NamedScorer):
    """Minus the model's own `bic` or `aic`, which takes no weights."""

    def __init__(self, name: str) -> None:
        super().__init__(information_method, False, {})
        self.method = name.removeprefix("neg_")

    @property
    def name(self) -> str:
        return f"neg_{self.method}"

    def __call__(
        self,
        estimator: Estimator,
        X: TableLike,
        y: ColumnLike = None,
        *,
        sample_weight: ColumnLike = None,
    ) -> float:
        if sample_weight is not None:
            raise self._no_weights_error()
        require_in_memory(X, repr(self))
        traced = trace(estimator, X)
        return -float(information_method(traced.clusterer, self.method)(traced.stages[-1]))


class NegatedInformation(InformationCriterion):
    """The criterion that a search uses in place of an `InformationScorer`."""

    greater_is_better = True

    def score_candidate(self, candidate: Candidate, trial: Trial) -> float:
        return -super().score_candidate(candidate, trial)


def _scorer_name(index: Index) -> str:
    return index.name if index.greater_is_better else f"neg_{index.name}"


SCORER_INDICES = {_scorer_name(index): index for index in INDICES.values()}


def get_scorer_names() -> list[str]:
    """The names that `get_scorer` takes. Where lower is better, they start ``neg_``.

    Only scorers that work with any clusterer are listed, so "neg_bic" and "neg_aic" are left out.

    Examples
    --------
    >>> get_scorer_names()[:2]
    ['neg_davies_bouldin', 'calinski_harabasz']
    """
    return [*(_scorer_name(INDICES[name]) for name in get_index_names()), "consensus"]


def get_scorer(name: str, *, score_on: str | None = None) -> ClusterScorer:
    """A scorer by name, with default options. See `make_cluster_scorer`.

    Parameters
    ----------
    name : str
        One of `get_scorer_names`, or the name of a variant such as ``"gdi32"``.
        ``"consensus"`` judges a clustering against the portfolio of `ClusterSearch`, which each
        process fits once per data set. ``"neg_bic"`` and ``"neg_aic"`` negate the model's own
        ``bic`` and ``aic``, as for a Gaussian mixture.
    score_on : str, optional
        As in `make_cluster_scorer`.

    Examples
    --------
    >>> get_scorer("neg_davies_bouldin")
    make_cluster_scorer(davies_bouldin_score, greater_is_better=False)
    """
    check_choice("scorer", name, [*SCORER_INDICES, "consensus", *INFORMATION_NAMES])
    if name == "consensus":
        return ConsensusScorer(consensus_score, True, {}, score_on)
    if name in INFORMATION_NAMES:
        if score_on is not None:
            raise ValueError(f"{name} scores what the model saw, so it takes no score_on.")
        return InformationScorer(name)
    index = SCORER_INDICES[name]
    return make_cluster_scorer(index.function, score_on=score_on, **index.variant_options)
