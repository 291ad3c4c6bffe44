"""All candidates after one sweep: their clusters, their strays, and which of them may win."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .._clusterers.candidate import Candidate, Sweep
from .._criteria import strays
from .._data.dataset import Dataset
from .._data.types import Column
from .._pool import Pool
from .rules import Rules


@dataclass(eq=False)
class Field:
    data: Dataset  # in which the rows that were set aside have no weight
    candidates: list[Candidate]
    is_set_aside: Column | None = None
    set_aside_size: float = 0.0
    min_size: float = 1.0  # of a cluster

    @classmethod
    def fit(
        cls,
        sweep: Sweep,
        data: Dataset,
        rules: Rules,
        seed: int,
        pool: Pool,
        is_set_aside: Column | None = None,
    ) -> "Field":
        """Fit all candidates, without the rows that are set aside."""
        aside_size = 0.0
        if is_set_aside is not None:
            data, aside_size = strays.set_aside(data, is_set_aside)
        field = cls(data, sweep(data, seed, pool), is_set_aside, aside_size)
        if fitted := field.fitted:
            labelings = data.encode([candidate.labels for candidate in fitted], rules.noise)
            for candidate, found in zip(fitted, labelings):
                candidate.found = found
            smallest_k = min(candidate.k or 0 for candidate in fitted)
            unit = strays.row_weight(labelings)
            min_size = strays.in_rows(rules.min_cluster_size, field.size, smallest_k, unit)
            field.review(min_size, rules)
        return field

    @property
    def fitted(self) -> list[Candidate]:
        return [candidate for candidate in self.candidates if candidate.labels is not None]

    @property
    def viable(self) -> NDArray:
        """The positions of the candidates that may still win."""
        return np.flatnonzero([candidate.error is None for candidate in self.candidates])

    @property
    def size(self) -> float:
        """The weight of all rows."""
        found = self.fitted[0].found
        return found.sizes.sum() + found.noise_size + self.set_aside_size

    @property
    def has_candidate_of_pairs(self) -> bool:
        """Whether one puts most rows in pairs and none alone, which chance seldom does."""
        return self.size > strays.TINY_TABLE and any(
            each.stray_fraction > 0.5 and each.found.counts.min() > 1 and not each.found.noise_size
            for each in self.fitted
        )

    def review(self, min_size: float, rules: Rules) -> None:
        """Leave out each candidate's strays, and note why it cannot win if it cannot."""
        self.min_size = min_size
        reached = {each.k for each in self.fitted if each.found.n_clusters == each.k}
        for candidate in self.fitted:
            strays.leave_out_strays(candidate, min_size, self.set_aside_size)
            n_found, n_left = candidate.found.n_clusters, candidate.labeling.n_clusters
            if n_found == 0:
                candidate.error = "Every row is noise."
            elif rules.varies_k and n_found in reached and n_found < (candidate.k or 0):
                candidate.error = (
                    f"It found only {n_found} of the {candidate.k} clusters asked for."
                )
            elif n_left < min(n_found, 2):
                candidate.error = (
                    f"{'Only one' if n_left else 'None'} of its {n_found} clusters has the "
                    f"{min_size:g} rows that min_cluster_size asks for. Try other k, or pass "
                    "min_cluster_size=1."
                )
            else:
                candidate.error = None

    def allow_for_tiny_table(self, rules: Rules) -> None:
        """Under "auto", ask for fewer rows per cluster until some candidate can win."""
        while rules.min_cluster_size == "auto" and self.min_size > 1 and not len(self.viable):
            if self.size > strays.TINY_TABLE:
                return
            self.review(self.min_size - 1, rules)

    def require_viable(self) -> None:
        if not self.fitted:
            self.data.rows.require_finite()  # the likeliest cause, and our error names the columns
        if not len(self.viable):
            reasons: dict[str | None, str] = {}
            for each in self.candidates:
                reasons.setdefault(each.error, f"\n- {each.params}: {each.error}")
            firsts = "".join(list(reasons.values())[:5])
            if self.set_aside_size:
                firsts += (
                    f"\nThat is without {self.set_aside_size:g} of the rows, strays that are too "
                    "few for a cluster. Pass min_cluster_size=1 to keep them."
                )
            raise ValueError(f"All {len(self.candidates)} candidates failed.{firsts}")

    def find_far_strays(self) -> Column | None:
        found = [candidate.found for candidate in self.fitted]
        return strays.find_far_strays(self.data, found, self.min_size)

    def has_cluster_of_far_strays(self, candidate: Candidate) -> bool:
        """Whether strays that others show to be far are together enough for one of its clusters."""
        if (is_far := self.find_far_strays()) is None:
            return False
        (rest,) = strays.set_aside(self.data, is_far)[0].encode(
            [candidate.labeling.codes], "cluster"
        )
        return not np.isin(np.arange(candidate.labeling.n_clusters), rest.names).all()

    def strays_of(self, candidate: Candidate) -> Column:
        """Per row, whether it is one of the candidate's strays or was set aside before."""
        return self.with_set_aside(strays.stray_rows(candidate.found, self.min_size))

    def with_set_aside(self, is_stray: Column) -> Column:
        return is_stray if self.is_set_aside is None else is_stray | self.is_set_aside
