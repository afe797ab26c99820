// A window must earn its rounds, context by context.
//
// The climber sees nothing beyond its window. Where that is flat, as above a price that nobody
// pays, it would stay for ever. So a model predicts what random play outside the window pays at
// each context, and such play gets a share of the rounds by inverse-gap weighting (Foster and
// Rakhlin, 2020): few where the window pays far more, and half where it pays no more. There, the
// actions that pay best draw the centre toward them.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "fastcb/continuous/climber.hpp"

namespace fastcb::continuous {

class Doubt {
 public:
  // The model has one action.
  explicit Doubt(std::shared_ptr<Model> outside) : outside_(std::move(outside)) {}

  // How much more this context's window pays than random play outside it.
  [[gnu::always_inline]] double gap(const Row& x, const Outlook& here) {
    return std::max(here.baseline - outside(x, here), 0.0);
  }

  // The share of this context's rounds to spread over the whole interval.
  [[gnu::always_inline]] double share(const Outlook& here, double gap) const {
    const double stake = kStake * std::sqrt(noise_ * here.leverage) + kFaint;
    return kMostShare * stake / (stake + kMostShare * gap);
  }

  // The action lies outside the window, and was not aimed at.
  [[gnu::noinline]] void learn(const Row& x, const Outlook& here, const Trial& trial,
                               Climber& climber) {
    const double share = this->share(here, gap(x, here)), expected = outside(x, here);
    const double error = trial.reward - expected;
    rounds_ = std::min(rounds_ + 1, kLongestMemory);
    noise_ += 4 / (rounds_ + 3) * (error * error + kFaint * kFaint - noise_);
    outside_.learn(x, 0, trial.reward, trial.weight);

    // Only a reward beyond both predictions says where to go. Squared, it leads to a peak and not
    // to the valley between two.
    const auto [low, high] = std::minmax(expected, here.baseline);
    const double beyond = trial.reward - std::clamp(trial.reward, low, high);
    const double surprise = std::clamp(beyond / std::sqrt(noise_), -kMostSurprise, kMostSurprise);
    const double pull = std::min(kPull * surprise * std::fabs(surprise) / std::sqrt(here.leverage),
                                 1 / here.leverage);
    // Another's log may hold more such rounds than this learner would have played.
    const double doubt = share / kMostShare, kept = share / std::max(trial.density, share);
    if (const double heed = doubt * doubt * kept; heed > kLeastHeed) {
      climber.aim(x, here.center + pull * (trial.action - here.center), heed * trial.weight);
    }
  }

  void serialize(Archive& archive) {
    archive.part("outside", outside_);
    archive.value("rounds", rounds_, 0, kLongestMemory);
    archive.value("noise", noise_, 0, 2);
  }

 private:
  // Doubt may cost a round this many errors of a prediction at its context.
  static constexpr double kStake = 0.04, kMostShare = 0.5;
  static constexpr double kPull = 0.3, kMostSurprise = 3, kLeastHeed = 1e-3;
  static constexpr double kLongestMemory = 400, kFaint = 1e-15;

  [[gnu::always_inline]] double outside(const Row& x, const Outlook& here) {
    return rounds_ ? prediction(outside_, x) : here.baseline;
  }

  Predictor outside_;
  double rounds_ = 0, noise_ = 0;  // of those outside the window
};

}  // namespace fastcb::continuous
