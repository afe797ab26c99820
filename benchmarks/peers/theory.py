"""Epoch-Greedy, Ctx-FTPL, BISTRO and MYGA against vectorised numpy loops, at 1,000 policies.

Each loop keeps running totals, draws its noise in whole arrays, and calls its oracle as one
float32 matrix product. All play the reference problem, and reach its reference regrets.
"""

import functools
from collections.abc import Iterator

import numpy as np

import fastcb
from benchmarks.peers._race import Race, fastest, simulate_seconds

T, K, N, M = 20_000, 5, 1000, 50  # rounds, actions, policies, contexts


def unpack(played: fastcb.problems.Problem) -> tuple[np.ndarray, np.ndarray, list, list]:
    """The table by context, its (context, action, policy) indicators, and the rounds as lists."""
    columns = np.ascontiguousarray(played.policies.table.T, np.intp)
    follows = (columns[:, None, :] == np.arange(K)[:, None]).astype(np.float32)
    return columns, follows, played.X[:, 0].astype(int).tolist(), played.rewards.tolist()


def numpy_epoch_greedy(played: fastcb.problems.Problem) -> list[int]:
    columns, follows, contexts, rewards = unpack(played)
    uniform = np.random.default_rng(0).integers(K, size=T).tolist()
    totals, actions, epochs, greedy, policy = np.zeros(N, np.float32), [], 0, 0, []
    for t, x in enumerate(contexts):
        if greedy:
            greedy -= 1
            actions.append(policy[x])
            continue
        actions.append(action := uniform[t])
        if reward := rewards[t][action]:
            totals += follows[x, action] * (reward * K)
        policy = columns[:, totals.argmax()].tolist()
        epochs += 1
        greedy = int(np.ceil(np.sqrt(epochs / (K * np.log(N)))))
    return actions


def numpy_ctx_ftpl(played: fastcb.problems.Problem) -> list[int]:
    """It resamples only after a loss, since it need not report a probability."""
    columns, follows, contexts, rewards = unpack(played)
    random, flat = np.random.default_rng(0), follows.reshape(M * K, N)
    scale, cap = np.sqrt(K * T / (5 * np.sqrt(M) * np.log(N))), int(np.ceil(np.sqrt(K * T)))
    totals, actions = np.zeros(N, np.float32), []

    def sample(x: int) -> int:
        noise = random.laplace(0, scale, M * K).astype(np.float32)
        return columns[x, (noise @ flat + totals).argmax()]

    for t, x in enumerate(contexts):
        actions.append(action := sample(x))
        if loss := 1 - rewards[t][action]:
            wait = 1
            while wait < cap and sample(x) != action:
                wait += 1
            totals -= follows[x, action] * (loss * wait)
    return actions


def numpy_bistro(played: fastcb.problems.Problem) -> list[int]:
    """The improved form, with the sums of signs drawn from the normal law as fastcb draws them."""
    columns, follows, contexts, rewards = unpack(played)
    random, flat = np.random.default_rng(0), follows.reshape(M * K, N)
    gamma = (4 * K * np.log(N) / T) ** (1 / 3)
    magnitude, totals, actions = float(K / gamma), np.zeros(N, np.float32), []
    scales = (2 * magnitude * np.sqrt(np.arange(T)[::-1] * gamma / (M * K))).tolist()
    explores, uniform = (random.random(T) < gamma).tolist(), random.integers(K, size=T).tolist()
    coins = (random.random(T) * magnitude).tolist()
    for t, x in enumerate(contexts):
        noise = random.standard_normal(M * K, np.float32) * scales[t]
        best = columns[x, (noise @ flat + totals).argmax()]
        actions.append(action := uniform[t] if explores[t] else best)
        if coins[t] * (1 / magnitude + (1 - gamma) * (action == best)) < 1 - rewards[t][action]:
            totals -= follows[x, action] * magnitude
    return actions


def numpy_myga(played: fastcb.problems.Problem) -> list[int]:
    _, follows, contexts, rewards = unpack(played)
    eta = float(np.sqrt(np.log(N + T) / (K * 0.1 * T)))
    gamma = np.ceil(4 * eta * T) / (2 * T)
    thresholds = np.unique(np.minimum(gamma * 2.0 ** np.arange(1, 20), 0.5))
    losses, weights = np.zeros(N + len(thresholds)), np.ones(N + len(thresholds), np.float32)
    cutting = np.arange(len(thresholds), -1, -1)
    draws, actions = np.random.default_rng(0).random(T).tolist(), []
    for t, x in enumerate(contexts):
        mass = follows[x] @ weights[:N]
        total, order = mass.sum(), (-mass).argsort()
        size = mass[order].cumsum().searchsorted(total / 2) + 1
        major, minor = order[:size], order[size:]
        # Each row is q if the thresholds from that row on cut it; the first that fits is right.
        options = mass[minor] / (total + cutting[:, None])
        fits = options[:-1] <= thresholds[:, None]
        q = options[np.where(fits.any(axis=0), fits.argmax(axis=0), -1), np.arange(K - size)]
        p = np.empty(K)
        p[minor] = kept = q * (q > gamma)
        p[major] = (shares := mass[major] / mass[major].sum()) * (1 - kept.sum())
        cumulative = p.cumsum()
        actions.append(action := cumulative.searchsorted(draws[t] * cumulative[-1], "right"))
        if loss := (1 - rewards[t][action]) / p[action]:
            cuts = np.empty((len(thresholds), K))
            cuts[:, minor] = kept = q * (q > thresholds[:, None])
            cuts[:, major] = shares * (1 - kept.sum(axis=1, keepdims=True))
            losses[:N] += follows[x, action] * loss
            losses[N:] += cuts[:, action] * loss
            np.exp(np.maximum(eta * (losses.min() - losses), -60), out=weights)
            cutting = np.append(weights[: N - 1 : -1].cumsum()[::-1], 0)
    return actions


def races() -> Iterator[Race]:
    played = fastcb.problems.reference()
    known = {"contexts": np.arange(M), "horizon": T}
    for cls, arguments, loop in [
        (fastcb.EpochGreedy, {}, numpy_epoch_greedy),
        (fastcb.CtxFTPL, known, numpy_ctx_ftpl),
        (fastcb.BISTRO, known, numpy_bistro),
        (fastcb.MYGA, {"horizon": T, "best_loss": 0.1 * T}, numpy_myga),
    ]:
        ours = simulate_seconds(cls(K, 1, policies=played.policies, seed=0, **arguments), played)
        theirs = fastest(functools.partial(loop, played), 3) / T
        yield Race(f"`{cls.__name__}`", f"{N:,} policies", ours, "numpy loop", theirs)
