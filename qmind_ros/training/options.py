"""What a user may choose about training."""

from dataclasses import dataclass
from typing import Literal

from qmind_ros.errors import QmindError


@dataclass(frozen=True)
class Variant:
    limit: Literal["full", "incoherent", "bayes"]
    encoder: bool
    description: str
    spare_dimensions: int | None = None  # beyond one for each intent, read through a POVM
    compared: bool = True  # whether the trainer tries it unasked


# The first is the one to beat.
VARIANTS = {
    "full": Variant("full", True, "the full filter on encoded frames"),
    "incoherent": Variant("incoherent", True, "the limit g = 1 on encoded frames"),
    "bayes": Variant("bayes", True, "the Bayes limit H = 0 on encoded frames"),
    "raw-full": Variant("full", False, "the full filter on raw frames"),
    "raw-incoherent": Variant("incoherent", False, "the limit g = 1 on raw frames"),
    "raw-bayes": Variant("bayes", False, "the Bayes limit H = 0 on raw frames"),
    "povm": Variant("full", True, "the full filter with a learned readout", 0, compared=False),
    "povm-wide": Variant("full", True, "that readout on two more dimensions", 2, compared=False),
}
BUILT_IN = "built-in"
TARGET_VARIANTS = ("full", "incoherent", "bayes", BUILT_IN)


@dataclass(frozen=True)
class TrainOptions:
    seed: int = 0
    variant: str | None = None  # of VARIANTS or TARGET_VARIANTS; None lets the data choose
    jobs: int | None = None  # None for one on each core
    scheduler: str | None = None  # the address of a Dask scheduler
    forgetting: bool = True

    def __post_init__(self) -> None:
        if self.seed < 0:
            raise QmindError(f"The seed must be 0 or more, not {self.seed}.")
        if self.jobs is not None and self.jobs < 1:
            raise QmindError(f"jobs must be at least 1, not {self.jobs}.")
