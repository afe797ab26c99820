// Follows a column that keeps running ahead of its mean, so that its spread around the trend still
// counts. The trend itself would pose as the intercept, and spoil predictions for earlier rows.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "fastcb/base/archive.hpp"

namespace fastcb {

class Trend {
 public:
  Trend() = default;
  // `lead` is positive if the column rises.
  Trend(double level, double variance, double lead)
      : level_(level), variance_(variance), side_(std::copysign(1.0, lead)) {}

  double level() const { return level_; }
  double scale() const { return 1 / std::sqrt(variance_ + kLeastVariance); }

  // A timestamp, a counter or a sorted column is always on one side of its recent level.
  bool has_spread() const { return std::fabs(side_) < kOneSided; }

  // A value far from the recent level is from another time, and says nothing.
  float standardized(double value) const {
    if (!has_spread()) return 0;
    const double z = (value - level_) * scale();
    return std::fabs(z) <= kReach ? z : 0;
  }

  void learn(double value) {
    double deviation = value - level_;
    const double reach = kReach * kReach * (variance_ + kLeastVariance);
    if (deviation * deviation > reach) deviation = std::copysign(std::sqrt(reach), deviation);
    level_ += deviation / 32;
    variance_ += (deviation * deviation + kLeastVariance - variance_) / 128;
    side_ += (std::copysign(1.0, deviation) - side_) / 256;
  }

  static void serialize_all(Archive& archive, std::vector<Trend>& trends) {
    std::vector<double> values(trends.size());
    for (const auto& [name, field] :
         {std::pair{"trend_level", &Trend::level_}, std::pair{"trend_variance", &Trend::variance_},
          std::pair{"trend_side", &Trend::side_}}) {
      for (std::size_t j = 0; j < trends.size(); ++j) values[j] = trends[j].*field;
      archive.array(name, values.data(), values.size());
      for (std::size_t j = 0; j < trends.size(); ++j) trends[j].*field = values[j];
    }
    for (const Trend& trend : trends) {
      archive.require(trend.variance_ >= 0, "trend_variance", "is negative");
    }
  }

 private:
  static constexpr double kReach = 5, kOneSided = 0.6, kLeastVariance = 1e-200;

  double level_ = 0, variance_ = 0;
  double side_ = 1;  // the recent mean of the deviations' signs
};

}  // namespace fastcb
