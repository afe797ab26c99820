import pytest
from catalogue import RECIPES
from hypothesis import HealthCheck, settings

from fastcb import _core

settings.register_profile(
    "quick", derandomize=True, deadline=None, max_examples=25, suppress_health_check=HealthCheck
)
settings.register_profile("thorough", settings.get_profile("quick"), max_examples=250)
settings.load_profile("quick")  # pass --hypothesis-profile=thorough for the other


@pytest.fixture(params=RECIPES)
def make(request):
    """Builds each exported learner in turn, over each class or model, for the matching task."""
    return RECIPES[request.param]


@pytest.fixture(params=["baseline", "avx2", "avx512"])
def isa(request):
    """Runs a test on each instruction set that the machine has."""
    before = _core.active_isa()
    try:
        _core.force_isa(request.param)
    except ValueError:
        pytest.skip(f"this machine lacks {request.param}")
    yield request.param
    _core.force_isa(before)
