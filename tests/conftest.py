import os

import pytest

pytest.register_assert_rewrite(
    "tests.graph_view",
    "tests.harness",
    "tests.mlia",
    "tests.ethosu.mutations",
    "tests.ethosu.networks",
    "tests.ethosu.weights",
    "tests.ethosu.u85_weights",
)


def pytest_collection():
    """Keeps what ./dev sanitizers sets for Python from the programs that the tests start."""
    if "libclang_rt.asan" in os.environ.get("LD_PRELOAD", ""):
        os.environ["TOSAC_PYTHON_PRELOAD"] = os.environ.pop("LD_PRELOAD")
        os.environ["ASAN_OPTIONS"] = os.environ["ASAN_OPTIONS"].removesuffix(":detect_leaks=0")


@pytest.fixture
def spawned_pythons_open_the_library(monkeypatch):
    from tests import harness

    for name, value in harness.library_environment().items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def only_lavapipe(monkeypatch):
    from tests import harness

    for name, value in harness.ONLY_LAVAPIPE.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def arm_sdk():
    from tests import arm_sdk, harness

    for name in harness.ARM_SDK:
        harness.package_dir(name)
    return arm_sdk


@pytest.fixture(params=["reference", "compute"])
def backend(request):
    return request.param
