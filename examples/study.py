"""Redraw the field's table from measurements: regret, oracle calls, time and adversaries.

It prints Markdown tables and saves three figures. docs/study.md discusses them.
"""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

import fastcb
from fastcb import baselines, problems

SIZES = {"n_actions": 4, "n_policies": 64, "n_contexts": 32}

# A regret bound speaks of the worst problem, and the worst gap differs by learner and by size.
GAPS = [0.7, 0.28, 0.11, 0.045, 0.018]


def over_class(cls: type, *told: str, **options: object) -> Callable:
    """Return a builder of `cls` over a problem's class, which is `told` some facts beforehand."""

    def build(problem: problems.Problem) -> fastcb.Learner:
        facts = {
            "horizon": lambda: len(problem.X),
            "contexts": lambda: np.unique(problem.X)[:, None],
            "best_loss": lambda: (1 - problem.means.max(axis=1)).sum(),
        }
        known = {name: facts[name]() for name in told}
        shape = problem.n_actions, problem.n_features
        return cls(*shape, policies=problem.policies, **known, **options)

    return build


LEARNERS = {
    "Exp4": over_class(fastcb.Exp4, "horizon"),
    "Explore-First": over_class(fastcb.ExploreFirst, "horizon"),
    "ILTCB": over_class(fastcb.ILTCB),
    "Ctx-FTPL": over_class(fastcb.CtxFTPL, "horizon", "contexts"),
    "ILTCB (paper)": over_class(fastcb.ILTCB, constants="paper"),
    "Epoch-Greedy": over_class(fastcb.EpochGreedy),
    "BISTRO": over_class(fastcb.BISTRO, "horizon", "contexts"),
    "MYGA": over_class(fastcb.MYGA, "horizon"),
    "A/B test": over_class(baselines.ABTest, "horizon"),
    "policy bandit": over_class(baselines.PolicyBandit, "horizon"),
}
OTHERS = {
    "MYGA (told L*)": over_class(fastcb.MYGA, "horizon", "best_loss"),
    "greedy": baselines.Greedy(2, 2),
    "FastCB": fastcb.FastCB(2, 2),
}
PALETTE = [*matplotlib.color_sequences["tab10"], "black", "navy", "gold"]
COLORS = dict(zip(LEARNERS | OTHERS, PALETTE, strict=True))


@dataclass(frozen=True)
class Scale:
    """How much to measure."""

    seeds: int
    rounds: int

    def compare(self, labels: Sequence[str], generate: Callable, **sizes) -> fastcb.Comparison:
        learners = {label: (LEARNERS | OTHERS)[label] for label in labels}
        draw = partial(generate, **{"rounds": self.rounds, **sizes})
        return fastcb.compare(learners, draw, seeds=self.seeds, n_jobs=-1)


@dataclass(frozen=True)
class Series:
    """For each learner, a row of `values` for each of `x`, with an entry for each seed."""

    x: Sequence[float]
    values: dict[str, np.ndarray]

    def mean(self, label: str) -> np.ndarray:
        return self.values[label].mean(axis=1)

    def exponent(self, label: str) -> float:
        """The slope of a straight line through the means, on logarithmic axes."""
        return np.polyfit(np.log(self.x), np.log(self.mean(label)), 1)[0]

    def draw(self, ax: Axes, **settings: str) -> None:
        for label, values in self.values.items():
            if values.any():
                error = 2 * values.std(axis=1, ddof=1) / np.sqrt(values.shape[1])
                ax.errorbar(self.x, self.mean(label), error, label=label, c=COLORS[label], fmt=".-")
        ax.set(**{"xscale": "log", "yscale": "log", **settings})
        ax.set_xticks(self.x, [f"{x:,.0f}" for x in self.x])
        ax.set_xticks([], minor=True)
        if ax.get_yscale() == "log":
            low, high = ax.get_ylim()
            ax.yaxis.set_major_locator(LogLocator(subs=[1, 2, 5] if high < 1000 * low else [1]))
            ax.yaxis.set_major_formatter("{x:,g}")
            ax.set_yticks([], minor=True)


def worst(x: Sequence[float], results: list[list[fastcb.Comparison]], figure: Callable) -> Series:
    """At each of `x`, take each learner's `figure` from the result in which its mean is largest."""
    values = {
        label: np.array([max((figure(r, label) for r in row), key=np.mean) for row in results])
        for label in results[0][0].rewards
    }
    return Series(x, values)


def regret(result: fastcb.Comparison, label: str) -> np.ndarray:
    return result.regrets[label][:, -1]


def oracle_calls(result: fastcb.Comparison, label: str) -> np.ndarray:
    return result.oracle_calls[label]


def microseconds(result: fastcb.Comparison, label: str) -> np.ndarray:
    return 1e6 * result.seconds[label] / result.rounds[-1]


def vary(
    scale: Scale,
    name: str,
    values: Sequence[float],
    generate: Callable = problems.stochastic,
    labels: Sequence[str] = tuple(LEARNERS),
    gaps: Sequence[float] = GAPS,
) -> list[list[fastcb.Comparison]]:
    """Compare the learners at each value of one argument of `generate`, and at each gap."""
    return [
        [scale.compare(labels, generate, **{**SIZES, name: value}, gap=gap) for gap in gaps]
        for value in values
    ]


