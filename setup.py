"""Builds the compiled modules; everything else is in pyproject.toml."""

import os
import shlex
from glob import glob
from pathlib import Path

import numpy
from Cython.Build import cythonize
from pybind11.setup_helpers import Pybind11Extension
from setuptools import Extension, setup

# No flag names an instruction set: kernels pick one at run time.
FLAGS = ["-g0", "-fno-math-errno", "-fno-trapping-math"]
FLAGS += shlex.split(os.environ.get("FASTCB_BUILD_FLAGS", ""))  # unlike CFLAGS, these come last
BINDINGS = Path("csrc/bindings")


def joined_bindings() -> str:
    """Write one source that includes all the bindings, so that pybind11 is compiled only once."""
    lines = [f'#include "{header.name}"' for header in sorted(BINDINGS.glob("*.hpp"))]
    for source in sorted(BINDINGS.glob("*.cpp")):
        # A namespace for each file keeps their private names apart.
        namespace = f"#define bindings bindings::{source.stem}_file"
        lines += [namespace, f'#include "{source.name}"', "#undef bindings"]
    joined, text = Path("build/bindings.cpp"), "\n".join(lines) + "\n"
    if not joined.exists() or joined.read_text() != text:
        joined.parent.mkdir(exist_ok=True)
        joined.write_text(text)
    return str(joined)


core = Pybind11Extension(
    "fastcb._core",
    [joined_bindings()],
    include_dirs=["csrc/include", str(BINDINGS)],
    depends=glob("csrc/**/*.*", recursive=True),
    cxx_std=17,
    extra_compile_args=["-O3", *FLAGS, "-Wall", "-Wextra", "-Wno-psabi"],
)
cython_modules = [
    Extension(
        module,
        [module.replace(".", "/") + ".pyx"],
        include_dirs=["csrc/include", numpy.get_include()],
        depends=["csrc/include/fastcb/c_api.h"],
        define_macros=[("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION")],
        extra_compile_args=["-O2", *FLAGS],
    )
    for module in (
        "fastcb._steps",
        *(f"fastcb._input.{m}" for m in ("encoder", "offers", "spellings")),
    )
]

setup(ext_modules=[core, *cythonize(cython_modules, build_dir="build")])
