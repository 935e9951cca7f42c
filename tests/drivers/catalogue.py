"""The environment that selects each driver. docs/drivers.md describes them."""

from dataclasses import dataclass
from pathlib import Path

from tests import harness

LAYER = harness.BIN.parent / "tests/layer/simulation.json"
DEBIAN = harness.TOOLCHAIN.parent / "debian-lavapipe"
SWIFTSHADER = Path("/usr/lib/chromium/vk_swiftshader_icd.json")


@dataclass(frozen=True)
class Driver:
    needs: Path
    description: str
    device_name: str  # A part of it.
    environment: dict[str, str]


def _simulated(name: str) -> Driver:
    validation = harness.validation_environment(on_arm_layers=False)
    layers = [validation["VK_INSTANCE_LAYERS"], "VK_LAYER_TOSAC_simulation"]
    # A message from either layer ends the process, so that it cannot go unseen.
    actions = ["VK_DBG_LAYER_ACTION_LOG_MSG", "VK_DBG_LAYER_ACTION_BREAK"]
    environment = {
        **validation,
        "TOSAC_SIMULATED_DEVICE": name,
        "TOSAC_SIMULATION_ABORTS": "1",
        "VK_DRIVER_FILES": str(harness.LAVAPIPE),
        "VK_INSTANCE_LAYERS": ":".join(layers),
        "VK_ADD_LAYER_PATH": f"{validation.get('VK_ADD_LAYER_PATH', '')}:{LAYER.parent}",
        "VK_KHRONOS_VALIDATION_DEBUG_ACTION": ",".join(actions),
    }
    return Driver(LAYER, "the simulation layer", f"Simulated {name} GPU", environment)


DRIVERS = {
    "debian-lavapipe": Driver(
        DEBIAN / "icd.json",
        "Debian's mesa-vulkan-drivers",
        "llvmpipe",
        {"VK_DRIVER_FILES": str(DEBIAN / "icd.json"), "LD_LIBRARY_PATH": str(DEBIAN / "lib")},
    ),
    "swiftshader": Driver(
        SWIFTSHADER, "Debian's chromium", "SwiftShader", {"VK_DRIVER_FILES": str(SWIFTSHADER)}
    ),
    "minimum": _simulated("minimum"),
    "discrete": _simulated("discrete"),
}
