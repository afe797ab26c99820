"""The asv benchmarks. Each case is a fork of one process that has imported them all."""

import importlib
import sys
from pathlib import Path

# asv imports this folder alone. The checkout comes last, so that the fastcb under test is used.
sys.path.append(str(Path(__file__).parents[2]))

# fastcb imports these on first need, which would fall inside each case's first call.
for module in ("narwhals.stable.v2", "pyarrow.compute", "scipy.linalg", "scipy.stats"):
    importlib.import_module(module)
