"""A fitted scikit-learn KMeans around centres that are already known."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.utils.validation import check_is_fitted, validate_data

from ..._data.blocks import squared_norms, to_dense
from ..._data.dataset import Dataset
from ..._data.labels import Labeling
from ..._data.lazy import header
from ..._data.rows import Rows
from ..._data.types import Column, ColumnLike, RowBlock, TableLike, Weights
from ..._geometry.assignment import (
    fitted_template,
    kmeans_can_tell_apart,
    kmeans_with_centres,
    nearest_centre,
    to_block_units,
    working_dtype,
)
from ..._geometry.centroids import Centroids
from ..._geometry.pairs import can_pair
from ..._geometry.prototypes import squared_distances
from ..._saving import Saved

_FEW_PRODUCTS = 2**18  # up to here, plain subtraction takes less time than choosing a faster way


class PreciseKMeans(Saved, KMeans):
    """KMeans whose `predict`, `transform` and `score` are accurate at any offset and scale.

    The default search returns it where rounding would make KMeans wrong, such as on timestamps.
    """

    def predict(self, X: TableLike) -> NDArray:
        """The index of each row's nearest centre."""
        return nearest_centre(self._rows(X), self.cluster_centers_).astype(np.int32)

    def transform(self, X: TableLike) -> NDArray:
        """The distance from each row to each centre."""
        rows = self._rows(X)
        return np.sqrt(squared_distances(rows, self.cluster_centers_)) * rows.unit

    def score(self, X: TableLike, y: None = None, sample_weight: ColumnLike = None) -> float:
        """Minus the inertia of X."""
        rows = self._rows(X)
        weights = None if sample_weight is None else np.asarray(sample_weight, dtype=np.float64)
        labels = nearest_centre(rows, self.cluster_centers_)
        return -_inertia(rows, weights, self.cluster_centers_, labels)

    def get_feature_names_out(self, input_features: ColumnLike = None) -> NDArray:
        """The same names as KMeans gives, so that they do not depend on the data's offset."""
        names = super().get_feature_names_out(input_features)
        return np.array([f"kmeans{i}" for i in range(len(names))], dtype=object)

    def _rows(self, X: TableLike) -> Rows:
        check_is_fitted(self)
        return Rows.of(validate_data(self, X, reset=False, accept_sparse="csr"))


def predict_kmeans(model: KMeans, X: TableLike) -> Column:
    """The model's cluster for each row, for any X that a search takes; lazy where X is."""
    rows, centres = Rows.of(X), model.cluster_centers_
    validate_data(model, header(X), reset=False, skip_check_array=True)
    if can_pair(rows) and (len(rows) - 1) * centres.size <= _FEW_PRODUCTS:
        block = to_dense(rows.take(slice(None)))
        distances = cdist(block, to_block_units(rows, centres), "sqeuclidean")
        # NaN, and rows so far out that all centres seem equally far, need the careful way.
        if (distances.min(axis=1) < (1 - 1e-6) * distances.max(axis=1)).all():
            return distances.argmin(axis=1).astype(np.int32)
    return nearest_centre(rows.checked(), centres).astype(np.int32)


def fitted_kmeans(
    data: Dataset,
    centres: RowBlock,
    labels: Column,
    n_iter: int,
    seed: int,
    labeling: Labeling | None = None,
) -> KMeans:
    """A KMeans fitted to `data`. A clone of it is an ordinary KMeans with ten starts.

    For Dask input, the cluster sums in `labeling` give the inertia without another read.
    """
    dtype = working_dtype(data.rows)
    kind = KMeans if kmeans_can_tell_apart(centres, dtype) else PreciseKMeans
    centres = centres.astype(dtype if kind is KMeans else np.float64)
    model = kmeans_with_centres(centres, fitted_template(centres.shape[0], kind))
    model.set_params(**kind(centres.shape[0], n_init=10, random_state=seed).get_params())
    model.n_iter_, model.labels_ = n_iter, labels.astype(np.int32)
    if not isinstance(labels, np.ndarray):
        del model.labels_  # lazy labels would hold on to X
    from_sums = _inertia_from_sums(labeling, centres)
    model.inertia_ = from_sums or _inertia(data.rows, data.weights, centres, labels)
    return model


def _inertia_from_sums(labeling: Labeling | None, centres: NDArray) -> float | None:
    """The inertia from the cluster sums. None without sums, or if it would lose too many digits."""
    if labeling is None or labeling.sums is None:
        return None
    centres = centres[labeling.names].astype(np.float64)
    sums, squares = labeling.sums[:, :-1], labeling.sums[:, -1].sum()
    inertia = squares - 2 * np.vdot(centres, sums) + labeling.sizes @ squared_norms(centres)
    return float(inertia) if inertia > 1e-8 * squares else None


def _inertia(rows: Rows, weights: Weights, centres: RowBlock, labels: Column) -> float:
    """The weighted sum of squared distances from the rows to their centres, from one pass."""
    centroids = Centroids(to_block_units(rows, centres.astype(np.float64)))

    def visit(block: RowBlock, weights: NDArray | None, labels: NDArray) -> list[float]:
        squared = centroids.squared_distances(block, labels)
        return [squared.sum() if weights is None else (squared * weights).sum()]

    return float(rows.reduce(visit, weights, labels)[0]) * rows.unit * rows.unit
