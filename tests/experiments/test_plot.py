"""The regret plot, read back from matplotlib's own objects."""

import io
import subprocess
import sys

import matplotlib
import pytest
from matplotlib.figure import Figure
from tasks import matching

import fastcb


def comparison(labels, seeds=4):
    return fastcb.compare(dict.fromkeys(labels, fastcb.FastCB(3, 3)), *matching(80), seeds=seeds)


def test_draws_the_mean_within_the_tables_interval():
    result, (ax, other) = comparison(["a", "b"]), Figure().subplots(2)
    assert fastcb.plot.regret(result, ax) is ax
    assert not other.lines
    for row, line, band in zip(result, ax.lines, ax.collections, strict=True):
        assert line.get_xdata().tolist() == result.rounds.tolist()
        assert line.get_ydata() == pytest.approx(result.regrets[row.learner].mean(axis=0))
        ends = [y for x, y in band.get_paths()[0].vertices if x == 80]
        assert (min(ends), max(ends)) == pytest.approx((row.regret_low, row.regret_high))


@pytest.mark.parametrize("seeds", [1, 2])
def test_labels_are_drawn_as_they_are(seeds):
    labels = ["_hidden", "$5 or $6", r"$\nonsense$", r"a\$b", "", 7]
    ax = fastcb.plot.regret(comparison(labels, seeds), Figure().subplots())
    assert len(ax.legend().get_texts()) == len(labels)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(picture := io.StringIO(), format="svg")
    for label in labels:
        assert f">{label}</text>" in picture.getvalue().replace("\N{ZERO WIDTH SPACE}", "")


def test_bad_arguments_are_named():
    with pytest.raises(TypeError, match="comparison is"):
        fastcb.plot.regret([1, 2])
    with pytest.raises(TypeError, match="ax is"):
        fastcb.plot.regret(comparison(["a"]), Figure())


def test_says_how_to_get_matplotlib(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.axes", None)
    with pytest.raises(ImportError, match="pip install matplotlib"):
        fastcb.plot.regret(comparison(["a"]))


def test_importing_loads_neither_matplotlib_nor_joblib():
    script = "import sys, fastcb.plot; assert not {'matplotlib', 'joblib'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
