"""What is timed, and how fast each workload should be."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from bench.locations import CORPUS, ROOT
from bench.process import BenchError
from tests.models.catalogue import MODELS, Model


@dataclass(frozen=True)
class Workload:
    name: str
    model: Path
    # How many times faster than Arm's layer tosac should be.
    layer_target: float = 5
    # The further measurements that are made on it.
    studies: tuple[str, ...] = ()
    export: Model | None = None
    # ncnn has no TABLE, so its user would quantise this float form of the network instead.
    float_form: "Workload | None" = None

    @property
    def real_inputs(self) -> list[Path]:
        """The tensors that reached an exported model in PyTorch."""
        folder = self.model.with_suffix("")
        return numbered(folder, "input") if self.export else []


def numbered(folder: Path, stem: str) -> list[Path]:
    count = len(list(folder.glob(f"{stem}_*.npy")))
    return [folder / f"{stem}_{index}.npy" for index in range(count)]


def _bundled(name: str, *studies: str) -> Workload:
    return Workload(name, ROOT / f"bench/models/{name}.tosa", 20, studies)


def _exported(name: str, *studies: str, float_form: Workload | None = None) -> Workload:
    (export,) = (model for model in MODELS if model.name == name)
    model = export.folder / f"{name}_0.tosa"
    return Workload(name, model, studies=studies, export=export, float_form=float_form)


_TRANSFORMER = _exported("transformer_fp32")
WORKLOADS = (
    _bundled("upscaler_270x480", "scaling"),
    _bundled("upscaler_540x960"),
    _bundled("nss_shaped_544x960"),
    Workload(
        "mobilenet_v2_int8", CORPUS / "tosa/mobilenet_v2_int8.tosa", 15, ("start-up", "conversion")
    ),
    _exported("mobilenet_v2_fp32", "start-up", "conversion"),
    _exported("resnet18_int8"),
    _exported("transformer_int8", float_form=_TRANSFORMER),
    _TRANSFORMER,
)


def select(words: list[str]) -> list[Workload]:
    chosen: dict[str, Workload] = {}
    for word in words or [""]:
        matches = [workload for workload in WORKLOADS if word in workload.name]
        if Path(word).is_file():
            matches = [Workload(Path(word).name, Path(word).resolve())]
        if not matches:
            names = ", ".join(workload.name for workload in WORKLOADS)
            raise BenchError(f"'{word}' is no file, and no part of any of {names}")
        for workload in matches:
            if chosen.setdefault(workload.name, workload) != workload:
                raise BenchError(f"two of the files are named '{workload.name}'")
    return list(chosen.values())


def obtain(workload: Workload) -> None:
    """Exports the model if that is how it is made and it is missing."""
    export = workload.export
    if export and not export.folder.exists():
        command = [str(ROOT / "dev"), "models", "--no-check", f"^{export.name}$"]
        if subprocess.run(command, stdout=sys.stderr).returncode:
            raise BenchError(f"`./dev models {export.name}` cannot export it")
    if export and len(list(export.folder.glob("*.tosa"))) != 1:
        raise BenchError("ExecuTorch did not lower it to one partition")
    if not workload.model.exists():
        place = "../shared/corpus" if workload.model.is_relative_to(CORPUS) else workload.model
        raise BenchError(f"it needs {place}")
