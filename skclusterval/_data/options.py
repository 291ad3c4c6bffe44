"""Checks of named and numeric options."""

from collections.abc import Collection
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from .types import (
    RandomStateLike,
)


def check_choice(what: str, value: object, choices: Collection[str], advice: str = "") -> None:
    """Raise, listing the valid names, unless `value` is one of them."""
    if isinstance(value, str) and value in choices:
        return
    closest = get_close_matches(str(value), list(choices), n=1)
    hint = f" Did you mean {closest[0]!r}?" if closest else ""
    raise ValueError(f"Unknown {what} {value!r}.{hint} Valid names: {', '.join(choices)}.{advice}")


def check_count(what: str, value: Any, minimum: int) -> None:
    """Raise unless `value` is an integer of at least `minimum`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(f"{what} must be an integer of at least {minimum}, not {value!r}.")


def check_order(what: str, value: Any) -> None:
    """Raise unless `value` can be the order of a norm."""
    if not isinstance(value, (int, float, Real)) or not float(value) >= 1:
        raise ValueError(f"{what} must be a number of at least 1, not {value!r}.")


def draw_seed(random_state: RandomStateLike) -> int:
    """One integer, from which every later random choice is derived."""
    if isinstance(random_state, Integral) and 0 <= int(random_state) < 2**32:
        return int(random_state)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31 - 1))
    return int(check_random_state(random_state).randint(2**31 - 1))
