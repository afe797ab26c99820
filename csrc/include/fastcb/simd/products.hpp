// The kernels for products of small matrices.
#pragma once

#include "fastcb/simd/isa.hpp"

namespace fastcb {

// A matrix by its strides, so that its transpose is one too.
struct Factors {
  const float* values;
  std::size_t per_result, per_row;
};

}  // namespace fastcb

#define FASTCB_KERNEL_FILE "fastcb/simd/products.inl"
#include "fastcb/simd/each_isa.inl"
