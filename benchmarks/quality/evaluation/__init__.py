"""How good the off-policy estimates and intervals are. Run each module with `python -m`."""
