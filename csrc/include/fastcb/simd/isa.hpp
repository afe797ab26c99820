// Picks an instruction set at run time. A family of kernels is one .inl file, compiled for each
// set by each_isa.inl and called through FASTCB_KERNEL.
#pragma once

// Whatever kernels use of the standard library comes before any target region, or its inline
// functions could be emitted with instructions that the machine lacks.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <limits>
#include <string>
#include <type_traits>
#include <utility>

#include "fastcb/base/errors.hpp"
#include "fastcb/base/limits.hpp"
#include "fastcb/base/memory.hpp"

namespace fastcb {

enum Isa { kBaseline, kAvx2, kAvx512 };
inline constexpr const char* kIsaNames[] = {"baseline", "avx2", "avx512"};

inline Isa best_isa() {
#if defined(__x86_64__)
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return kBaseline;
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
  return avx512 ? kAvx512 : kAvx2;
#else
  return kBaseline;
#endif
}

inline Isa active_isa = best_isa();

// Code that is compiled for one set tells the compiler what this returns, and is then spared the
// choice among kernels. Of the variable, the compiler would forget that at the next store.
[[gnu::const, gnu::noinline]] inline Isa assumed_isa() { return active_isa; }

[[gnu::always_inline]] inline Isa current_isa() {
  const Isa assumed = assumed_isa();
  return __builtin_constant_p(assumed) ? assumed : active_isa;
}

// Hides where an integer or a pointer came from. GCC would turn arithmetic on a comparison back
// into branches, and a few pointers, each read at several offsets, into more than it has registers
// for.
template <class T>
[[gnu::always_inline]] inline T opaque(T value) {
  asm("" : "+r"(value));
  return value;
}

// Applies to the whole process; call it while no learner is running.
inline void force_isa(const std::string& name) {
  std::string offered;
  for (int isa = kBaseline; isa <= best_isa(); ++isa) {
    if (name == kIsaNames[isa]) {
      active_isa = static_cast<Isa>(isa);
      return;
    }
    offered += std::string(" ") + kIsaNames[isa];
  }
  refuse("FASTCB_ISA is '", name, "'; unset it, or name a set that this machine runs:", offered);
}

}  // namespace fastcb

#if defined(__x86_64__)
#define FASTCB_KERNEL(...)                                                      \
  (::fastcb::current_isa() == ::fastcb::kAvx512 ? ::fastcb::avx512::__VA_ARGS__ \
   : ::fastcb::current_isa() == ::fastcb::kAvx2 ? ::fastcb::avx2::__VA_ARGS__   \
                                                : ::fastcb::baseline::__VA_ARGS__)
#else
#define FASTCB_KERNEL(...) (::fastcb::baseline::__VA_ARGS__)
#endif

#define FASTCB_PRAGMA(...) _Pragma(#__VA_ARGS__)
#if defined(__clang__)
#define FASTCB_BEGIN_TARGET(features) \
  FASTCB_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define FASTCB_END_TARGET FASTCB_PRAGMA(clang attribute pop)
#else
#define FASTCB_BEGIN_TARGET(features) \
  FASTCB_PRAGMA(GCC push_options) FASTCB_PRAGMA(GCC target(features))
#define FASTCB_END_TARGET FASTCB_PRAGMA(GCC pop_options)
#endif

#define FASTCB_KERNEL_FILE "fastcb/simd/simd.inl"
#include "fastcb/simd/each_isa.inl"
