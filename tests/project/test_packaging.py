"""What an install of fastcb holds, and what importing it costs."""

import subprocess
import sys
from pathlib import Path

import pytest

import fastcb


@pytest.mark.parametrize("name", ["py.typed", "_core.pyi", "_steps.pyi", "c_api.pxd"])
def test_stubs_and_declarations_are_installed(name):
    assert Path(fastcb.__file__).with_name(name).is_file()


def test_importing_loads_no_heavy_library():
    script = (
        "import inspect, sys, fastcb; inspect.getmembers(fastcb.FastCB(2, 1)); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"joblib", "matplotlib", "numba", "scipy", "sklearn"}.intersection(loaded)
