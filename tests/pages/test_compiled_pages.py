"""numba, Cython, C and C++ give the pages that Python gives."""

import ctypes

import compiled
import numba
import numpy as np
import pytest
from probes import probe
from shelf import shelf

import fastcb

X, MEANS, _ = shelf(100)
REWARDS = np.ascontiguousarray(MEANS[:, 0])


@numba.njit
def through_numba(ranker, X, rewards, pages):
    for t in range(len(X)):
        actions, probs = ranker.choose(X[t])
        ranker.update(X[t], actions, rewards[t][actions], probs)
        for slot in range(ranker.slots):
            pages[t, slot] = actions[slot]


def through_cython(*arguments):
    compiled.cython_module().fill_pages(*arguments)


def through_c(ranker, *arrays):
    addresses = [ranker.table_address, *(array.ctypes.data for array in arrays)]
    if compiled.c_library().fill_pages(len(X), *map(ctypes.c_void_p, addresses)):
        raise ValueError("reward is 2")


@pytest.mark.parametrize("interface", [through_numba, through_cython, through_c])
def test_an_interface_plays_as_simulate_does(interface):
    inside, outside = fastcb.Ranker(8, 3, seed=0), fastcb.Ranker(8, 3, seed=0)
    interface(inside, X, REWARDS, pages := np.empty((100, 3), np.int64))
    np.testing.assert_array_equal(pages, fastcb.simulate(outside, X, REWARDS).actions)
    with pytest.raises(ValueError, match="reward is 2"):
        interface(inside, X, np.full((100, 8), 2.0), pages)
    np.testing.assert_array_equal(inside.probabilities(X), outside.probabilities(X))


def test_the_other_calls_of_numba_and_cython():
    @numba.njit
    def look(ranker, x):
        ranker.retire_action(ranker.add_action())
        return ranker.probabilities(x, [1, 2, 4, 7]), ranker.predict(x)

    fastcb.simulate(ranker := fastcb.Ranker(8, 3, seed=0), X, REWARDS)
    chances, best = look(ranker, X[0])
    np.testing.assert_array_equal(chances, ranker.probabilities(X[0], available=[1, 2, 4, 7]))
    np.testing.assert_array_equal(best, ranker.predict(X[0]))
    compiled.cython_module().look_at_page(ranker, X[0], chances.ravel(), best := best * 0)
    np.testing.assert_array_equal(chances, ranker.probabilities(X[0]))
    np.testing.assert_array_equal(best, ranker.predict(X[0]))
    with pytest.raises(ValueError, match="actions has 2 values, but a page has 3 slots"):
        compiled.cython_module().look_at_page(ranker, X[0], chances.ravel(), best[:2])


def test_the_headers_alone_play_as_simulate_does():
    play = probe(
        "models/diagonal.hpp pages/ranker.hpp",
        """
        const Shape shape(8, 3);
        const auto model = std::make_shared<DiagonalModel>(shape, Link::kLogistic);
        pages::Ranker ranker({shape, 7}, model, 3);
        for (const double* row = in; row < in + size; row += 11) {
          std::int64_t actions[3];
          double probs[3], rewards[3];
          ranker.choose(dense(row, 3), actions, probs, 3);
          for (int j = 0; j < 3; ++j) rewards[j] = row[3 + actions[j]], put(actions[j]);
          ranker.update(dense(row, 3), {actions, rewards, probs}, 3);
        }""",
    )
    run = fastcb.simulate(fastcb.Ranker(8, 3, seed=7), X, REWARDS)
    np.testing.assert_array_equal(play(np.c_[X, REWARDS].ravel()), run.actions.ravel())
