"""What a report holds, apart from how it is made and shown."""

from dataclasses import dataclass
from typing import Any

from .choice import Choice
from .features import Feature


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    """The fields of `ClusterReport`, which documents them."""

    clusters: dict[str, Any]
    features: list[list[Feature]]
    overall: dict[str, float]
    remarks: list[str]
    sample_size: int | None
    search: Choice | None = None
