"""All that a run measured. The report is made from it, and record.json is a copy of it."""

from dataclasses import dataclass, field
from typing import Any

from bench.race import Result

PEER_NAMES = {"layer": "Arm's layer", "ncnn": "ncnn", "iree": "IREE"}


@dataclass
class Measurement:
    workload: str
    layer_target: float
    is_integer: bool = False
    skipped: str | None = None
    # By contender: "tosac" or a key of PEER_NAMES.
    frames: dict[str, Result] = field(default_factory=dict)
    # The report of `tosac bench --profile`, and why there is none.
    profile: dict[str, Any] | None = None
    profile_error: str | None = None
    studies: dict[str, dict[str, Result]] = field(default_factory=dict)

    def results(self) -> list[tuple[str, Result]]:
        """Each with the name of its contender, which follows that of its study."""
        studied = [(f"{s}: {n}", r) for s, race in self.studies.items() for n, r in race.items()]
        return [*self.frames.items(), *studied]

    @property
    def failed(self) -> bool:
        """tosac must run, and Arm's tools must agree with it. The other peers may do neither."""
        for name, result in self.results():
            is_arms = name.endswith(("layer", "model-converter"))
            if name not in ("ncnn", "iree") and (result.wrong_outputs if is_arms else result.error):
                return True
        return self.profile_error is not None


@dataclass
class Record:
    device: str
    driver: str
    cores: int
    versions: dict[str, str]
    measurements: list[Measurement] = field(default_factory=list)
    format_version: int = 1
