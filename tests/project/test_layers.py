"""Includes and imports run in one direction: a part uses only the parts before it."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
CORE, PACKAGE = ROOT / "csrc/include/fastcb", ROOT / "fastcb"
CORE_ORDER = """c_api base simd input features models policies runtime learners pages
    continuous active"""
PACKAGE_ORDER = """c_api _core _native _progress _tables _arguments _input _steps models policies
    problems _migrations _state _merging _persistence _interop _learners baselines active
    _evaluation _experiments plot __init__"""
BENCHMARK_ORDER = "__init__ workloads peers quality asv"


def part_of(path, root):
    return path.relative_to(root).parts[0].split(".")[0]


def imported(path):
    """The dotted names that a file imports when it runs, at once or inside a function."""
    if path.suffix != ".py":
        return re.findall(r"^\s*from (\w+\.[\w.]+) c?import", path.read_text(), re.M)
    names, nodes = [], [ast.parse(path.read_text())]
    while nodes:
        node = nodes.pop()
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [f"{node.module}.{alias.name}" for alias in node.names if not node.level]
        elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
            nodes += ast.iter_child_nodes(node)
    return names


def backwards(uses, order):
    """Those of the (file, its part, the part it uses) that go against the order."""
    rank = {part: place for place, part in enumerate(order.split())}
    assert uses
    assert {part for _, *parts in uses for part in parts} <= rank.keys(), "give each part a place"
    return [f"{path} uses {used}" for path, part, used in uses if rank[used] > rank[part]]


def test_includes():
    uses = [
        (path, part_of(path, CORE), used)
        for path in CORE.rglob("*.*")
        for used in re.findall(r'^#(?:include|define \w+) "fastcb/(\w+)', path.read_text(), re.M)
    ]
    assert backwards(uses, CORE_ORDER) == []


@pytest.mark.parametrize(
    ("root", "order"), [(PACKAGE, PACKAGE_ORDER), (ROOT / "benchmarks", BENCHMARK_ORDER)]
)
def test_imports(root, order):
    if not root.exists():
        pytest.skip("the sources are not at hand")
    uses = [
        (path, part_of(path, root), [*name.split("."), "__init__"][1])
        for pattern in ("*.py", "*.pyx", "*.pxi")
        for path in root.rglob(pattern)
        for name in imported(path)
        if name.split(".")[0] == root.name
    ]
    assert backwards(uses, order) == []


def test_tests_and_benchmarks_do_not_import_each_other():
    support = {"tests", *(path.stem for path in (ROOT / "tests/support").iterdir())}
    for folder, others in [("benchmarks", support), ("tests", {"benchmarks"})]:
        for path in (ROOT / folder).rglob("*.py"):
            assert not others & {name.split(".")[0] for name in imported(path)}, path
