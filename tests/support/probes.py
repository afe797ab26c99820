"""Calls a part of the core that no learner exposes, by compiling a few lines against its header."""

import ctypes
import functools
import hashlib

import numpy as np
from compiled import BUILT, CPP, build

import fastcb

SOURCE = """
#include <fastcb/simd/isa.hpp>
#include <vector>
{includes}

using namespace fastcb;

extern "C" [[gnu::visibility("default")]] void probe(
    const char* isa, const double* in, std::size_t size, void (*put)(double)) {{
  force_isa(isa);
  {body}
}}
"""
PUT = ctypes.CFUNCTYPE(None, ctypes.c_double)


def probe(headers, body):
    """Return a function from numbers to an array of numbers, which is compiled on its first call.

    The C++ `body` reads the numbers as `in[0]` to `in[size - 1]`, and answers by calling `put`.
    """

    @functools.cache
    def library():
        includes = "\n".join(f"#include <fastcb/{header}>" for header in headers.split())
        text = SOURCE.format(includes=includes, body=body)
        source = BUILT / f"probe_{hashlib.sha256(text.encode()).hexdigest()[:16]}.cpp"
        source.write_text(text)
        return ctypes.CDLL(build([*CPP, "-O1", "-shared", "-fPIC", "-fvisibility=hidden"], source))

    def call(*numbers):
        values, answers = np.hstack(numbers, dtype=float), []
        isa, size = fastcb.instruction_set().encode(), ctypes.c_size_t(len(values))
        library().probe(isa, ctypes.c_void_p(values.ctypes.data), size, PUT(answers.append))
        return np.array(answers)

    return call
