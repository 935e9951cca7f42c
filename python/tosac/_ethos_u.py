"""The options of a conversion for Ethos-U."""

import ctypes
import operator
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, TypeAlias, get_args

from tosac._errors import UsageError
from tosac._files import FilePath
from tosac._library import EthosUOptions, c_string

# In the order of tosac_goal.
Goal: TypeAlias = Literal["performance", "size"]
_GOALS: tuple[Goal, ...] = get_args(Goal)
# A profile's .ini file. Python 3.10 has no reader of TOML, and the library has checked the rest.
_CONFIG = re.compile(r"""\bconfig["']?\s*=\s*["']+([^\n]+?)["']""", re.IGNORECASE)


def _listed(config: FilePath | Sequence[FilePath]) -> Sequence[FilePath]:
    return [config] if isinstance(config, str | os.PathLike) else config


def files_read(target: FilePath, config: FilePath | Sequence[FilePath]) -> Iterator[FilePath]:
    """Each path that the library may read for these options."""
    yield from _listed(config)
    profile = Path(target)
    if target != "vulkan" and profile.is_file():
        yield profile
        for name in _CONFIG.findall(os.fsdecode(profile.read_bytes())):
            yield from (name, profile.parent / name)


def ethos_u_options(
    target: FilePath,
    config: FilePath | Sequence[FilePath],
    system_config: str | None,
    memory_mode: str | None,
    arena_cache_size: int | None,
    optimise: Goal | None,
) -> EthosUOptions:
    if optimise is not None and optimise not in _GOALS:
        raise UsageError(f"there is no goal {optimise!r}, only {', '.join(_GOALS)}")
    paths = _listed(config)
    options = EthosUOptions(
        target=c_string(target),
        configs=(ctypes.c_char_p * len(paths))(*map(c_string, paths)),
        config_count=len(paths),
        system_config=c_string(system_config or ""),
        memory_mode=c_string(memory_mode or ""),
        optimise=_GOALS.index(optimise or "performance"),
    )
    if arena_cache_size is not None:
        # ctypes would wrap a larger one.
        if not 0 <= operator.index(arena_cache_size) < 2**63:
            raise UsageError(f"the arena cache cannot have {arena_cache_size} bytes")
        options.arena_cache_size = ctypes.pointer(ctypes.c_int64(arena_cache_size))
    return options
