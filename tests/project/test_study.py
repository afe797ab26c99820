"""The study's script runs, and its main claims hold at a small size."""

import runpy
import sys
from functools import partial
from pathlib import Path

import fastcb

SCRIPT = str(Path(__file__).parents[2] / "examples" / "study.py")
STUDY = runpy.run_path(SCRIPT)


def regrets(labels, generate, **sizes):
    learners = {label: (STUDY["LEARNERS"] | STUDY["OTHERS"])[label] for label in labels}
    return [row.regret for row in fastcb.compare(learners, partial(generate, **sizes), seeds=4)]


def test_the_quick_mode_prints_the_tables_and_draws_the_figures(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [SCRIPT, "--quick", str(tmp_path)])
    STUDY["main"]()
    printed = capsys.readouterr().out
    assert [label for label in STUDY["COLORS"] if f"| {label} |" not in printed] == []
    assert "nan" not in printed
    assert sorted(path.stem for path in tmp_path.glob("*.png")) == ["cases", "cost", "regret"]


def test_only_the_baselines_pay_much_for_more_policies():
    labels = ["Exp4", "ILTCB", "A/B test", "policy bandit"]
    few, many = (regrets(labels, fastcb.problems.stochastic, n_policies=n) for n in [8, 512])
    growth = [after / before for before, after in zip(few, many, strict=True)]
    assert max(growth[:2]) < (512 / 8) ** (1 / 3) < min(growth[2:])


def test_greedy_prediction_has_linear_regret_when_misspecified():
    short, long = (
        regrets(["greedy", "Exp4"], fastcb.problems.misspecified, rounds=n) for n in [4000, 16_000]
    )
    assert long[0] / short[0] > 3 > 2.5 > long[1] / short[1]


def test_an_adversary_defeats_only_the_stochastic_learners():
    labels = ["Explore-First", "Epoch-Greedy", "Exp4", "Ctx-FTPL"]
    found = regrets(labels, fastcb.problems.adversarial, **STUDY["SIZES"])
    assert min(found[:2]) > 2000 > max(found[2:])


def test_mygas_regret_follows_the_best_loss():
    small, large = (
        regrets(["MYGA", "Exp4"], fastcb.problems.small_loss, loss=loss, n_policies=64)
        for loss in [0.001, 0.25]
    )
    assert large[0] / small[0] > 5 > 2 > large[1] / small[1]
