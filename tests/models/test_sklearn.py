"""The user's estimator as a model."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import LogisticRegression, Ridge, SGDClassifier, SGDRegressor
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC

import fastcb
from fastcb.models import Sklearn

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(1500, 2))
ACTIONS, REWARDS = RANDOM.integers(2, size=1500), 0.5 + 0.3 * np.tanh(X[:, 0])
SIDE = fastcb.problems.from_labels(X[:, 0] > 0)
BAND = fastcb.problems.from_labels(np.abs(X[:, 0]) > 0.675)  # half of the rows
GAPPED = np.where(RANDOM.random(X.shape) < [0, 0.2], np.nan, X)
SMALL = {"n_estimators": 10, "learning_rate": 0.3, "num_leaves": 4, "n_jobs": 1, "verbose": -1}


def over(estimator, n_actions=2, n_features=2, **options):
    return fastcb.FastCB(n_actions, n_features, model=Sklearn(estimator, **options), seed=0)


class Spy(RegressorMixin, BaseEstimator):
    """Predicts the first feature. It fails on a row that starts with 13, 14 or 15."""

    calls = None

    def fit(self, X, y):
        self.calls.append(("fit", len(X)))
        if (X[:, 0] == 13).any():
            raise ZeroDivisionError("in fit")
        return self

    def predict(self, X):
        self.calls.append(("predict", len(X)))
        if (X[:, 0] == 14).any():
            raise ZeroDivisionError("in predict")
        return np.where(X[:, 0] == 15, np.nan, X[:, 0])


class OnlineSpy(Spy):
    def partial_fit(self, X, y):
        return self.fit(X, y)


@pytest.fixture(autouse=True)
def calls(monkeypatch):
    monkeypatch.setattr(Spy, "calls", [])
    return Spy.calls


@pytest.mark.parametrize("cls", [LGBMRegressor, LGBMClassifier])
def test_lightgbm_learns_what_no_linear_rule_can(cls):
    run = fastcb.simulate(over(cls(**SMALL), refit_growth=0.3), GAPPED, BAND)
    assert run.rewards[500:].mean() > 0.8  # one threshold gets at most 3/4


@pytest.mark.parametrize("estimator", [SGDRegressor(), SGDClassifier("log_loss", alpha=0.01)])
def test_partial_fit_learns_in_bounded_memory(estimator):
    learner = over(estimator)
    assert fastcb.simulate(learner, X, SIDE).rewards[500:].mean() > 0.75  # chance gets half
    assert len(pickle.dumps(learner)) < X.nbytes


@pytest.mark.parametrize("width", [2, 5000])
def test_scores_are_those_of_the_estimator_on_each_actions_rows(width):
    rows, weights = np.zeros((60, width)), np.arange(1, 61)
    rows[:, [0, -1]] = X[:60]
    learner = over(Ridge(), n_features=width, refit_growth=0)
    learner.update_batch(sp.csr_matrix(rows), ACTIONS[:60], REWARDS[:60], weights=weights)
    rows[:, 1:-1] = 1  # columns that it has never seen
    for action, scores in enumerate(learner.scores(rows).T):
        own = ACTIONS[:60] == action
        expected = Ridge().fit(X[:60][own], REWARDS[:60][own], weights[own]).predict(X[:60])
        np.testing.assert_allclose(scores, expected.clip(0, 1), atol=1e-6)


def test_a_classifier_takes_a_reward_in_between_as_part_of_each_class():
    learner = over(LogisticRegression(C=1e6), 1, refit_growth=1)
    means = 1 / (1 + np.exp(-X[:80, 0]))
    learner.update_batch(X[:80], [0] * 80, means)
    np.testing.assert_allclose(learner.scores(X[:80])[:, 0], means, atol=1e-3)


def test_with_action_features_one_estimator_sees_both_rows():
    learner = over(Ridge(), None, refit_growth=1)
    learner.update_batch(X[:80], [0] * 80, REWARDS[:80], action_features=X[:80, :1] ** 3)
    fitted = Ridge().fit(np.c_[X[:80], X[:80, 0] ** 3], REWARDS[:80])
    np.testing.assert_allclose(
        learner.scores(X[0], action_features=[[0.0], [1.0], [-2.0]]),
        fitted.predict(np.c_[X[[0, 0, 0]], [0, 1, -2]]),
        atol=1e-6,
    )


@pytest.mark.parametrize("estimator", [Ridge(), SGDRegressor(eta0=0.1)])
def test_raw_rows_and_a_new_action(estimator):
    learner = over(estimator, 1, None, refit_growth=0.5)
    learner.add_action()
    rows = [{"country": "fr" if x > 0 else "de"} for x in X[:400, 0]]
    fastcb.simulate(learner, rows, SIDE[:400])
    assert learner.predict([{"country": "de"}, {"country": "fr", "new": 1}]).tolist() == [0, 1]


def test_refits_follow_the_growth_and_partial_fit_gets_each_row_once(calls):
    over(Spy(), refit_growth=1).update_batch(X[:100], [0] * 100, REWARDS[:100])
    assert [rows for _, rows in calls] == [10, 20, 40, 80]
    calls.clear()
    over(OnlineSpy(), refit_growth=1).update_batch(X[:110], [0] * 110, REWARDS[:110])
    assert [rows for _, rows in calls] == [10, 10, 20, 32, 32]


@pytest.mark.parametrize("container", [np.asarray, np.asfortranarray, np.float32, sp.csr_matrix])
def test_a_batch_is_predicted_in_blocks(container, calls):
    learner = over(Spy(), refit_growth=1)
    fastcb.simulate(learner, container(X), SIDE)
    assert len(calls) < len(X) / 20
    calls.clear()
    np.testing.assert_allclose(learner.scores(container(X)), X[:, [0, 0]].clip(0, 1), atol=1e-6)
    assert len(calls) <= 2 * 3


def test_simulate_equals_the_loop_even_through_a_pickle():
    whole, learner = fastcb.simulate(over(Ridge()), X[:120], SIDE[:120]), over(Ridge())
    for t in range(120):
        if t % 25 == 0:
            learner = pickle.loads(pickle.dumps(learner))
        action, prob = learner.choose(X[t])
        assert (action, prob) == (whole.actions[t], pytest.approx(whole.probs[t], rel=1e-4))
        learner.update(X[t], action, SIDE[t, action])


@pytest.mark.parametrize("cls", [Spy, OnlineSpy])
def test_the_learner_goes_on_after_the_estimator_fails(cls):
    learner = over(cls(), min_rounds=1, refit_growth=0)
    learner.update([0.5, 0], 0, 1)
    with pytest.raises(ZeroDivisionError, match="in fit"):
        learner.update([13, 0], 0, 1)
    with pytest.raises(ZeroDivisionError, match="in predict"):
        learner.choose_batch([[0, 0], [14, 0]])
    with pytest.raises(ValueError, match=r"predicted.*nan"):
        learner.choose([15, 0])
    learner.update([0.5, 0], 1, 1)
    assert pickle.loads(pickle.dumps(learner)).scores([0.25, 0]).tolist() == [0.25, 0.25]


def test_a_row_that_would_spoil_every_later_fit_is_refused():
    learner = over(KNeighborsClassifier())
    with pytest.raises(ValueError, match="takes no sample_weight"):
        learner.update(X[0], 0, 0.5)
    with pytest.raises(ValueError, match="SimpleImputer"):
        learner.update([np.nan, 0], 0, 1)
    assert learner.scores(X[0]).tolist() == [0.5, 0.5]


@pytest.mark.parametrize(
    ("estimator", "options", "message"),
    [
        (Ridge, {}, "pass an instance"),
        (LinearSVC(), {}, "no predict_proba"),
        (Ridge(), {"half_life": 10}, "half_life is 10"),
        (Ridge(), {"min_rounds": 0}, "min_rounds is 0"),
        (Ridge(), {"refit_growth": np.nan}, "refit_growth is nan"),
    ],
)
def test_bad_arguments(estimator, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Sklearn(estimator, **options)


def test_it_is_not_saved(tmp_path):
    with pytest.raises(TypeError, match="pickle"):
        over(Ridge()).save(tmp_path / "learner")


def test_a_subclass_of_model_is_told_the_way():
    class Mine(fastcb.models.Model):
        pass

    with pytest.raises(TypeError, match=r"Mine.*models\.Sklearn\(estimator\)"):
        fastcb.FastCB(2, 2, model=Mine())
