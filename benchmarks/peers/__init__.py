"""Races against other libraries. Each public module has a `races()` that yields `Race`s."""
