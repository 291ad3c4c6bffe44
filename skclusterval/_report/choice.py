"""What a search chose, how narrowly, and what other indices would have chosen."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._criteria.alternatives import find_alternatives
from .._criteria.base import best_position
from .._criteria.curves import curve_points
from .._criteria.strays import without_strays
from .._data.lazy import computed
from .._estimators.record import SearchRecord
from .._estimators.trace import Trace
from .._geometry.cross_table import adjusted_rand_index, cross_table
from .._indices.measure import Sampling, measure
from .._indices.registry import DEFAULT_INDICES, INDICES
from .._partition.batch import Needs
from .clustering import Clustering
from .wording import NAME_WIDTH, one_line

_SMALLEST_SAMPLE = 1_000
_MOST_RESCORED = 20  # with more candidates, only the best of each k gets the other indices
_COMPARED_ROWS = 50_000
_NEARLY_THE_SAME = 0.9  # an adjusted Rand index


class Contender(NamedTuple):
    """One candidate of a search."""

    position: int  # in results_
    k: int
    score: float
    description: str
    evidence: dict[str, Any]  # what the criterion recorded beside the score


@dataclass(frozen=True)
class Choice:
    """A search's decision. `margin` is negative where its rule passed over a better score."""

    scoring: str
    greater_is_better: bool
    winner: Contender
    runner_up: Contender | None
    margin: float
    preferred_k: dict[str, int]
    estimated: dict[str, int]  # the sample size, for each index that was estimated from samples
    alternatives: list[Contender]  # good clusterings that differ from the winner
    by_own_rule: bool  # the scoring chose, and has no doubt; `select` and the user had no say
    scored_on: str | None  # the step whose output was scored, if later steps followed it


def describe_choice(
    fitted: Trace, searched: Clustering, sampling: Sampling | None, has_select: bool
) -> Choice:
    """Describe the decision. On the fitted rows, also score any default index that was skipped."""
    search = fitted.search
    assert search is not None
    results = search.results
    scoring, greater = next(iter(search.greater_is_better.items()))
    by_rank = np.argsort(results["rank"], kind="stable")
    scored = by_rank[~np.isnan(results[scoring][by_rank])]

    winner = _contender(search, search.best_index)
    rivals = (p for p in scored.tolist() if not _is_winners_partition(search, p))
    runner_up = next((_contender(search, position) for position in rivals), None)
    margin = np.nan
    if runner_up is not None:
        lead = 0.0 if winner.score == runner_up.score else winner.score - runner_up.score
        margin = lead if greater else 0.0 - lead

    preferred_k = dict(search.preferred_k)
    estimated: dict[str, int] = {}
    if fitted.has_candidate_labels and len(scored) > 1:
        if _is_crowded(search):
            best_of_each_k = np.unique(results["n_clusters"][scored], return_index=True)[1]
            scored = scored[np.sort(best_of_each_k)[:_MOST_RESCORED]]
        added, estimated = _score_defaults(search, scored, searched, sampling)
        k = results["n_clusters"][scored]
        for name, scores in added.items():
            if not np.isnan(scores).all():
                positions, losses = curve_points(k, scores, INDICES[name].greater_is_better)
                best = positions[best_position(losses, greater_is_better=False)]
                preferred_k[name] = int(k[best])
    others = [] if search.varies_k else find_alternatives(search)[1:]
    alternatives = [_contender(search, position) for position in others]
    return Choice(
        scoring,
        greater,
        winner,
        runner_up,
        margin,
        preferred_k,
        estimated,
        alternatives,
        not (has_select or search.doubt),
        search.scored_on if fitted.scored_stage < len(fitted.transformers) else None,
    )


def _index_name(scoring: str) -> str | None:
    """The index behind a column of `results_`, if it is one or its negation."""
    name = scoring.removeprefix("neg_")
    return name if name in INDICES else None


def compares_labelings(search: SearchRecord) -> bool:
    """Whether the candidates are labellings that the user gave, and so have only a name."""
    return all(list(params) == ["labeling"] for params in search.results["params"])


