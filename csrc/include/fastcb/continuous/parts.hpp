// What the parts of a continuous learner share. Actions and rewards are both moved to [0, 1].
#pragma once

#include <algorithm>

#include "fastcb/models/predictor.hpp"

namespace fastcb::continuous {

// One round.
struct Trial {
  double action, reward;
  double density;  // with which the action was drawn; 0 if that is not known
  double weight = 1;
};

struct Window {
  double start, end;
  double width() const { return end - start; }
};

// What the climber knows of one context.
struct Outlook {
  double center;
  double baseline;  // the predicted reward of the window around it
  double leverage;  // the share of a step that the centre follows: about features over rounds
  double radius;    // of the window

  Window window() const { return {std::max(center - radius, 0.0), std::min(center + radius, 1.0)}; }
};

// NaN, which only a forged model gives, becomes 0.
inline double within_unit(double value) { return std::min(std::max(0.0, value), 1.0); }

// That of a model with one action.
[[gnu::always_inline]] inline double prediction(Predictor& model, const Row& x) {
  return within_unit(model.link() == Link::kIdentity ? model.scores(x)[0]
                                                     : model.predict(x).rewards[0]);
}

}  // namespace fastcb::continuous
