"""Threads take turns on one learner, and learners travel to other processes."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
from catalogue import RECIPES
from tasks import CONTEXTS, matching, pairs, play, skip_baselines

import fastcb


def test_threads_share_one_learner(make):
    learner = make()

    def work(seed):
        X, rewards = matching(500, seed)
        if seed % 2:
            return pairs(fastcb.simulate(learner, X, rewards))
        return play(learner, X, rewards)

    with ThreadPoolExecutor(8) as pool:
        probs = np.array(list(pool.map(work, range(8))))[..., 1]
    assert ((probs > 0) & (probs <= 1)).all()
    assert learner.rounds == 4000
    skip_baselines(learner)
    assert learner.predict(CONTEXTS).tolist() == [0, 1, 2]


def test_a_spawned_process_plays_as_the_parent_does():
    X, rewards = matching(200)
    learners = [make(seed=seed) for seed, make in enumerate(RECIPES.values())]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        runs = [pool.submit(fastcb.simulate, learner, X, rewards) for learner in learners]
        runs = [run.result() for run in runs]
    for learner, run in zip(learners, runs, strict=True):
        assert pairs(run) == pairs(fastcb.simulate(learner, X, rewards))
