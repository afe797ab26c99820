// The chance of each of several independent normal variables to be the largest.
//
// The integral of pdf(a) * prod cdf(b) runs upward from the value that the largest is sure to pass.
// From there on variables only drop out, the narrow ones first, so each stretch of the quadrature
// is as wide as the narrowest one left allows. Deviations may differ by any factor, or be 0.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "fastcb/simd/isa.hpp"

namespace fastcb {

struct Contender {
  int index;
  double mean, deviation;
  double sharpness = 0;  // 1 / deviation
  double mass = 0;
};

// Gauss-Legendre on [0, 1].
inline constexpr std::size_t kNodes = 16;
inline constexpr float kNodePositions[kNodes] = {
    0.0052995325f, 0.0277124885f, 0.0671843988f, 0.122297796f, 0.191061878f, 0.270991611f,
    0.359198225f,  0.452493745f,  0.547506255f,  0.640801775f, 0.729008389f, 0.808938122f,
    0.877702204f,  0.932815601f,  0.972287512f,  0.994700467f};
inline constexpr float kNodeWeights[kNodes] = {
    0.0135762297f, 0.031126762f,  0.0475792558f, 0.0623144856f, 0.0747979944f, 0.0845782597f,
    0.0913017075f, 0.0947253052f, 0.0947253052f, 0.0913017075f, 0.0845782597f, 0.0747979944f,
    0.0623144856f, 0.0475792558f, 0.031126762f,  0.0135762297f};

}  // namespace fastcb

#define FASTCB_KERNEL_FILE "fastcb/learners/largest_normal.inl"
#include "fastcb/simd/each_isa.inl"

namespace fastcb {

class LargestNormal {
 public:
  explicit LargestNormal(std::size_t capacity) { reserve(capacity); }

  void reserve(std::size_t capacity) {
    hazards_.resize(std::max(hazards_.size(), capacity * kNodes));
    contenders_.reserve(capacity);
  }

  void add(int index, double mean, double deviation) {
    contenders_.push_back({index, mean, deviation});
  }

  // Writes p[index] for the variables added since the last call, to about 1e-5 and summing to 1.
  void write_chances(double* p) {
    start_at_zero();
    // The largest of many is narrower than any of them.
    const double deviations_per_stretch = 7 / (1 + std::log(contenders_.size()) / 2);
    const auto first = contenders_.begin();
    auto last = contenders_.end();
    for (double start = 0;;) {
      last = std::partition(first, last, [&](const Contender& contender) {
        return contender.mean + kReach * contender.deviation > start;
      });
      if (first == last) break;
      double narrowest = HUGE_VAL;
      for (auto it = first; it != last; ++it) narrowest = std::min(narrowest, it->deviation);
      const double width = deviations_per_stretch * narrowest;
      FASTCB_KERNEL(integrate_stretch(&*first, last - first, start, width, hazards_.data()));
      start += width;
    }
    double total = 0;
    for (const Contender& contender : contenders_) total += contender.mass;
    for (const Contender& contender : contenders_) {
      p[contender.index] = total > 0 ? contender.mass / total : 1.0 / contenders_.size();
    }
    contenders_.clear();
  }

 private:
  static constexpr double kReach = 5;  // in deviations; 3e-7 of a normal lies beyond

  // Shifts the means so that the integral starts at 0. A deviation too small for float64 to show
  // beside its mean is widened, equally for equal means, so that ties stay even.
  void start_at_zero() {
    double top = -HUGE_VAL, start = -HUGE_VAL;
    for (const Contender& contender : contenders_) top = std::max(top, contender.mean);
    for (Contender& contender : contenders_) {
      contender.mean -= top;
      contender.deviation = std::max(contender.deviation, 1e-60 - 1e-9 * contender.mean);
      contender.sharpness = 1 / contender.deviation;
      start = std::max(start, contender.mean - kReach * contender.deviation);
    }
    for (Contender& contender : contenders_) contender.mean -= start;
  }

  std::vector<Contender> contenders_;
  Buffer<float> hazards_;
};

}  // namespace fastcb
