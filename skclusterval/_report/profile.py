"""The profile: clusters by columns, in the user's units, beside the whole table."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .._data.labels import Labeling, check_labelings
from .._data.order import check_same_order
from .._data.types import ColumnLike, Estimator, TableLike, Weights
from .._data.variables import Source
from .._data.weights import check_weights
from .._estimators.trace import trace
from .._indices.measure import Sampling
from .clustering import Clustering, require_clusters
from .described import Described
from .render import Grid, as_html, as_text
from .sources import Outcomes, read_features, read_outcomes, source_of_trace
from .summaries import ProfileColumn, summarize
from .wording import NAME_WIDTH, one_line, percent

SHARE = "share of rows"
_SHOWN_CLUSTERS, _SHOWN_COLUMNS = 20, 60


class Profile(dict[str, NDArray]):
    """A dict of columns, with a line per cluster, one for any noise, and last one for all rows."""

    def __init__(
        self,
        lines: NDArray,
        shares: NDArray,
        details: Sequence[ProfileColumn],
        n_clusters: int,
        sample_size: int | None,
    ) -> None:
        super().__init__({"cluster": lines, SHARE: shares})
        self.n_clusters, self.sample_size = n_clusters, sample_size
        self.typical_rows: list[list[int]] = []  # a report adds them, as they need distances
        self.details: list[ProfileColumn] = []
        for column in details:
            name, copies = column.name, 1
            while name in self:
                copies += 1
                name = f"{column.name} ({copies})"
            self[name] = column.values
            self.details.append(column._replace(name=name))

    def grid(self, only_outcomes: bool = False) -> Grid:
        """Turned on its side, since there are usually more columns than clusters."""
        k, details = self.n_clusters, [c for c in self.details if c.is_outcome or not only_outcomes]
        lines = [*range(min(k, _SHOWN_CLUSTERS)), *range(k, len(self[SHARE]))]
        strengths = [
            np.inf if each.is_outcome else np.nan_to_num(abs(each.deviations[:k])).max()
            for each in details
        ]
        shown = np.sort(np.argsort(np.negative(strengths), kind="stable")[:_SHOWN_COLUMNS])
        rows = [[SHARE, "", *map(percent, self[SHARE][lines])]]
        for column in (details[position] for position in shown):
            texts = column._replace(values=column.values[lines]).texts()
            statistic = "" if column.statistic == "share" else column.statistic
            rows.append([one_line(column.name, NAME_WIDTH), statistic, *texts])
        if self.typical_rows and not only_outcomes:
            cells = ("\n".join(map(str, self.typical_rows[i])) if i < k else "" for i in lines)
            rows.append(["typical rows", "", *cells])
        hidden = {"cluster": k - _SHOWN_CLUSTERS, "column": len(details) - len(shown)}
        more = " and ".join(f"{n:,} more {of}{'s' * (n > 1)}" for of, n in hidden.items() if n > 0)
        header = ["cluster", "", *(one_line(name, 16) for name in self["cluster"][lines])]
        footer = more and f"... and {more}, in pandas.DataFrame(report.profile)"
        title = "Outcomes" if only_outcomes else "Profile"
        if self.sample_size and not only_outcomes:
            title += f" (of {self.sample_size:,} sampled rows)"
        return Grid(title, "<<" + ">" * len(lines), rows, header, footer, 2)

    def __repr__(self) -> str:
        return as_text([self.grid()], [])

    def _repr_html_(self) -> str:
        return as_html([self.grid()], [])


def profile_of_labels(
    X: TableLike,
    labels: ColumnLike,
    outcomes: Outcomes,
    sample_weight: ColumnLike,
    noise: str,
    sampling: Sampling | None,
) -> Profile:
    """The profile alone. It measures no distance, so X may be any table, or documents."""
    check_same_order(X, labels, "labels")
    check_same_order(X, sample_weight, "sample_weight")
    source = Source.of(X, "X").checked()
    rows = source.rows_to_sample.matrix
    weights = check_weights(sample_weight, rows)
    (labeling,) = check_labelings([labels], rows, weights, noise)
    require_clusters(labeling)
    described = Described.of(source, labeling, weights, sampling)
    return make_profile(labeling, weights, described, read_outcomes(outcomes, X), sampling)


def profile_of_estimator(
    estimator: Estimator,
    X: TableLike,
    features: TableLike,
    outcomes: Outcomes,
    sample_weight: ColumnLike,
    sampling: Sampling | None,
) -> Profile:
    """The profile of `ClusterReport.from_estimator`, without the rest of the report."""
    fitted = trace(estimator, X)
    clustering = Clustering.from_trace(fitted, sample_weight)
    labeling, weights = clustering.labeling, clustering.weights
    source = read_features(features, X) or source_of_trace(fitted, clustering.data)
    described = Described.of(source, labeling, weights, sampling) if source else None
    return make_profile(labeling, weights, described, read_outcomes(outcomes, X), sampling)


def make_profile(
    labeling: Labeling,
    weights: Weights,
    features: Described | None,
    outcomes: Sequence[Source],
    sampling: Sampling | None,
) -> Profile:
    has_noise = labeling.noise_size > 0
    names = [*labeling.names.tolist(), *["noise"] * has_noise, "all"]
    sizes = np.array([*labeling.sizes, *[labeling.noise_size] * has_noise])
    details = [] if features is None else summarize(features, len(sizes), is_outcome=False)
    for source in outcomes:
        described = Described.of(source, labeling, weights, sampling)
        details += summarize(described, len(sizes), is_outcome=True)
    return Profile(
        np.fromiter(names, object, len(names)),
        np.append(sizes / sizes.sum(), 1),
        details,
        labeling.n_clusters,
        features.sample_size if features else None,
    )
