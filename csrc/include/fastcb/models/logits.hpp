// How the outputs of a network or of trees become each action's logit, in two *views*.
//
// - In the independent view an action has an output of its own, and one that all actions share.
// - In the exclusive view just one action pays, and a softmax says which. Where that is so, each
//   round teaches about every action. The Blend finds out whether it is.
#pragma once

#include <algorithm>
#include <cmath>

#include "fastcb/models/replay.hpp"
#include "fastcb/models/round.hpp"

#define FASTCB_KERNEL_FILE "fastcb/models/logits.inl"
#include "fastcb/simd/each_isa.inl"

namespace fastcb {

// Outputs are padded: each head's exclusive one, the shared one, and each head's independent one.
// An action is a head, and all candidates are one.
class Logits {
 public:
  enum View { kIndependent, kExclusive, kViews };

  static std::size_t outputs(std::size_t heads) { return 2 * heads + 1; }

  // Where the outputs go when there are more heads.
  static Insertion widened(std::size_t heads, std::size_t more) {
    Insertion insertion{{}, outputs(more)};
    for (std::size_t i = 0; i < outputs(heads); ++i) {
      insertion.places.push_back(i < heads ? i : i + more - heads);
    }
    return insertion;
  }

  std::size_t heads;
  float level, unit;  // an independent logit is level + unit * outputs
  float error_unit;   // the size of an error in the reward that is as bad as a lost coin's
  float exclusive;    // that view's share in what is learned

  void write_independent(const float* outputs, float offset, float* logits) const {
    for (std::size_t a = 0; a < heads; ++a) logits[a] = independent(outputs, a) + offset;
  }

  // For two heads or more. `logits` is padded.
  void write_exclusive(const float* outputs, float* logits) const {
    const double total = FASTCB_KERNEL(relative_exponentials(outputs, heads, logits));
    for (std::size_t a = 0; a < heads; ++a)
      logits[a] = std::log(float(logits[a] / (total - logits[a])));
  }

  // Writes how the round's log-likelihood rises with each output, times `weight`, to a padded row.
  // Returns the size of the error.
  float write_gradient(const float* outputs, const Replay::Round& round, float weight,
                       float* gradient) const {
    const std::size_t a = round.action;
    float error = 0;
    std::fill_n(gradient, this->outputs(heads), 0.0f);
    if (exclusive > 0) {
      const double total = FASTCB_KERNEL(relative_exponentials(outputs, heads, gradient));
      error = exclusive * (round.reward - gradient[a] / total);
      // A failure speaks for every rival, or one that the softmax had ruled out would stay so.
      const float even = error < 0 ? kEvenShare : 0, pull = weight * error;
      const float each = -pull * (1 - even) / (total - gradient[a]),
                  all = -pull * even / (heads - 1);
      for (std::size_t b = 0; b < heads; ++b) gradient[b] = each * gradient[b] + all;
      gradient[a] = pull;
    }
    const float predicted = through_link(independent(outputs, a) + round.offset, Link::kLogistic);
    const float own =
        (1 - exclusive) * std::clamp((round.reward - predicted) / error_unit, -2.0f, 2.0f);
    gradient[heads + 1 + a] = weight * own;
    gradient[heads] = kShared * weight * own;
    return std::fabs(error) + std::fabs(own);
  }

 private:
  static constexpr float kShared = 0.3f;     // what the shared output counts for
  static constexpr float kEvenShare = 0.4f;  // of a failure

  float independent(const float* outputs, std::size_t a) const {
    return level + unit * (outputs[heads + 1 + a] + kShared * outputs[heads]);
  }
};

}  // namespace fastcb
