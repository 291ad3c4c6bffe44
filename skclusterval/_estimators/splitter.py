"""A cross-validation splitter that holds nothing out."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import BaseCrossValidator

from .._data.matrix import count_rows
from .._data.types import ColumnLike, TableLike
from .._saving import Saved


class FullDataSplit(Saved, BaseCrossValidator):
    """One split that trains and scores on all rows.

    Validity indices judge a clustering of the rows at hand, so nothing needs holding out, and
    settings such as DBSCAN's ``eps`` would not carry over to a smaller fold.

    Examples
    --------
    >>> list(FullDataSplit().split([[0], [1], [4]]))
    [(array([0, 1, 2]), array([0, 1, 2]))]
    """

    def split(
        self, X: TableLike, y: ColumnLike = None, groups: ColumnLike = None
    ) -> Iterator[tuple[NDArray, NDArray]]:
        """Yield all row positions, as both the training and the test set."""
        n_rows = count_rows(X)
        yield np.arange(n_rows), np.arange(n_rows)

    def get_n_splits(
        self, X: TableLike = None, y: ColumnLike = None, groups: ColumnLike = None
    ) -> int:
        """Return 1."""
        return 1
