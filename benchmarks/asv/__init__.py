"""The asv benchmarks."""

import sys
from pathlib import Path

# asv imports this folder alone. The checkout comes last, so that the fastcb under test is used.
sys.path.append(str(Path(__file__).parents[2]))
