"""A learner is not judged on the rows that it was trained on."""

import pickle

import numpy as np
import pandas as pd
import pytest
from logs import draw_log, world_log
from scipy.sparse import csr_array
from tasks import snapshot

import fastcb
from fastcb import cross_evaluate, evaluate

SEEN = "target was trained on rows of this log.*split_log.*cross_evaluate"


def noise(seed=0, rows=4000, width=300):
    X = np.random.default_rng([seed, 1]).normal(size=(rows, width))
    return X, *draw_log(seed, np.full((rows, 2), 0.5), [0.5, 0.5])


def trained_on(*logs):
    learner = fastcb.FastCB(2, logs[0][0].shape[1], seed=0)
    for log in logs:
        learner.update_batch(*log)
    return learner


def test_its_own_rows_are_refused_and_the_honest_call_finds_nothing_in_noise():
    learner = trained_on(log := noise())
    with pytest.raises(ValueError, match=SEEN):
        evaluate(learner, *log)
    with pytest.raises(ValueError, match="baseline was trained"):
        evaluate(learner.clone(), *log, baseline=learner)
    for honest in (cross_evaluate(learner, *log), evaluate(learner, *noise(1))):
        assert 0.44 < honest.low < 0.5 < honest.high < 0.56


@pytest.mark.parametrize("part", ["shuffled", "later half", "a third of the rows"])
@pytest.mark.parametrize("container", [np.float32, csr_array, np.ndarray.tolist, pd.DataFrame])
def test_any_part_of_them_is_known_in_any_container(part, container):
    log, order = noise(width=5), np.random.default_rng(0).permutation(4000)
    trained, judged = {
        "shuffled": (order, slice(None)),
        "later half": (slice(None), slice(2000, None)),
        "a third of the rows": (order[:1300], slice(None)),
    }[part]
    learner = trained_on([column[trained] for column in log])
    with pytest.raises(ValueError, match=SEEN):
        evaluate(learner, container(log[0][judged]), *(column[judged] for column in log[1:]))


def test_contexts_of_few_values_are_known_by_their_neighbours_and_raise_no_false_alarm():
    learner = fastcb.FastCB(4, 8)
    (_, *log), _ = world_log(0, 2000, [0.25] * 4)
    learner.update_batch(*log)
    with pytest.raises(ValueError, match=SEEN):
        evaluate(learner, *log)
    for seed in range(1, 10):
        fresh = draw_log(seed, np.full((2000, 4), 0.25), [1.0] * 4)
        assert evaluate(learner, log[0], *fresh, "ips").rows == 2000


def test_the_latest_of_many_batches_is_known_in_bounded_memory(tmp_path):
    logs = [noise(seed, 1100, 3) for seed in range(12)]
    learner = trained_on(*logs)
    assert len(pickle.dumps(learner)) == len(pickle.dumps(trained_on(*logs[:3])))
    learner.save(tmp_path / "learner")
    for copy in (pickle.loads(pickle.dumps(learner)), fastcb.load(tmp_path / "learner")):
        for log in logs[-2:]:
            with pytest.raises(ValueError, match=SEEN):
                evaluate(copy, *log)
    assert evaluate(learner.clone(), *logs[-1]).rows == 1100


def test_a_logger_knows_its_own_run_and_a_learned_policy_its_log():
    X, *columns = noise(width=5)
    logger = fastcb.FastCB(2, 5, min_prob=0.1, seed=0)
    run = fastcb.simulate(logger, X, X[:, :2] > 0)
    with pytest.raises(ValueError, match=SEEN):
        evaluate(logger, X, run.actions, run.rewards, run.probs)
    with pytest.raises(ValueError, match=SEEN):
        evaluate(fastcb.learn_policy(X, *columns, n_actions=2), X, *columns)


@pytest.mark.parametrize("baseline", [None, "logger"])
def test_each_fold_is_played_by_a_learner_of_the_folds_before_it(baseline):
    (_, *log), _ = world_log(0, 3001, [0.1, 0.2, 0.3, 0.4])
    learner, student, played = fastcb.SquareCB(4, 8), fastcb.SquareCB(4, 8), []
    learner.update([1] * 8, 0, 1, 0.5)
    for start, stop, end in [(0, 1000, 2000), (1000, 2000, 3001)]:
        student.update_batch(*(column[start:stop] for column in log))
        played.append(student.probabilities(log[0][stop:end]))
    options, before = {"baseline": baseline, "min_prob": 0.1}, snapshot(learner)
    by_hand = evaluate(np.vstack(played), *(column[1000:] for column in log), **options)
    found = cross_evaluate(learner, *log, folds=3, **options)
    assert (found.rows, found.value) == (2001, pytest.approx(by_hand.value))
    assert [found.low, found.high] == pytest.approx([by_hand.low, by_hand.high], abs=0.01)
    assert snapshot(learner) == before


def test_folds_need_a_log_in_order_and_enough_rows():
    log = noise(width=2)
    with pytest.raises(ValueError, match="folds is 1"):
        cross_evaluate(fastcb.FastCB(2, 2), *log, folds=1)
    with pytest.raises(ValueError, match="grouped by action"):
        cross_evaluate(fastcb.FastCB(2, 2), *(column[log[1].argsort()] for column in log))
