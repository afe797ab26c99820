"""Oracle(fn) and Sklearn: with every learner, when they fail, and in copies."""

import copy
import gc
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from catalogue import LEARNERS
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from tasks import CONTEXTS, matching, pairs, play, snapshot

import fastcb
from fastcb._arguments import Configured
from fastcb.policies import Oracle, Sklearn, Table
from fastcb.policies._user import UserClass


def best_map(X, R):
    """The exact oracle of all maps from one-hot contexts to actions."""
    actions = (X.T @ R).argmax(axis=1)
    return lambda X: actions[X.argmax(axis=1)]


@pytest.fixture(params=[cls for cls in LEARNERS if cls.needs == "oracle"])
def over(request):
    """Builds each learner that needs only an oracle, over a given class."""
    known = "contexts" in request.param.__dataclass_fields__

    def build(policies, contexts=CONTEXTS, n_actions=3):
        extra = {"contexts": contexts} if known else {}
        return request.param(n_actions, contexts.shape[1], policies=policies, seed=0, **extra)

    return build


def best_rewards(policies, X, rewards):
    run = fastcb.simulate(fastcb.baselines.Uniform(rewards.shape[1], X.shape[1]), X, rewards)
    return np.diff(run.regret(policies), prepend=0) + run.rewards


@pytest.mark.parametrize(("N", "K"), [(1, 2), (40, 3), (300, 20), (129, 40)])
def test_brute_force_in_python_plays_as_the_table_does(isa, N, K):
    # Noise on more contexts than are screened at once, and policies that nearly tie.
    rng = np.random.default_rng(N)
    table = np.where(rng.random((N, 70)) < 0.03, rng.integers(K, size=(N, 70)), 0)

    def brute_force(X, R):
        best = R[np.arange(len(X)), table[:, X[:, 0].astype(int)]].sum(axis=1).argmax()
        return lambda X: table[best, X[:, 0].astype(int)]

    X, rewards = rng.integers(70, size=(40, 1)), rng.random((40, K))
    native, python = (
        fastcb.CtxFTPL(K, 1, policies=policies, contexts=range(70), n_samples=100, seed=0)
        for policies in (Table(table), Oracle(brute_force, log_size=np.log(N)))
    )
    assert pairs(fastcb.simulate(native, X, rewards)) == pairs(fastcb.simulate(python, X, rewards))
    np.testing.assert_array_equal(native.probabilities(X), python.probabilities(X))


def test_every_learner_learns_over_a_function(over):
    learner = over(Oracle(best_map))
    fastcb.simulate(learner, *matching(1000))
    assert learner.predict(CONTEXTS).tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    "policies", [Oracle(best_map), Sklearn(DecisionTreeRegressor(max_features=1))], ids=type
)
def test_copies_and_loops_go_on_as_the_original(over, policies):
    learner = over(policies)
    fastcb.simulate(learner, *matching(40))
    before = snapshot(learner)
    learner.predict(CONTEXTS)
    assert snapshot(learner) == before
    twins = [pickle.loads(pickle.dumps(learner)), copy.deepcopy(learner)]
    expected = pairs(fastcb.simulate(learner, *matching(15, seed=1)))
    assert [play(twin, *matching(15, seed=1)) for twin in twins] == [expected] * 2


def fail(*_):
    raise ZeroDivisionError("mine")


FAULTS = [
    (fail, ZeroDivisionError, "mine"),
    (lambda X, R: fail, ZeroDivisionError, "mine"),
    (lambda X, R: None, TypeError, "the oracle returned None"),
    (lambda X, R: R.argmax(axis=1), TypeError, "return a policy"),
    (lambda X, R: lambda X: 0, ValueError, "result has shape"),
    (lambda X, R: lambda X: np.zeros((len(X), 3)), ValueError, "result has shape"),
    (lambda X, R: lambda X: ["a"] * len(X), TypeError, "real numbers"),
    *[
        (lambda X, R, a=a: lambda X: np.full(len(X), a), ValueError, "which is no action")
        for a in (3, -1, 0.5, np.nan, 65536)
    ],
]


def test_a_fault_reaches_the_caller_and_the_learner_goes_on(over):
    current = [best_map]
    for fault, error, message in FAULTS:
        learner = over(Oracle(lambda X, R: current[0](X, R)))
        current[0] = fault
        for run in (play, fastcb.simulate):
            with pytest.raises(error, match=message):
                run(learner, *matching(100))
        current[0] = best_map
        fastcb.simulate(learner, *matching(10))
    fastcb.simulate(learner, *matching(1000))
    assert learner.predict(CONTEXTS).tolist() == [0, 1, 2]


def test_an_oracle_may_spoil_its_arguments(over):
    def vandal(X, R):
        policy = best_map(X, R)
        X[:], R[:] = np.nan, np.nan
        return lambda X: (policy(X), X.fill(np.nan))[0]

    runs = [fastcb.simulate(over(Oracle(fn)), *matching(60)) for fn in (vandal, best_map)]
    assert pairs(runs[0]) == pairs(runs[1])


