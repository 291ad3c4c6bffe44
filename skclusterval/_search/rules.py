"""How a search judges, and how its `select` option turns scores into a choice."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._criteria.base import Criterion, Measurement, best_position
from .._criteria.curves import parsimonious
from .._criteria.strays import check_min_cluster_size
from .._data.labels import NOISE_POLICIES
from .._data.options import check_choice

Select = str | Callable[[dict[str, Any]], int] | None


@dataclass(frozen=True)
class Rules:
    criteria: Mapping[str, Criterion]  # by their column in `results_`; the first decides
    select: Select
    noise: str
    min_cluster_size: float | str
    varies_k: bool  # the candidates differ in nothing but k

    def __post_init__(self) -> None:
        check_choice("noise policy", self.noise, NOISE_POLICIES)
        if self.select is not None and not callable(self.select):
            check_choice("select rule", self.select, ("best", "knee", "parsimonious"))
        check_min_cluster_size(self.min_cluster_size)

    @property
    def deciding(self) -> Criterion:
        return next(iter(self.criteria.values()))

    def choose(
        self, results: dict[str, Any], rows: NDArray, k: NDArray, curve: Measurement
    ) -> tuple[int, str | None]:
        """The winning row of `results`, and any doubt. `rows` have a score, and a rising k."""
        criterion, greater = self.deciding, self.deciding.greater_is_better
        if callable(self.select):
            winner = self.select(results)
            if not isinstance(winner, (int, np.integer)) or winner not in rows:
                raise ValueError(
                    f"select returned {winner!r}, but must return the position in results_ of a "
                    f"candidate that has a score: one of {sorted(rows.tolist())}."
                )
            return int(winner), None
        if self.select == "knee":
            point, doubt = criterion.find_knee(k, curve)
        elif self.select == "parsimonious":
            point, doubt = parsimonious(k, curve.scores, greater, curve.evidence.get("se")), None
        elif self.select == "best":
            point, doubt = best_position(curve.scores, greater), None
        else:
            point, doubt = criterion.choose(k, curve), criterion.doubt(k, curve)
        return int(rows[point]), doubt
