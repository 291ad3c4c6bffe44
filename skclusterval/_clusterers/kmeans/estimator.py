"""A fitted scikit-learn KMeans around centres that are already known."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.utils.validation import check_is_fitted, validate_data

from ..._data.lazy import header
from ..._data.rows import Rows
from ..._data.types import Column, TableLike
from ..._geometry.euclidean import Points, SquaredDistancesTo
from ..._saving import Saved
from .assignment import (
    kmeans_can_tell_apart,
    nearest_centre,
    own_squared_distances,
    to_block_units,
    unplaced_kmeans,
    working_dtype,
)


class PreciseKMeans(Saved, KMeans):
    """KMeans with a `predict`, `transform` and `score` that hold at any offset and scale.

    The default search returns it where KMeans' own would be wrong, as on time stamps.
    """

    def predict(self, X: Any) -> NDArray:
        """The position of each row's nearest centre."""
        return nearest_centre(self._rows(X), self.cluster_centers_).astype(np.int32)

    def transform(self, X: Any) -> NDArray:
        """The distance from each row to each centre."""
        rows = self._rows(X)
        centres = to_block_units(rows, self.cluster_centers_)
        squared = SquaredDistancesTo(
            Points(sparse.csr_array(centres) if rows.is_sparse else centres)
        )
        like = np.empty((0, len(centres)))
        return rows.map_rows(lambda block: np.sqrt(squared(Points(block))) * rows.unit, like=like)

    def score(self, X: Any, y: None = None, sample_weight: Any = None) -> float:
        """Minus the inertia of X."""
        rows = self._rows(X)
        weights = None if sample_weight is None else np.asarray(sample_weight, dtype=np.float64)
        labels = nearest_centre(rows, self.cluster_centers_)
        return -inertia(rows, weights, self.cluster_centers_, labels)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray:
        """KMeans' own names, so that a table's columns do not depend on the data's offset."""
        names = super().get_feature_names_out(input_features)
        return np.array([f"kmeans{i}" for i in range(len(names))], dtype=object)

    def _rows(self, X: Any) -> Rows:
        check_is_fitted(self)
        return Rows.of(validate_data(self, X, reset=False, accept_sparse="csr"))


def fitted_kmeans(
    rows: Rows, weights: Any, centres: NDArray, labels: Any, n_iter: int, seed: int
) -> KMeans:
    """A KMeans fitted to `rows`. A clone of it is an ordinary KMeans with ten starts."""
    dtype = working_dtype(rows)
    is_sound = kmeans_can_tell_apart(centres, dtype)
    kind = KMeans if is_sound else PreciseKMeans
    model = unplaced_kmeans(len(centres), rows.shape[1], kind)
    model.set_params(**kind(len(centres), n_init=10, random_state=seed).get_params())
    model.cluster_centers_ = centres.astype(dtype if is_sound else np.float64, order="C")
    model.labels_ = labels.astype(np.int32)
    model.inertia_ = inertia(rows, weights, model.cluster_centers_, labels)
    model.n_iter_ = n_iter
    return model


def inertia(rows: Rows, weights: Any, centres: NDArray, labels: Any) -> float:
    """The weighted sum of squared distances from the rows to their centres, from one pass."""
    centres = to_block_units(rows, centres)

    def visit(block: Any, weights: NDArray | None, labels: NDArray) -> list[float]:
        squared = own_squared_distances(block, centres, labels)
        return [squared.sum() if weights is None else (squared * weights).sum()]

    return float(rows.reduce(visit, weights, labels)[0]) * rows.unit * rows.unit


def predict_kmeans(model: KMeans, X: TableLike) -> Column:
    """The model's cluster for each row, for any X that a search takes; lazy where X is."""
    rows = Rows.of(X)
    validate_data(model, header(X), reset=False, skip_check_array=True)
    return nearest_centre(rows.checked(), model.cluster_centers_).astype(np.int32)
