"""Pseudo-regret on the reference problem, measured as its published figures were."""

import functools

import numpy as np

import fastcb

T = 20_000
problem = functools.cache(fastcb.problems.reference)


def pseudo_regret(cls, seed, *, top=0.9, rounds=T, **arguments):
    played = problem(seed, top=top, rounds=rounds)
    learner = cls(5, 1, policies=played.policies, seed=seed, **arguments)
    run = fastcb.simulate(learner, played.X, played.rewards)
    return run.regret(means=played.means)[-1], learner


def mean_regret(cls, runs=10, **arguments):
    return np.mean([pseudo_regret(cls, seed, **arguments)[0] for seed in range(runs)])


def regret_with_fixed_draws(cls, **arguments):
    """Run 0, with each action drawn by the uniform number that the problem's stream gives next."""
    played, stream = problem(0), np.random.RandomState(1000)
    stream.randint(50, size=T), stream.rand(T, 5)
    learner, regret = cls(5, 1, policies=played.policies, **arguments), 0
    for x, rewards, means, u in zip(
        played.X, played.rewards, played.means, stream.rand(T), strict=True
    ):
        p = learner.probabilities(x)
        action = p.cumsum().searchsorted(u, "right")
        learner.update(x, action, rewards[action], p[action])
        regret += 0.9 - means[action]
    return regret


def growth_exponent(cls, arguments_for, horizons=(2**11, 2**16), runs=40):
    """The slope of log regret against log T, on problems whose gaps shrink with T.

    A fixed gap is soon found, and regret then grows more slowly than its worst case. So each
    horizon gets the gaps that are hardest for it, and the worst of them counts.
    """
    policies = fastcb.policies.Table(np.arange(4)[:, None])
    worst = []
    for rounds in horizons:
        regrets = np.zeros(4)
        for i, gap in enumerate([4 / rounds**0.5, 10 / rounds**0.5, 2 / rounds ** (1 / 3), 0.3]):
            means = np.broadcast_to([0.5, 0.5, 0.5 + gap, 0.5], (rounds, 4))
            for seed in range(runs):
                rewards = np.random.default_rng(seed).random((rounds, 4)) < means
                learner = cls(4, 1, policies=policies, seed=seed, **arguments_for(rounds))
                run = fastcb.simulate(learner, np.zeros(rounds), rewards)
                regrets[i] += gap * np.count_nonzero(run.actions != 2)
        worst.append(regrets.max())
    return np.polyfit(np.log(horizons), np.log(worst), 1)[0]
