"""How a search's candidates are laid out: along which parameter, and on which lines."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.options import check_choice
from .._report.wording import one_line

K_AXIS = "number of clusters, k"
_MAX_LINES = 16  # more settings than this share one line, through the best of them

Params = Mapping[str, object]


class Curves(NamedTuple):
    name: str  # of the horizontal axis
    x: NDArray  # per candidate; NaN if it has no place
    ticks: list[str] | None  # the values at 0, 1, 2..., where they are not numbers
    lines: list[str]  # per candidate, the name of its line


def arrange(
    params: Sequence[Params], algorithms: Sequence[str], k: NDArray, param_name: str | None
) -> Curves:
    """Along `param_name`. By default that is the parameter with the most values, numbers first.

    Several algorithms have only k in common, unless they all vary the same parameter.
    """
    texts = {
        name: [_spell(each[name]) if name in each else None for each in params]
        for name in dict.fromkeys(name for each in params for name in each)
    }
    varied = [name for name, values in texts.items() if len(set(values)) > 1]
    shared = [name for name in varied if None not in texts[name]]
    has_rivals = len(set(algorithms)) > 1

    def is_numeric(name: str) -> bool:
        return all(_is_number(each[name]) for each in params if name in each)

    if param_name is not None:
        check_choice("param_name", param_name, ["k", *texts])
    else:
        options = [name for name in shared if is_numeric(name) or not has_rivals]
        param_name = max(options, key=lambda n: (is_numeric(n), len(set(texts[n]))), default="k")
    k_names = [n for n in shared if is_numeric(n) and _counts_clusters(n, params, k)]

    if param_name in k_names or param_name not in texts:
        axis = Curves(K_AXIS, np.where(k > 0, k, np.nan), None, [])
        # Where k is an outcome, as for DBSCAN, it stands in for all the parameters.
        others = [name for name in varied if name not in k_names] if k_names else []
    else:
        axis = _along(param_name, params, texts[param_name], is_numeric(param_name))
        others = [name for name in varied if name != param_name]

    def line(row: int) -> str:
        settings = {_short(name, texts): texts[name][row] for name in others}
        own = [f"{n}={v}" for n, v in settings.items() if v not in (None, algorithms[row])]
        return ", ".join([algorithms[row]] * has_rivals + own)

    lines = [*map(line, range(len(params)))]
    return axis._replace(lines=lines if len(set(lines)) <= _MAX_LINES else [*algorithms])


def _along(
    name: str, params: Sequence[Params], texts: list[str | None], is_numeric: bool
) -> Curves:
    if is_numeric:
        return Curves(name, np.array([each.get(name) for each in params], float), None, [])
    ticks = [text for text in dict.fromkeys(texts) if text is not None]
    place_of = {text: place for place, text in enumerate(ticks)}
    return Curves(name, np.array([place_of.get(text or "", np.nan) for text in texts]), ticks, [])


def _counts_clusters(name: str, params: Sequence[Params], k: NDArray) -> bool:
    """Whether a parameter is k itself, as for most candidates it then equals their k."""
    is_k = np.array([each[name] for each in params]) == k
    return name != "labeling" and is_k.mean() > 0.5


def _is_number(value: object) -> bool:
    return (
        isinstance(value, Real) and not isinstance(value, bool) and bool(np.isfinite(float(value)))
    )


def _spell(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else one_line(" ".join(str(value).split()))


def _short(name: str, all_names: Mapping[str, object]) -> str:
    """A parameter without the names of its steps, unless another is called alike."""
    last = name.rpartition("__")[2]
    return name if sum(each.rpartition("__")[2] == last for each in all_names) > 1 else last
