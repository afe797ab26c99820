"""Timing two contenders side by side."""

import time
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

import fastcb
from benchmarks.workloads.drawn import problem


class Race(NamedTuple):
    """Seconds per round of fastcb and of its peer."""

    name: str
    case: str
    ours: float
    peer: str
    theirs: float


def microseconds(seconds: float) -> str:
    """To three digits, and never with an exponent."""
    return f"{float(f'{seconds * 1e6:.3g}'):,.10g}"


def print_races(races: Iterable[Race]) -> None:
    print(f"Microseconds per round, one thread, {fastcb.instruction_set()}\n")
    print("| fastcb | case | time | peer | its time | speed-up |\n|---|---|--:|---|--:|--:|")
    for race in races:
        print(
            f"| {race.name} | {race.case} | {microseconds(race.ours)} | {race.peer} "
            f"| {microseconds(race.theirs)} | {race.theirs / race.ours:.1f}x |",
            flush=True,
        )


def fastest(call: Callable[[], Any], repeats: int = 5, patience: float = 3.0) -> float:
    """The least seconds of several calls; slow ones stop repeating after `patience` seconds."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < patience:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def simulate_seconds(learner: fastcb.Learner, played: fastcb.problems.Problem) -> float:
    """Seconds per round of a fresh clone, with its construction and input checks included."""
    seconds = fastest(lambda: fastcb.simulate(learner.clone(), played.X, played.rewards))
    return seconds / len(played.X)


def loop_seconds(
    learner: fastcb.Learner, shape: tuple[int, int], rounds: int = 10_000, dtype: type = np.float32
) -> float:
    """Seconds per round of `choose` and `update`, called from Python."""
    played = problem(shape)
    stream = list(
        zip(played.X[:rounds].astype(dtype), played.rewards[:rounds].tolist(), strict=True)
    )

    def play() -> None:
        fresh = learner.clone()
        for x, rewards in stream:
            action, prob = fresh.choose(x)
            fresh.update(x, action, rewards[action], prob)

    return fastest(play, 3) / rounds
