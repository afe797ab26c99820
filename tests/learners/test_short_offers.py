"""A round that offers few of many actions is narrowed to those."""

import numpy as np
import pytest
from catalogue import ready_made, softmax
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from tasks import pairs, snapshot

import fastcb

K, N = 48, 60
RNG = np.random.default_rng(0)
X, REWARDS = RNG.normal(size=(N, 3)), RNG.random((N, K))
# On both sides of the eighth of the actions at which narrowing ends.
OFFERS = [RNG.permutation(K)[: RNG.integers(3, 10)].tolist() for _ in range(N)]
MASKS = np.array([np.isin(np.arange(K), offer) for offer in OFFERS])
MODELS = dict(ready_made(fastcb.models, fastcb.models.Model))
LEARNERS = {
    **{
        name: lambda model=model: fastcb.FastCB(K, 3, model=model, seed=0)
        for name, model in MODELS.items()
    },
    "floor": lambda: fastcb.SquareCB(K, 3, min_prob=0.02, seed=0),
    "EpsilonGreedy": lambda: fastcb.EpsilonGreedy(K, 3, seed=0),
    "LinUCB": lambda: fastcb.LinUCB(K, 3, seed=0),
    "LinTS": lambda: fastcb.LinTS(K, 3, seed=0),
    "OnlineCover": lambda: fastcb.OnlineCover(K, 3, seed=0),
    "Rule": lambda: fastcb.Rule(softmax, K, 3, seed=0),
    "Uniform": lambda: fastcb.baselines.Uniform(K, 3, seed=0),
    "EpochGreedy": lambda: fastcb.EpochGreedy(K, 3, seed=0),
    "Ranker": lambda: fastcb.Ranker(K, 3, slots=2, seed=0),
}


@pytest.mark.parametrize("name", LEARNERS)
def test_lists_in_single_calls_equal_masks_in_a_batch(name):
    single, batch = LEARNERS[name](), LEARNERS[name]()
    if hasattr(single, "retire_action"):
        single.retire_action(OFFERS[0][0])
        batch.retire_action(OFFERS[0][0])
    choices = []
    for x, rewards, offer in zip(X, REWARDS, OFFERS, strict=True):
        action, prob = single.choose(x, available=offer)
        assert np.isin(action, offer).all()
        single.update(x, action, rewards[action], prob, available=offer)
        choices.append((np.asarray(action).tolist(), np.asarray(prob).tolist()))
    assert choices == pairs(fastcb.simulate(batch, X, REWARDS, available=MASKS))
    assert snapshot(single) == snapshot(batch)

    for method in ("probabilities", "predict"):
        each = [getattr(single, method)(x, available=o) for x, o in zip(X, OFFERS, strict=True)]
        for offers in (MASKS, OFFERS):
            np.testing.assert_array_equal(getattr(batch, method)(X, available=offers), each)
    np.testing.assert_array_equal(
        single.choose_batch(X, available=OFFERS), batch.choose_batch(X, available=MASKS)
    )


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("terms", [{}, {"values": 1 + REWARDS[0] / 9, "costs": REWARDS[1] / 9}])
def test_probabilities_are_the_rule_on_the_scores_of_the_whole_round(model, terms):
    learner = fastcb.SquareCB(
        K, 3, model=MODELS[model], gamma=30, gamma_exponent=0, optimism=0, seed=0
    )
    learner.update_batch(np.tile(X, (4, 1)), np.arange(4 * N) % K, RNG.random(4 * N))
    for x, offer in zip(X, OFFERS, strict=True):
        p = learner.probabilities(x, available=offer, **terms)
        scores = learner.scores(x, **terms)
        best = offer[scores[offer].argmax()]
        assert learner.predict(x, available=offer, **terms) == best
        assert p[offer].sum() == pytest.approx(1) == p.sum()
        # Each rival's 1 / p rises from the size of the offer, in proportion to its gap.
        rivals = [a for a in offer if a != best]
        rise, gaps = 1 / p[rivals] - len(offer), scores[best] - scores[rivals]
        np.testing.assert_allclose(rise / rise.max(), gaps / gaps.max(), atol=2e-3)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("width", [3, 5000])
