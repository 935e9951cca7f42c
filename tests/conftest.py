import pytest

pytest.register_assert_rewrite("tests.harness")


@pytest.fixture(params=["reference", "compute"])
def backend(request):
    return request.param
