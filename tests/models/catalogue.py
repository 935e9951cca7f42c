"""The models, and where their exports are kept. Both Python environments import this."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

FOLDER = Path(__file__).resolve().parents[2] / "build/models"

Precision = Literal["fp32", "int8", "int16"]
# Tabby, tiger, Persian, Siamese and Egyptian, in ImageNet's numbering.
CATS = range(281, 286)


@dataclass(frozen=True)
class Model:
    network: str
    precision: Precision
    # The classes that are right for the test picture, if the network is trained.
    labels: range | None = None

    @property
    def name(self) -> str:
        return f"{self.network}_{self.precision}"

    @property
    def folder(self) -> Path:
        """Holds `NAME_P.tosa` for each partition P, and its realistic inputs in `NAME_P/`."""
        return FOLDER / self.name


MODELS = (
    Model("transformer", "fp32"),
    Model("transformer", "int8"),
    Model("gated_net", "int16"),
    Model("resnet18", "int8", labels=CATS),
    Model("mobilenet_v2", "fp32"),
    Model("mobilenet_v2_lrn", "int8"),
)
