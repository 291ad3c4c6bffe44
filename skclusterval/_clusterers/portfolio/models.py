"""Models that extend a clustering of the sample to any rows. They are plain data, so they pickle.

=============  ==================================================================
"kind"         a row gets the label of
=============  ==================================================================
"centres"      the nearest of "centres"
"gaussians"    the likeliest component of "mixture", on "axes"
"rows"         the nearest row of "sample" under "metric", whose "labels" it holds
"distances"    the nearest of the rows at "positions" in X, by precomputed distances
=============  ==================================================================
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._data.blocks import cluster_means, group_rows, spans
from ..._data.labels import smallest_integer_type
from ..._data.metrics import Metric
from ..._data.rows import Rows
from ..._data.types import RowBlock
from ..._geometry.assignment import assign_rows
from ..._geometry.neighbors import NeighborSearch
from ..._geometry.pairs import Pairs
from ..._geometry.projection import project
from .graph import Reduction, SampleGraph, reduce_columns
from .mixtures import Gaussians, monomials

Model = dict[str, Any]

_BATCH_ROWS = 2**16  # on 64 axes they take 32 MB
_NOISY_DIMENSION = 5
_MIXTURE_ROWS = 4_096
_MEDOID_TRIALS = 100  # rows of a cluster that are tried as its medoid


def nearest_row_models(graph: SampleGraph, labelings: Sequence[NDArray]) -> list[Model]:
    """Models that label by the nearest sampled row, for algorithms that cannot predict."""
    sample = Rows(graph.points) if graph.rows.metric.has_centroids else graph.pairs.rows
    owners = np.arange(len(sample))
    shared: Model = {"kind": "distances", "positions": graph.positions}
    if not sample.metric.is_precomputed:
        # Variances that a metric takes from the rows must not change with the rows to label.
        metric = sample.metric.name, graph.pairs.params
        shared = {"kind": "rows", "sample": sample.take(slice(None)), "metric": metric}
    if graph.rows.metric.has_centroids and graph.dimension > _NOISY_DIMENSION:
        # In many dimensions, noise decides which row is nearest. Means over neighbours have less
        # noise, so they are added to the sample. Half of them are enough.
        links, means = graph.links, graph.points
        for _ in range(2):
            means = links @ means / links.sum(axis=1)[:, None]
        shared["sample"] = np.vstack([graph.points, means[::2]])
        owners = np.append(owners, owners[::2])
    return [
        {**shared, "labels": labels[owners].astype(smallest_integer_type(int(labels.max()) + 1))}
        for labels in labelings
    ]


def label_rows(rows: Rows, reduction: Reduction | None, models: Sequence[Model]) -> list[NDArray]:
    """For each model, the label of each row. Models of one kind come from one graph."""
    labelings: list[Any] = [None] * len(models)
    for span in spans(len(rows), _BATCH_ROWS):
        batch = replace(rows, matrix=rows.matrix[span])
        if reduction:
            like = np.empty((0, reduction["directions"].shape[1]))
            batch = Rows(batch.map_rows(partial(reduce_columns, reduction=reduction), like=like))
        for kind, label in _LABELLERS.items():
            own = [i for i, model in enumerate(models) if model["kind"] == kind]
            for i, labels in zip(own, label(batch, [models[i] for i in own]) if own else ()):
                if labelings[i] is None:
                    labelings[i] = np.empty(len(rows), labels.dtype)
                labelings[i][span] = labels
    return labelings


def _nearest_centre(rows: Rows, models: list[Model]) -> list[NDArray]:
    return assign_rows(rows, [model["centres"] for model in models])


def _likeliest_gaussian(rows: Rows, models: list[Model]) -> list[NDArray]:
    mixtures = [Gaussians(**model["mixture"]) for model in models]

    def label_block(block: Any) -> NDArray:
        coordinates = project(block, models[0]["axes"])
        labels = np.empty((len(coordinates), len(models)), np.int8)
        for span in spans(len(labels), _MIXTURE_ROWS):
            terms = monomials(coordinates[span])
            for column, mixture in zip(labels[span].T, mixtures):
                column[:] = mixture.label(terms)
        return labels

    like = np.empty((0, len(models)), np.int8)
    return list(
        rows.map_rows(label_block, like=like, min_rows=_MIXTURE_ROWS, n_visits=16 * len(models)).T
    )


def _nearest_row(rows: Rows, models: list[Model]) -> list[NDArray]:
    sample = Rows(models[0]["sample"], Metric(*models[0]["metric"]))
    search = NeighborSearch(Pairs(sample, np.ones(len(sample))))
    nearest = search.nearest_to_new(rows.take(slice(None)))[1][:, 0]
    return [model["labels"].take(nearest) for model in models]


def _nearest_by_distance(rows: Rows, models: list[Model]) -> list[NDArray]:
    positions = models[0]["positions"]
    nearest = rows.map_rows(lambda block: block[:, positions].argmin(axis=1), like=positions)
    return [model["labels"].take(nearest) for model in models]


_LABELLERS: dict[str, Callable[[Rows, list[Model]], list[NDArray]]] = {
    "centres": _nearest_centre,
    "gaussians": _likeliest_gaussian,
    "rows": _nearest_row,
    "distances": _nearest_by_distance,
}


def find_centres(graph: SampleGraph, labels: NDArray) -> RowBlock:
    """The mean of each cluster's sampled rows, or under a metric without centroids its medoid.

    For a distance matrix, the medoids are given as positions in X.
    """
    rows, weights, count = graph.rows, graph.weights, int(labels.max()) + 1
    if rows.metric.has_centroids:
        return cluster_means(rows.take(graph.positions), labels, weights) * rows.unit

    def medoid(members: NDArray) -> int:
        trials = members[:: len(members) // _MEDOID_TRIALS + 1]
        return trials[(graph.pairs.to(members)(trials) @ weights[members]).argmin()]

    positions = graph.positions[[*map(medoid, group_rows(labels, count))]]
    return positions if rows.metric.is_precomputed else rows.subset(positions).matrix
