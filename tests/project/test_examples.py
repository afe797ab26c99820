"""Each interface's example builds against the installed package, runs, and beats its baseline."""

import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

import fastcb

CMAKE = shutil.which("cmake", path=sysconfig.get_path("scripts")) or "cmake"
INCLUDE = fastcb.get_include()
STRICT_C = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]
COMMANDS = {
    "numba": [[sys.executable, "market.py"]],
    "cython": [[sys.executable, "setup.py", "build_ext", "--inplace"], [sys.executable, "run.py"]],
    "c": [
        ["cc", *STRICT_C, "-shared", "-fPIC", f"-I{INCLUDE}", "link.c", "-o", "link.so"],
        [sys.executable, "run.py"],
    ],
    "cpp": [
        [CMAKE, "-B", "build", "-DCMAKE_BUILD_TYPE=Release", f"-DCMAKE_PREFIX_PATH={INCLUDE}"],
        [CMAKE, "--build", "build"],
        ["build/prefetch"],
    ],
}


@pytest.mark.parametrize("interface", COMMANDS)
def test_example(interface, tmp_path):
    source = Path(__file__).parents[2] / "examples" / interface
    folder = shutil.copytree(source, tmp_path / interface, ignore=shutil.ignore_patterns("build"))
    for command in COMMANDS[interface]:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
    *learned, baseline = [float(line.split()[-1]) for line in done.stdout.splitlines()]
    assert min(learned) > 1.1 * baseline > 0
