"""A search that was fitted on a Dask collection is saved with its labels, not their recipe."""

import copy
from typing import Self

import numpy as np

from .._data.lazy import computed, is_lazy
from .._estimators.pipelines import steps_of, with_steps
from .._saving import Saved, State

_LABELS = ("labels_", "candidate_labels_")


class SavedSearch(Saved):
    """The graph of lazy labels may hold all of X, which a saved search must not."""

    def __getstate__(self) -> State:
        state = super().__getstate__()
        if not is_lazy(state.get("labels_")) or "best_estimator_" not in state:
            return state
        *transformers, clusterer = (step for _, step in steps_of(state["best_estimator_"]))
        # One read for all labels, since the next one may give the rows in another order.
        state["candidate_labels_"] = computed(state["candidate_labels_"])
        labels = state["candidate_labels_"][state["best_index_"]]
        state["labels_"] = labels.astype(np.int32)
        clusterer = copy.copy(clusterer)
        if hasattr(clusterer, "labels_"):
            clusterer.labels_ = state["labels_"]
        winner = with_steps(state["best_estimator_"], iter([*transformers, clusterer]))
        return state | {"best_estimator_": winner, "_was_lazy": True}

    def __setstate__(self, state: State) -> None:
        super().__setstate__(state)
        if vars(self).pop("_was_lazy", False):
            import dask.array as da

            for name in _LABELS:
                setattr(self, name, da.from_array(getattr(self, name)))

    def __copy__(self) -> Self:
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        return other
