"""The compiled core as a whole: its instruction set, headers and BLAS."""

import functools
import importlib
import os

try:
    _core = importlib.import_module("fastcb._core")
except ModuleNotFoundError as error:
    raise ImportError(
        f"fastcb's compiled core is missing from {os.path.dirname(__file__)}. That folder is "
        "probably a source checkout hiding the installed package: run Python from another "
        "folder, or build in place with `pip install -e .`"
    ) from error

if os.environ.get("FASTCB_ISA"):
    _core.force_isa(os.environ["FASTCB_ISA"])


def instruction_set() -> str:
    """Return the vector instructions in use: "avx512", "avx2" or "baseline".

    It is the best that the machine has, unless the environment variable ``FASTCB_ISA`` named
    another when fastcb was imported.
    """
    return str(_core.active_isa())


def get_include() -> str:
    """Return the folder of the C and C++ headers, which is also a prefix for CMake's find_package.

    Examples
    --------
    >>> import os, fastcb
    >>> os.path.exists(os.path.join(fastcb.get_include(), "fastcb", "c_api.h"))
    True
    """
    return os.path.join(os.path.dirname(__file__), "include")


@functools.cache
def load_blas() -> None:
    """Point the core at SciPy's BLAS and LAPACK; on first need, as SciPy is slow to import."""
    blas = importlib.import_module("scipy.linalg.cython_blas")
    lapack = importlib.import_module("scipy.linalg.cython_lapack")
    _core.fill_blas(blas.__pyx_capi__ | lapack.__pyx_capi__)
