"""Measurements of fastcb: the asv suite, races against its peers, and mistakes on real data."""
