"""Makes a conda-forge environment with py-rattler: conda_install.py PREFIX SPEC..."""

from __future__ import annotations

import asyncio
import os
import sys

import rattler


async def create(prefix: str, specs: list[str]) -> None:
    records = await rattler.solve(
        ["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect()
    )
    print(f"Installing {len(records)} packages", flush=True)
    await rattler.install(records, prefix, execute_link_scripts=False)


if __name__ == "__main__":
    asyncio.run(create(sys.argv[1], sys.argv[2:]))
    print("Done", flush=True)
    # py-rattler's worker threads can crash an interpreter that is shutting down.
    os._exit(0)
