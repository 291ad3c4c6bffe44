"""The features that set each cluster apart."""

from collections.abc import Sequence
from math import floor, log10
from typing import NamedTuple

import numpy as np

from .._data.rows import Rows
from .._partition.columns import Contrast, contrast_columns
from .clustering import Clustering
from .tables import Table
from .wording import number

_SMALLEST_EFFECT = 0.2  # by the usual convention, less than this is not even a small effect


class Feature(NamedTuple):
    """A column's mean in one cluster and in the others; for a category, its share."""

    name: str
    category: str | None
    inside: float
    outside: float
    effect: float  # inside less outside, in standard deviations of the column

    def __str__(self) -> str:
        if self.category is not None:
            return f"{self.name} = {self.category} {self.inside:.0%} vs {self.outside:.0%}"
        # Enough digits to show the difference, however far from zero the two lie.
        size, gap = max(abs(self.inside), abs(self.outside)), abs(self.inside - self.outside)
        digits = max(3, floor(log10(size / gap)) + 2) if gap else 17
        return f"{self.name} {number(self.inside, digits)} vs {number(self.outside, digits)}"


def find_features(
    clustering: Clustering, tables: Sequence[Table], n_features: int
) -> list[list[Feature]]:
    """Per cluster, the columns in which it differs most from the others, strongest first."""
    labeling = clustering.labeling
    found: list[list[Feature]] = [[] for _ in range(labeling.n_clusters)]
    for table in tables if n_features and labeling.n_clusters > 1 else ():
        if table.matrix.shape[0] != len(clustering.rows):
            raise ValueError(
                f"Inconsistent lengths: X has {len(clustering.rows)} rows, but features has "
                f"{table.matrix.shape[0]}."
            )
        contrasts = contrast_columns(Rows.of(table.matrix), labeling, clustering.weights)
        for features, contrast in zip(found, contrasts):
            features += _strongest(table, contrast, n_features)
    return [sorted(each, key=lambda f: -abs(f.effect))[:n_features] for each in found]


def _strongest(table: Table, contrast: Contrast, n_features: int) -> list[Feature]:
    # Of one column's categories, only the most over-represented is named.
    strength = contrast.effect if table.categories else abs(contrast.effect)
    notable = np.flatnonzero(strength >= _SMALLEST_EFFECT)
    order = notable[np.argsort(-strength[notable].round(9), kind="stable")]
    return [
        Feature(
            table.names[column] if table.names else f"x{column}",
            table.categories[column] if table.categories else None,
            *(float(values[column]) for values in contrast),
        )
        for column in order[: 1 if table.categories else n_features]
    ]
