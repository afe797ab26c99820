"""The exploration rules, one to a module; the package root exports them."""
