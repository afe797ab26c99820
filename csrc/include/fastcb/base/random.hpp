// A learner's random stream: Doty-Humphrey's small fast chaotic generator, SFC64.
#pragma once

#include <cstdint>

#include "fastcb/base/archive.hpp"

namespace fastcb {

class Random {
 public:
  explicit Random(std::uint64_t seed) : state_{seed, seed, seed, 1} {
    // Neighbouring seeds need some steps to lose their likeness.
    for (int i = 0; i < 20; ++i) bits();
  }

  std::uint64_t bits() {
    auto& [a, b, c, counter] = state_;
    const std::uint64_t result = a + b + counter++;
    a = b ^ (b >> 11);
    b = c + (c << 3);
    c = ((c << 24) | (c >> 40)) + result;
    return result;
  }

  // In [0, 1).
  double uniform() { return static_cast<std::int64_t>(bits() >> 11) * 0x1p-53; }

  // In 0..size-1.
  int below(int size) { return static_cast<int>(uniform() * size); }

  // An index drawn from the distribution `p`.
  int draw(const double* p, int size) { return locate(uniform(), p, size); }

  // The index at which the running sum of `p` passes `left`. It is never one of probability 0, even
  // when rounding leaves the total short.
  static int locate(double left, const double* p, int size) {
    for (int i = 0; i < size; ++i) {
      if ((left -= p[i]) < 0) return i;
    }
    int last = size - 1;
    while (last > 0 && !(p[last] > 0)) --last;
    return last;
  }

  void serialize(Archive& archive) { archive.array("state", state_, 4); }

 private:
  std::uint64_t state_[4];
};

}  // namespace fastcb