def test_the_variances_are_those_of_the_whole_round(model, width):
    rng = np.random.default_rng(1)
    rows = csr_array(
        (X.ravel(), rng.integers(width, size=X.size), 3 * np.arange(N + 1)), (N, width)
    )
    rules = [fastcb.FastCB, *[fastcb.LinUCB] * MODELS[model].has_uncertainty]
    for learner in (rule(K, width, model=MODELS[model], seed=0) for rule in rules):
        for lap in range(4):
            learner.update_batch(rows, (np.arange(N) + lap * N) % K, rng.random(N))
        for i, whole in enumerate(learner.probabilities(rows)):
            # The leader has the highest bound, whoever its rivals are.
            leader = int(whole.argmax())
            rivals = [a for a in OFFERS[i][:4] if whole[a] < whole[leader]]
            (p,) = learner.probabilities(rows[[i]], available=[leader, *rivals])
            assert p.argmax() == leader
            if isinstance(learner, fastcb.FastCB):
                rise = 1 / p[rivals] - (1 + len(rivals))
                np.testing.assert_allclose(rise, 1 / whole[rivals] - K, rtol=1e-3, atol=0.02)


def test_a_budget_is_charged_for_the_chosen_action():
    learner, costs = fastcb.FastCB(K, 3, budget=40.0, seed=0), np.arange(K, dtype=float)
    actions, _ = learner.choose_batch(X, available=OFFERS, costs=costs)
    assert learner.mean_cost == pytest.approx(costs[actions].mean())


@given(st.lists(st.integers(0, K - 1), min_size=1, max_size=12, unique=True))
def test_no_result_depends_on_the_form_of_the_offer(offer):
    names = [f"item {a}" for a in range(K)]
    plain = fastcb.FastCB(K, 3, seed=0)
    named = fastcb.FastCB(actions=names, n_features=3, seed=0)
    for learner in (plain, named):
        fastcb.simulate(learner, X, REWARDS)
    mask, listed = np.isin(np.arange(K), offer), [names[a] for a in offer]
    arrays = [np.array(offer, dtype) for dtype in (np.int64, np.int32, np.uint8)]
    forms = [(plain, form) for form in (offer, offer[::-1], tuple(offer), set(offer), *arrays)]
    forms += [(named, form) for form in (listed, listed * 2, set(listed), mask)]
    for learner, form in forms:
        for method in ("probabilities", "scores"):
            expected = getattr(plain, method)(X[0], available=mask)
            np.testing.assert_array_equal(getattr(learner, method)(X[0], available=form), expected)


@pytest.mark.parametrize("form", [list, lambda offer: np.array(offer, np.int64)])
@pytest.mark.parametrize(
    ("offer", "message"),
    [
        ([3, 9, 3], "twice"),
        ([3, K], f"is {K}"),
        ([3, -1], "is -1"),
        ([], "offers no action|does not offer"),
        ([7], "not retired|does not offer"),
    ],
)
def test_a_bad_list_is_refused_and_changes_nothing(form, offer, message):
    learner = fastcb.FastCB(K, 3, seed=0)
    learner.retire_action(7)
    before = snapshot(learner)
    with pytest.raises(ValueError, match=message):
        learner.choose(X[0], available=form(offer))
    with pytest.raises(ValueError, match=message):
        learner.update(X[0], 3, 1.0, available=form(offer))
    with pytest.raises(ValueError, match=message):
        learner.choose_batch(X[:2], available=[form([1, 2]), form(offer)])
    assert snapshot(learner) == before


def test_the_catalogue_is_whole_after_a_narrow_round():
    learner = fastcb.FastCB(K, 3, seed=0)
    learner.choose(X[0], available=[1, 2])
    assert learner.add_action() == K
    assert learner.choose(X[0], available=[K]) == (K, 1.0)
    learner.retire_action(K - 1)
    learner.choose(X[0], available=[1, 2])
    assert np.count_nonzero(learner.with_params().probabilities(X[0])) == K
