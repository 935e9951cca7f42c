"""The options of a conversion for Ethos-U."""

import ctypes
import operator
import os
from collections.abc import Sequence
from typing import Literal, TypeAlias, get_args

from tosac._errors import UsageError
from tosac._files import FilePath
from tosac._library import EthosUOptions, c_string

# In the order of tosac_goal.
Goal: TypeAlias = Literal["performance", "size"]
_GOALS: tuple[Goal, ...] = get_args(Goal)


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
    paths = [config] if isinstance(config, str | os.PathLike) else config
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
