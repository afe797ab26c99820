"""Builds the two compiled modules; everything else is in pyproject.toml."""

import os
import shlex
from glob import glob

import numpy
from Cython.Build import cythonize
from pybind11.setup_helpers import ParallelCompile, Pybind11Extension
from setuptools import Extension, setup

ParallelCompile("FASTCB_BUILD_JOBS").install()

# All files get the same flags, and none names an instruction set: kernels pick one at run time.
FLAGS = ["-O3", "-g0", "-fno-math-errno", "-fno-trapping-math"]
FLAGS += shlex.split(os.environ.get("FASTCB_BUILD_FLAGS", ""))  # unlike CFLAGS, these come last
HEADERS = glob("csrc/**/*.h*", recursive=True) + glob("csrc/**/*.inl", recursive=True)

core = Pybind11Extension(
    "fastcb._core",
    sorted(glob("csrc/bindings/*.cpp")),
    include_dirs=["csrc/include"],
    depends=HEADERS,
    cxx_std=17,
    extra_compile_args=[*FLAGS, "-Wall", "-Wextra", "-Wno-psabi"],
)
steps = Extension(
    "fastcb._steps",
    ["fastcb/_steps.pyx"],
    include_dirs=["csrc/include", numpy.get_include()],
    depends=["csrc/include/fastcb/c_api.h"],
    define_macros=[("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION")],
    extra_compile_args=FLAGS,
)

setup(ext_modules=[core, *cythonize([steps], build_dir="build")])
