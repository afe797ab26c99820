// A model's prediction for the usual context.
//
// Predictions differ because the contexts do, which a long mean averages out, and because the model
// learns, which a long mean lags behind. Only the latter carries over from one round to the next,
// so the mean moves faster the more its successive errors agree.
#pragma once

#include <algorithm>
#include <cmath>

#include "fastcb/continuous/parts.hpp"

namespace fastcb::continuous {

class Usual {
 public:
  double mean() const { return mean_; }

  // The deviation among contexts.
  double scatter() const { return std::sqrt(std::max(square_ - product_, 0.0)); }

  void add(double value, double rate) {
    const double error = value - mean_;
    square_ += rate * (error * error + kFaint - square_);
    product_ += rate * (error * last_ + kFaint - product_);
    last_ = error;
    const double agreement = product_ > kChance * square_ ? within_unit(product_ / square_) : 0;
    mean_ += std::max(rate, agreement * agreement) * error;
  }

  void move_to(double value) { mean_ = value; }

  void serialize(Archive& archive) {
    archive.value("mean", mean_, -1, 2);
    archive.value("last", last_, -3, 3);
    archive.value("square", square_, 0, 10);
    archive.value("product", product_, -10, 10);
  }

 private:
  static constexpr double kChance = 0.1;   // less agreement than this means nothing
  static constexpr double kFaint = 1e-30;  // keeps clear of the denormals

  double mean_ = 0.5, last_ = 0;     // the latter is the latest error
  double square_ = 0, product_ = 0;  // means: of an error's square, and of it times the one before
};

}  // namespace fastcb::continuous
