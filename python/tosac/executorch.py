"""Makes ExecuTorch's Ethos-U export use tosac in place of Vela.

>>> with tosac.executorch.replace_vela():
...     edge = to_edge_transform_and_lower(program, partitioner=[EthosUPartitioner(spec)])
"""

import argparse
import contextlib
import importlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NoReturn

from tosac._errors import UnsupportedError, UsageError
from tosac._model import convert

__all__ = ["replace_vela"]

# These change what Vela prints, or ask for what it does with TOSA anyway.
_WITHOUT_EFFECT = re.compile(r"--(verbose-[a-z-]+|show-[a-z-]+|timing|debug-force-regor)")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"Vela's flags: {message}")


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("network", type=Path)
    parser.add_argument("--output-dir", type=Path, required=True)
    parser.add_argument("--accelerator-config", required=True)
    parser.add_argument("--config", action="append", default=[])
    parser.add_argument("--system-config")
    parser.add_argument("--memory-mode")
    parser.add_argument("--arena-cache-size", type=int)
    parser.add_argument("--optimise", type=str.lower)
    parser.add_argument("--output-format", choices=["raw"])
    parser.add_argument("--cop-format", choices=["COP1"])
    options, rest = parser.parse_known_args(
        [word for word in argv if word and not _WITHOUT_EFFECT.fullmatch(word)]
    )
    if flags := [word for word in rest if word.startswith("--")]:
        raise UnsupportedError(f"tosac has no equivalent of Vela's {', '.join(flags)}")
    if rest:
        parser.error(f"{rest} is left over; ExecuTorch splits a path that has spaces")
    return options


def _main(argv: Sequence[str]) -> int:
    """ExecuTorch ignores the result and reads whichever file is there, so a failure must raise."""
    options = _parse(argv)
    options.output_dir.mkdir(parents=True, exist_ok=True)
    convert(
        options.network,
        options.output_dir / f"{options.network.stem}_vela.npz",
        target=options.accelerator_config,
        config=options.config,
        system_config=options.system_config,
        memory_mode=options.memory_mode,
        arena_cache_size=options.arena_cache_size,
        optimise=options.optimise,
    )
    return 0


@contextlib.contextmanager
def replace_vela() -> Iterator[None]:
    """Within the `with` block, in every thread, ExecuTorch compiles for Ethos-U with tosac.

    Vela need not be installed. If it is, nothing but ExecuTorch's own reference to it changes.
    """
    packager: Any = importlib.import_module("executorch.backends.arm.arm_vela")
    if not hasattr(packager, "has_vela"):
        raise UnsupportedError("this version of ExecuTorch calls Vela in an unknown way")
    before = getattr(packager, "vela", None), packager.has_vela
    packager.vela, packager.has_vela = SimpleNamespace(main=_main), True
    try:
        yield
    finally:
        packager.vela, packager.has_vela = before
