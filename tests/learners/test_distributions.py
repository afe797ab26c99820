"""The core's own draws follow their distributions, whichever standard library it is built with."""

import re
from pathlib import Path

import numpy as np
import pytest
from probes import probe
from scipy import stats

import fastcb

DRAWS = 20_000
draws = probe(
    "base/distributions.hpp",
    f"""
    Random random(0);
    for (int i = 0; i < {DRAWS}; ++i) {{
      put(size == 1 ? draw_gamma(in[0], random) : draw_binomial(in[0], in[1], random));
    }}
    """,
)


def assert_follows(sample, distribution):
    """By the Dvoretzky-Kiefer-Wolfowitz inequality, a true sample fails once in 10,000."""
    values, counts = np.unique(sample, return_counts=True)
    gap = np.abs(counts.cumsum() / DRAWS - distribution.cdf(values)).max()
    assert gap < np.sqrt(np.log(2e4) / (2 * DRAWS))


@pytest.mark.parametrize("shape", [1, 2, 30, 1e9])
def test_gamma(shape):
    assert_follows(draws(shape), stats.gamma(shape))


@pytest.mark.parametrize(
    ("n", "p"), [(0, 0.5), (1, 0.3), (7, 1), (20, 0.9), (1000, 0.002), (10**6, 0.4), (1e15, 1e-12)]
)
def test_binomial(n, p):
    assert_follows(draws(n, p), stats.binom(n, p))


def test_the_core_draws_nothing_from_the_standard_library():
    headers = [path for path in Path(fastcb.get_include()).rglob("*.*") if path.is_file()]
    assert len(headers) > 50
    for path in headers:
        assert not re.search(r"#include <random>|std::(shuffle|sample)\(", path.read_text()), path
