"""Saved learners, as files."""
