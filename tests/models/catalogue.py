"""The models, and where their exports are kept. Both Python environments import this."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

FOLDER = Path(__file__).resolve().parents[2] / "build/models"

Precision = Literal["fp32", "int8", "int16"]
# How far a model goes. ExecuTorch 1.6 makes a .pte with the model-converter in its environment, and
# 1.5 with the one at MODEL_CONVERTER_PATH. For an Ethos-U, 1.6 has tosac's Python package in
# place of Vela.
Route = Literal["tosa", "pte", "pte_by_path", "ethos_u"]
# Tabby, tiger, Persian, Siamese and Egyptian, in ImageNet's numbering.
CATS = range(281, 286)


@dataclass(frozen=True)
class Model:
    network: str
    precision: Precision
    # The classes that are right for the test picture, if the network is trained.
    labels: range | None = None
    route: Route = "tosa"
    npu: str = "ethos-u55-128"  # For that route.

    @property
    def name(self) -> str:
        way = self.npu.replace("-", "_") if self.route == "ethos_u" else self.route
        return f"{self.network}_{self.precision}_{way}".removesuffix("_tosa")

    @property
    def folder(self) -> Path:
        """Holds `NAME_P.tosa` for each partition P, and its realistic inputs in `NAME_P/`.

        For a .pte it also holds `NAME.pte`, and `NAME_P.vgf` or `NAME_P.bin` from inside that.
        """
        return FOLDER / self.name


MODELS = (
    Model("transformer", "fp32"),
    Model("transformer", "int8"),
    Model("gated_net", "int16"),
    Model("resnet18", "int8", labels=CATS),
    Model("mobilenet_v2", "fp32"),
    Model("mobilenet_v2_lrn", "int8"),
    Model("upscaler", "fp32", route="pte"),
    Model("upscaler", "int8", route="pte"),
    Model("mobilenet_v2", "int8", route="pte"),
    Model("grid_bilinear", "fp32", route="pte"),
    Model("grid_bilinear", "int8", route="pte"),
    Model("grid_aligned", "fp32", route="pte"),
    Model("grid_aligned", "int8", route="pte"),
    Model("grid_nearest", "int8", route="pte"),
    Model("grid_reflected", "fp32", route="pte"),
    Model("upscaler", "int8", route="pte_by_path"),
    Model("mobilenet_v2", "int8", route="pte_by_path"),
    Model("grid_bilinear", "fp32", route="pte_by_path"),
    Model("grid_bilinear", "int8", route="pte_by_path"),
)
# `./dev ethos-u` exports and judges these.
ETHOS_U_MODELS = (
    Model("upscaler", "int8", route="ethos_u"),
    Model("mobilenet_v2", "int8", route="ethos_u"),
    Model("upscaler", "int8", route="ethos_u", npu="ethos-u85-256"),
    Model("mobilenet_v2", "int8", route="ethos_u", npu="ethos-u85-256"),
    Model("lrn_net", "int8", route="ethos_u", npu="ethos-u85-256"),
    Model("transformer", "int8", route="ethos_u", npu="ethos-u85-256"),
)
# ExecuTorch delegates none of it.
UNQUANTISED_FOR_ETHOS_U = Model("lrn_net", "fp32", route="ethos_u", npu="ethos-u85-256")
