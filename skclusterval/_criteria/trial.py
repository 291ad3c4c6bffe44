"""What a search hands to its criteria: the fitted candidates, and the means to fit them again."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from .._clusterers.candidate import Candidate
from .._clusterers.refit import Refit
from .._data.dataset import Dataset
from .._data.labels import Labeling
from .._data.rows import Rows
from .._data.types import ColumnLike, TableLike, Weights
from .._pool import Pool


@dataclass(frozen=True, eq=False)
class Trial:
    """The candidates that may still win, and the rows that they are judged on."""

    data: Dataset
    candidates: Sequence[Candidate]
    noise: str
    min_cluster_size: float
    seed: int
    X: TableLike  # as the search was given it, before any preprocessing
    y: ColumnLike = None
    pool: Pool = field(default_factory=Pool)
    refit: Refit | None = None
    places: Sequence[int] = ()  # of these candidates among all that `refit` gives

    @property
    def rows(self) -> Rows:
        return self.data.rows

    @property
    def weights(self) -> Weights:
        return self.data.weights

    @property
    def labelings(self) -> list[Labeling]:
        """Each candidate's clusters, without its strays."""
        return [candidate.labeling for candidate in self.candidates]

    @property
    def k(self) -> list[int]:
        """The number of clusters that each candidate found."""
        return [labeling.n_clusters for labeling in self.labelings]
