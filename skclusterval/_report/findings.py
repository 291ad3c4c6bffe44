"""What a report holds, apart from how it is made and shown."""

from dataclasses import dataclass
from typing import Any

from .choice import Choice
from .features import Feature
from .profile import Profile


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    """The fields of `ClusterReport`, which documents them."""

    clusters: dict[str, Any]
    features: list[list[Feature]]
    overall: dict[str, float]
    remarks: list[str]
    sample_size: int | None
    profile: Profile
    typical_rows: list[list[int]]
    search: Choice | None = None
