"""Every Python example in the README and the manual runs, a page at a time."""

import re
import runpy
from inspect import ismodule
from pathlib import Path

import pytest

import fastcb

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    script = tmp_path / "example.py"
    script.write_text(
        "\n".join(re.findall(r"^```python\n(.*?)^```", page.read_text(), re.S | re.M))
    )
    runpy.run_path(str(script))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.S | re.M)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\(docs/([\w-]+\.md)\)", (ROOT / "README.md").read_text()))
    assert listed == {page.name for page in PAGES} - {"README.md", "index.md"}


def test_the_api_reference_lists_every_public_name():
    public = set()
    for name in fastcb.__all__:
        found = getattr(fastcb, name)
        public |= {f"{name}.{each}" for each in found.__all__} if ismodule(found) else {name}
    assert set(re.findall(r"^   ([\w.]+)$", (ROOT / "docs/api.rst").read_text(), re.M)) == public
