"""What the benchmarks share: side-by-side timing, peak memory and Markdown tables."""

import time
import tracemalloc
from collections.abc import Callable, Iterable, Sequence
from functools import partial


def side_by_side(*contenders: Callable[[], object], budget: float = 0.5) -> list[float]:
    """Each contender's best wall time in seconds.

    They take turns, so that all meet the same machine. Each runs until it has used `budget`
    seconds; one that needs more than that runs once.
    """
    times: list[list[float]] = [[] for _ in contenders]
    while any(sum(own) < budget for own in times):
        for contender, own in zip(contenders, times):
            if sum(own) < budget:
                # BLAS and OpenMP threads spin for a while after their work, on the next one's time.
                time.sleep(0.1)
                turn_ends = time.perf_counter() + budget / 3
                while (began := time.perf_counter()) < turn_ends:
                    contender()
                    own.append(time.perf_counter() - began)
    return [min(own) for own in times]


def race(**contenders: Callable[[], object]) -> tuple[dict[str, float], dict[str, object]]:
    """By name: each contender's time, and what it returned."""
    results = {}

    def run(name: str) -> None:
        results[name] = contenders[name]()

    times = side_by_side(*(partial(run, name) for name in contenders))
    return dict(zip(contenders, times)), results


def warm_the_allocator() -> None:
    """Once it has freed a large array, glibc reuses memory, as in any loop that users write.

    Until then, a peer that copies X pays for fresh pages at each call.
    """
    bytearray(30_000_000)


def peak_megabytes(function: Callable[[], object]) -> float:
    """The most memory that Python and NumPy hold at once during a call, beyond its input."""
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1e3:.3g} ms"


def ratio(theirs: float, ours: float) -> str:
    """How many times as fast we are."""
    times = theirs / ours
    return f"{times:.{0 if times >= 20 else 1 if times >= 1 else 2}f}x"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as it is measured."""
    print(f"| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()
