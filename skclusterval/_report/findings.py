"""What a report holds, apart from how it is made and shown."""

from dataclasses import dataclass

from numpy.typing import NDArray

from .choice import Choice
from .features import Feature
from .profile import Profile
from .verdict import Word


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    """The fields of `ClusterReport`, which documents them."""

    verdict: Word
    reason: str
    clusters: dict[str, NDArray]
    features: list[list[Feature]]
    overall: dict[str, float]
    remarks: list[str]
    sample_size: int | None
    profile: Profile
    search: Choice | None = None

    @property
    def typical_rows(self) -> list[list[int]]:
        return self.profile.typical_rows
