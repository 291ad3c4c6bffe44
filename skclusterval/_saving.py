"""Pickle support. We store a public class name, plain data and a format number."""

import sys
from collections.abc import Callable
from typing import Any, SupportsIndex

FORMAT = 3
State = dict[str, Any]

# Functions that upgrade a state from format 1 (which has no number) to format 2, by class name.
UPGRADES: dict[str, Callable[[State], State]] = {}


def _restore(name: str) -> object:
    """Create an empty instance by public name, so that pickles still load if the class moves."""
    return object.__new__(getattr(sys.modules["skclusterval"], name))


class Saved:
    """Mixin for objects that users pickle. List it before scikit-learn's base classes."""

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        name = type(self).__name__
        if getattr(sys.modules["skclusterval"], name, None) is type(self):
            return _restore, (name,), self.__getstate__()
        return super().__reduce_ex__(protocol)  # a user's own subclass

    def __getstate__(self) -> State:
        return {**vars(self), "_format": FORMAT}

    def __setstate__(self, state: State) -> None:
        state = dict(state)
        found = state.pop("_format", 1)
        if found > FORMAT:
            raise ValueError(
                f"This {type(self).__name__} was saved in format {found} by a newer skclusterval, "
                f"and this version reads formats up to {FORMAT}. Upgrade skclusterval to open it."
            )
        if found == 1:
            for kind in type(self).__mro__:
                state = UPGRADES.get(kind.__name__, dict)(state)
        vars(self).update(self._from_format_2(state) if found <= 2 else state)

    def _from_format_2(self, state: State) -> State:
        """A class whose state has changed since format 2 upgrades it here."""
        return state
