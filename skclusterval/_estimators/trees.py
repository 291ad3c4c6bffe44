"""One tree for all AgglomerativeClustering candidates that differ only in where they cut it."""

from collections.abc import Callable, Sequence
from typing import Any

import joblib
from sklearn.cluster import AgglomerativeClustering

from .._data.types import Estimator, TableLike


class _TreeMemory:
    """Stands in for a `joblib.Memory`, and holds the tree in memory."""

    def __init__(self) -> None:
        self._trees: dict[tuple[int | None, bool], Any] = {}

    def cache(self, build_tree: Callable[..., Any]) -> Callable[..., Any]:
        def build_once(X: TableLike, **options: Any) -> Any:
            # n_clusters is None unless the tree stops early, which only a connectivity allows.
            key = options["n_clusters"], options["return_distance"]
            if key not in self._trees:
                self._trees[key] = build_tree(X, **options)
            return self._trees[key]

        return build_once


def share_trees(clusterers: Sequence[Estimator]) -> set[int]:
    """Give clusterers that would build the same tree one memory, and return their positions."""
    alike: dict[str, list[int]] = {}
    for position, clusterer in enumerate(clusterers):
        if type(clusterer) is AgglomerativeClustering and clusterer.memory is None:
            settings = [clusterer.linkage, clusterer.metric, clusterer.connectivity]
            key = joblib.hash([id(each) if callable(each) else each for each in settings])
            alike.setdefault(key, []).append(position)
    groups = [group for group in alike.values() if len(group) > 1]
    for group in groups:
        memory = _TreeMemory()
        for position in group:
            clusterers[position].memory = memory
    return {position for group in groups for position in group}
