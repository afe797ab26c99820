"""Saved learners: their files, and the migrations between formats."""