def short_params(search: SearchRecord, position: int) -> dict[str, Any]:
    """A candidate's parameters. The clusterer's lose their prefix, and other steps' keep theirs."""
    params = search.results["params"][position]
    return {name.removeprefix(search.clusterer_path): value for name, value in params.items()}


def _contender(search: SearchRecord, position: int) -> Contender:
    results = search.results
    k = int(results["n_clusters"][position])
    description = f"k = {k}"
    if compares_labelings(search):
        description += f", labeling {one_line(results['params'][position]['labeling'], NAME_WIDTH)}"
    elif not search.varies_k:
        algorithm, own, earlier = results["algorithm"][position], list[str](), list[str]()
        for name, value in short_params(search, position).items():
            if not (name == "algorithm" and value == algorithm):
                text = f"{value:.4g}" if isinstance(value, float) else one_line(value, 30)
                is_own = not search.clusterer_path or name not in results["params"][position]
                (own if is_own else earlier).append(f"{name}={text}")
        description = ", ".join([description, f"{algorithm}({', '.join(own)})", *earlier])
    scoring, *others = search.greater_is_better
    prefix = f"{scoring}_"
    foreign = tuple(name for name in others if name.startswith(prefix))
    evidence = {
        name.removeprefix(prefix): column[position]
        for name, column in results.items()
        if name.startswith(prefix) and not name.startswith(foreign)
    }
    return Contender(position, k, float(results[scoring][position]), description, evidence)


def _is_crowded(search: SearchRecord) -> bool:
    return not search.varies_k and len(search.results["k"]) > _MOST_RESCORED


def _is_winners_partition(search: SearchRecord, position: int) -> bool:
    """Whether a candidate found the same clusters as the winner, and so is no alternative."""
    both = [position, search.best_index]
    if position == search.best_index:
        return True
    has_strays = search.results["stray_fraction"][both].any()
    if np.ptp(search.results["noise_fraction"][both]):
        return False
    if _count_clusters(search, position) != _count_clusters(search, search.best_index):
        return False
    step = search.candidate_labels.shape[1] // _COMPARED_ROWS + 1
    labels = computed(search.candidate_labels[:, ::step][both])
    own, winners = (np.unique(each, return_inverse=True)[1] for each in labels)
    # With strays or many candidates, some always differ by just a few rows. They count as the same.
    least = _NEARLY_THE_SAME if has_strays or _is_crowded(search) else 1 - 1e-12
    return adjusted_rand_index(cross_table(own, winners)) > least


def _count_clusters(search: SearchRecord, position: int) -> int:
    """A candidate's clusters, without those that only hold strays."""
    if not search.results["stray_fraction"][position]:
        return search.results["n_clusters"][position]
    labels, counts = np.unique(computed(search.candidate_labels[position]), return_counts=True)
    return int(((labels >= 0) & (counts >= search.min_cluster_size)).sum())


def _score_defaults(
    search: SearchRecord, positions: NDArray, searched: Clustering, sampling: Sampling | None
) -> tuple[dict[str, NDArray], dict[str, int]]:
    rows = searched.rows
    present = {_index_name(name) for name in search.greater_is_better}
    indices = [
        INDICES[name]
        for name in DEFAULT_INDICES
        if name not in present and INDICES[name].suits(rows.metric)
    ]
    if not indices:
        return {}, {}
    estimated = {}
    if sampling and sampling.size < len(rows):
        # Each candidate has a sample of its own. Together they cost about as much as one.
        share = max(_SMALLEST_SAMPLE, int(sampling.size / len(positions) ** 0.5))
        sampling = replace(sampling, size=min(sampling.size, share))
        estimated = {
            i.name: sampling.size for i in indices if i.for_metric(rows.metric).needs & Needs.PAIRS
        }
    labels = [search.candidate_labels[position] for position in positions]
    data = searched.data.without(search.far_rows)
    labelings = [
        without_strays(found, search.min_cluster_size, searched.set_aside_size)
        for found in data.encode(labels, searched.noise)
    ]
    table = measure(indices, data, labelings, sampling)
    values = [np.array([score.value for score in scores]) for scores in table]
    return {index.name: column for index, column in zip(indices, values)}, estimated
