"""How good the results are, as opposed to how fast. Run each module with `python -m`."""
