"""Calls from compiled Python."""
