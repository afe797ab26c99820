// How a host points the core at its BLAS and LAPACK.
#pragma once

#include <stdexcept>
#include <string>

#include "fastcb/base/blas.hpp"

namespace fastcb {

// `find(name)` returns the address of the Fortran routine of that name, such as "dgemm", which must
// take 32-bit integers. Call it before building any learner that needs them.
template <class Find>
void fill_blas(Find find) {
  const auto point = [&](auto*& entry, const char* name) {
    void* address = find(name);
    if (!address) throw std::runtime_error(std::string(name) + " was not found; link a LAPACK");
    entry = reinterpret_cast<decltype(+entry)>(address);
  };
  point(blas.dgemm, "dgemm");
  point(blas.dsyrk, "dsyrk");
  point(blas.dpotrf, "dpotrf");
  point(blas.dpotrs, "dpotrs");
}

}  // namespace fastcb
