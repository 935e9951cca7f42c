"""Runs the quick conformance cases and both upscalers on other drivers and simulated devices."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

from tests import harness
from tests.conformance import suite
from tests.conformance.case import Case
from tests.drivers.catalogue import DRIVERS, Driver


def _upscaler_failures() -> list[str]:
    failures = []
    for model in harness.UPSCALERS:
        with tempfile.TemporaryDirectory() as scratch:
            command = [harness.BIN / "upscaler", "--model", model, "--validate", "-o"]
            done = subprocess.run(
                [*command, Path(scratch) / "out.png"], capture_output=True, text=True
            )
        if done.returncode != 0:
            failures.append(f"{model.name}: {done.stdout}{done.stderr}")
    return failures


def _passes(name: str, driver: Driver, cases: list[Case]) -> bool:
    if not driver.needs.exists():
        print(f"{name}: needs {driver.description}, for {driver.needs}")
        return False
    [device] = harness.report("devices", env=driver.environment)["devices"]
    assert driver.device_name in device["name"], device
    with mock.patch.dict(os.environ, driver.environment):
        outcomes = list(suite.run(cases, only_kernels=True))
        failures = [suite.failure_report(o, quick=True) for o in outcomes if o.failures]
        failures += _upscaler_failures()
    passed = sum("kernels" in outcome.passed for outcome in outcomes)
    print(*failures, sep="\n", end="\n" * bool(failures))
    print(f"{name}: {device['name']}, {device['driver'] or 'Vulkan ' + device['vulkan_version']}")
    print(f"  {passed} cases passed; {len(failures)} cases or upscalers failed", flush=True)
    return not failures


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev drivers", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(DRIVERS)}")
    parser.add_argument("--operator", default=".*", metavar="REGEX", help="such as 'conv2d|add'")
    options = parser.parse_args()
    if unknown := set(options.names) - DRIVERS.keys():
        parser.error(f"there is no driver {min(unknown)}")
    cases = [case for case in suite.collect(True, options.operator) if case.is_valid]
    if not cases:
        parser.error("no case matches")
    verdicts = [_passes(name, DRIVERS[name], cases) for name in options.names or DRIVERS]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
