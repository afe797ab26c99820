import pytest
from catalogue import RECIPES, UNSAVED
from hypothesis import HealthCheck, settings

from fastcb import _core

settings.register_profile(
    "quick", derandomize=True, deadline=None, max_examples=25, suppress_health_check=HealthCheck
)
settings.register_profile("thorough", settings.get_profile("quick"), max_examples=250)
settings.load_profile("quick")  # pass --hypothesis-profile=thorough for the other


@pytest.fixture(params=RECIPES | UNSAVED)
def make(request):
    """Builds each exported learner in turn, over each class or model, for the matching task."""
    return (RECIPES | UNSAVED)[request.param]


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


# A cluster may close the worker that replaces a dead one, so no test inherits another's.
@pytest.fixture
def client():
    """A Dask cluster of two processes, on loopback."""
    from distributed import Client, LocalCluster

    settings = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 100}
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, scheduler_kwargs=scheduler, **settings
        ) as c,
        Client(c) as client,
    ):
        client.wait_for_workers(2, timeout=60)
        yield client