def save(figure: Figure, path: Path) -> None:
    """Save with one legend for all the panels."""
    entries = {}
    for ax in figure.axes:
        handles, labels = ax.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
        if ax.get_legend():
            ax.get_legend().remove()
    labels = [label for label in COLORS if label in entries]
    figure.legend(
        [entries[label] for label in labels], labels, loc="outside right center", frameon=False
    )
    figure.savefig(path, dpi=80)


def panels(count: int) -> tuple[Figure, Sequence[Axes]]:
    figure = Figure(figsize=(3.4 * count + 1.6, 3.8), layout="constrained")
    return figure, figure.subplots(1, count)


def print_table(header: Sequence[str], rows: dict[str, Sequence[str]]) -> None:
    print("| learner |", " | ".join(header), "|\n|---|" + "--:|" * len(header))
    for label, cells in rows.items():
        print(f"| {label} |", " | ".join(cells), "|")
    print(flush=True)


def the_table(scale: Scale, folder: Path) -> dict[str, Series]:
    """Measure the three columns: regret on i.i.d. rounds, efficiency, and an adversary."""
    horizons = [scale.rounds * 4**i // 16 for i in range(4)]
    actions, policies, many = [2, 4, 8, 16], [4, 16, 64, 256, 1024], [10, 100, 1000, 10_000]
    by_horizon = vary(scale, "rounds", horizons)
    timed = vary(Scale(2, scale.rounds), "n_policies", many, gaps=[0.3])
    misled = vary(scale, "rounds", horizons, problems.adversarial, gaps=[0.8])
    found = {
        "T": worst(horizons, by_horizon, regret),
        "K": worst(actions, vary(scale, "n_actions", actions), regret),
        "N": worst(policies, vary(scale, "n_policies", policies), regret),
        "calls": worst(horizons, by_horizon, oracle_calls),
        "time": worst(many, timed, microseconds),
        "adversary": worst(horizons, misled, regret),
    }

    def row(label: str) -> list[str]:
        calls, share = found["calls"], found["adversary"].mean(label) / horizons
        called = calls.mean(label).all()
        return [
            f"{found['T'].mean(label)[-1]:,.0f}",
            *(f"{found[size].exponent(label):.2f}" for size in "TKN"),
            f"{calls.mean(label)[-1]:,.0f}" if called else "lists the class",
            f"{calls.exponent(label):z.2f}" if called else "",
            f"{share[0]:.3f} to {share[-1]:.3f}",
        ]

    header = [
        f"regret at {horizons[-1]:,}",
        "power of T",
        "of K",
        "of N",
        "oracle calls",
        "power of T",
    ]
    print_table([*header, "adversary: regret / T"], {label: row(label) for label in LEARNERS})

    figure, axes = panels(3)
    for ax, size, name in zip(axes, "TKN", ["rounds", "actions", "policies"], strict=True):
        found[size].draw(ax, xlabel=f"{name} {size}", ylabel="regret at the worst gap")
    save(figure, folder / "regret.png")

    figure, axes = panels(2)
    found["calls"].draw(axes[0], xlabel="rounds T", ylabel="oracle calls")
    found["time"].draw(axes[1], xlabel="policies N", ylabel="microseconds per round")
    save(figure, folder / "cost.png")
    return found


def special_cases(scale: Scale, folder: Path, adversary: Series) -> None:
    """Measure a misspecified model and small losses, and draw them beside the adversary."""
    labels = ["greedy", "FastCB", "Exp4", "Explore-First", "ILTCB"]
    wrong = scale.compare(labels, problems.misspecified)
    quarter = np.searchsorted(wrong.rounds, scale.rounds // 4)
    ends = {label: wrong.regrets[label].mean(axis=0)[[quarter, -1]] for label in labels}
    print_table(
        [f"misspecified: regret at {t:,}" for t in wrong.rounds[[quarter, -1]]],
        {label: [f"{value:,.0f}" for value in values] for label, values in ends.items()},
    )

    losses, rivals = [0.001, 0.004, 0.016, 0.064, 0.256], ["Exp4", "MYGA", "MYGA (told L*)"]
    results = vary(scale, "loss", losses, problems.small_loss, rivals, [*GAPS, 0.007])
    small = worst([loss * scale.rounds for loss in losses], results, regret)
    print_table(
        [*(f"L* = {total:,.0f}" for total in small.x), "power of L*"],
        {
            label: [*(f"{r:,.0f}" for r in small.mean(label)), f"{small.exponent(label):z.2f}"]
            for label in rivals
        },
    )

    figure, axes = panels(3)
    axes[0].set_prop_cycle(color=[COLORS[label] for label in labels])
    fastcb.plot.regret(wrong, axes[0]).set(title="misspecified model")
    horizons = np.array(adversary.x)
    shares = {label: values / horizons[:, None] for label, values in adversary.values.items()}
    Series(horizons, shares).draw(
        axes[1], title="adversary", xlabel="rounds T", ylabel="regret / T", yscale="linear"
    )
    small.draw(axes[2], title="small loss", xlabel="best loss L*", ylabel="regret at the worst gap")
    save(figure, folder / "cases.png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default="build/study", help="for figures")
    parser.add_argument("--quick", action="store_true", help="a rough run of a few seconds")
    arguments = parser.parse_args()
    scale = Scale(seeds=2, rounds=512) if arguments.quick else Scale(seeds=24, rounds=16_384)
    arguments.folder.mkdir(parents=True, exist_ok=True)
    found = the_table(scale, arguments.folder)
    special_cases(scale, arguments.folder, found["adversary"])


if __name__ == "__main__":
    main()