def test_an_oracle_that_calls_its_own_learner_is_refused(over):
    learner = over(Oracle(lambda X, R: learner.predict(X)))
    with pytest.raises(RuntimeError, match="inside one of its own calls"):
        fastcb.simulate(learner, *matching(50))


def test_threads_share_a_class_and_a_learner(over):
    policies = Oracle(best_map)
    shared = over(policies)
    learners = [shared, shared, over(policies), over(policies)]
    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(lambda each: fastcb.simulate(each, *matching(60)), learners))
    assert pairs(runs[2]) == pairs(runs[3])
    assert shared.rounds == 120


def test_policies_are_freed_once_out_of_use(over):
    alive = weakref.WeakSet()

    def oracle(X, R):
        alive.add(policy := best_map(X, R))
        return policy

    policies = Oracle(oracle)
    learner = over(policies)
    fastcb.simulate(learner, *matching(300))
    assert 0 < len(alive) <= 1 + len(getattr(learner, "support", ()))
    del learner
    assert not alive


def test_a_cycle_through_the_oracle_is_collected(over):
    class Agent:
        def oracle(self, X, R):
            return lambda X: np.zeros(len(X)) if self else None

    agent = Agent()
    agent.learner = over(Oracle(agent.oracle))
    fastcb.simulate(agent.learner, *matching(20))
    agent = weakref.ref(agent)
    gc.collect()
    assert agent() is None


def test_iltcb_shows_the_users_own_policies():
    learner = fastcb.ILTCB(3, 3, policies=Oracle(best_map), seed=0)
    fastcb.simulate(learner, *matching(300))
    assert learner.solution.leader(CONTEXTS).tolist() == [0, 1, 2]
    assert all(callable(policy) for policy, _ in learner.support)


def test_no_saved_file_can_hold_a_class_that_unpickles(tmp_path):
    with pytest.raises((TypeError, ValueError), match="pickle"):
        fastcb.ExploreFirst(3, 3, policies=Oracle(best_map)).save(tmp_path / "learner")
    classes = [cls for cls in Configured._by_saved_name.values() if issubclass(cls, UserClass)]
    for cls in classes:
        for arguments in [(), (None,), ("print",), ([],), ({},), (fastcb.policies.Linear(),)]:
            with pytest.raises(TypeError):
                cls(*arguments)


@pytest.mark.parametrize(
    "estimator",
    [
        Ridge(),
        KNeighborsRegressor(),
        GradientBoostingRegressor(n_estimators=10),
        make_pipeline(StandardScaler(), Ridge()),
        DecisionTreeClassifier(max_depth=5),
        make_pipeline(StandardScaler(), LogisticRegression()),
    ],
    ids=repr,
)
def test_estimators_of_every_kind_learn(estimator):
    played = fastcb.problems.linear(rounds=1200, n_actions=3, n_features=2, noise=0.05)
    X, learner = played.X.round(1), fastcb.ExploreFirst(3, 2, policies=Sklearn(estimator), seed=0)
    actions, probs = fastcb.baselines.Uniform(3, 2, seed=0).choose_batch(X)
    learner.update_batch(X, actions, played.rewards[np.arange(1200), actions], probs)
    assert (learner.predict(X[:100]) == played.means[:100].argmax(axis=1)).mean() > 0.7
    assert not hasattr(estimator, "n_features_in_")


def test_a_regressor_sees_repeated_contexts_as_if_they_were_not_merged():
    rng = np.random.default_rng(0)
    X, rewards = rng.poisson(1, size=(300, 2)), rng.random((300, 4))
    actions = Ridge().fit(X, rewards).predict(X).argmax(axis=1)
    np.testing.assert_allclose(
        best_rewards(Sklearn(Ridge()), X, rewards), rewards[np.arange(300), actions], atol=1e-9
    )


@pytest.mark.parametrize("n_actions", [1, 2, 5])
def test_a_classifier_that_fits_anything_is_an_exact_oracle(n_actions):
    rng = np.random.default_rng(0)
    X, rewards = rng.integers(20, size=(200, 1)), rng.random((200, n_actions))
    best = (np.eye(20)[X[:, 0]].T @ rewards).max(axis=1).sum()
    assert best_rewards(Sklearn(DecisionTreeClassifier()), X, rewards).sum() == pytest.approx(best)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Sklearn(KNeighborsClassifier()), "takes no sample_weight"),
        (lambda: Sklearn(StandardScaler()), "regressor or classifier"),
        (lambda: Sklearn(Ridge), "pass an instance"),
        (lambda: Sklearn(Ridge(), min_rounds=0), "min_rounds is 0"),
        (lambda: Oracle(Ridge()), "fn is Ridge"),
        (lambda: Oracle(best_map, log_size=np.nan), "log_size is nan"),
    ],
)
def test_a_bad_class_is_refused(build, message):
    with pytest.raises((TypeError, ValueError), match=message):
        build()
