// Climbs the reward from where it stands. It plays evenly within a window around a centre, which a
// model predicts from the context.
//
// Within the window, the reward is thought to be a baseline less a parabola. What is left of it
// after those two tells which way the top lies (Williams, 1992), and whether the window is too
// wide. The width is kept where its edges lose a set *drop*, a multiple of the noise that falls as
// 1 / sqrt(rounds). So every step is measured in the noise and the width, and no scale is assumed.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "fastcb/models/predictor.hpp"

namespace fastcb::continuous {

// One round, with actions and rewards both moved to [0, 1].
struct Trial {
  double action, reward;
  double density;  // with which the action was drawn; 0 if that is not known
  double weight = 1;
};

struct Window {
  double start, end;
  double width() const { return end - start; }
};

class Climber {
 public:
  // Both models have one action.
  Climber(std::shared_ptr<Model> centers, std::shared_ptr<Model> baselines)
      : centers_(std::move(centers)), baselines_(std::move(baselines)) {}

  const HalfLife& half_life() const { return centers_.half_life(); }
  double radius() const { return radius_; }
  double usual_center() const { return usual_center_; }
  double usual_reward() const { return usual_reward_; }
  double noise() const { return noise_; }

  [[gnu::always_inline]] double center(const Row& x) {
    return within_unit(0.5 + shift_ + kSqueeze * (predict(centers_, x) - 0.5));
  }

  Window window(double center) const {
    return {std::max(center - radius_, 0.0), std::min(center + radius_, 1.0)};
  }

  // How much more this context pays than the usual one.
  [[gnu::always_inline]] double advantage(const Row& x) {
    return predict(baselines_, x) - usual_baseline_;
  }

  // The action lies within the window around `center`.
  [[gnu::always_inline]] void learn(const Row& x, double center, const Trial& trial) {
    const double weight = trial.weight, advantage = this->advantage(x), leverage = leverage_at(x);
    if (rounds_ == 0) usual_reward_ = trial.reward - advantage;
    // A model that has forgotten, or has seen the world change, makes the climb young again.
    rounds_ = std::min(rounds_ + weight, kMostFeatures / std::max(leverage_, kLeastLeverage));
    const double per_round = 1 / rounds_;
    const double rate = std::min(kPace * weight * std::max(per_round, kLeastRate), 1.0);
    leverage_ += std::min(std::max(rate / 2, 0.01), 1.0) * (leverage - leverage_);

    const double offset = (trial.action - center) / radius_, bend = offset * offset - usual_bend_;
    const double rest = trial.reward - advantage - usual_reward_ + drop_ * bend;
    noise_ += rate * (rest * rest - noise_);
    // A jump that was a mistake must show soon, so that the next one undoes it.
    stay_ = std::min(stay_ + weight, rounds_);
    usual_reward_ +=
        std::min(std::max(rate, 2 * weight / stay_), 1.0) * (trial.reward - usual_reward_);
    usual_baseline_ += rate * advantage;
    usual_center_ += rate * (center - usual_center_);
    usual_bend_ += rate * bend;

    const auto drop_at = [&](double leverage) {
      return std::sqrt(noise_ * (kDropPerFeature * leverage + kDropForWidth * per_round));
    };
    double step = 0, growth = 0;
    drop_ = drop_at(leverage_);
    if (noise_ > kSilence && rounds_ > kFirstRounds) {
      // Newton's steps. Over the window, `offset` has the variance 1/3, and `bend` 4/45.
      step = kGain * radius_ * 1.5 * offset * rest / drop_at(std::max(leverage, leverage_));
      growth = kGain * 11.25 * bend * rest / drop_;
    }
    // A narrower logger says nothing of the rest of the window, so move to where it played. Under a
    // much wider one, narrowing only wastes its rounds.
    if (const double crowding = trial.density * window(center).width(); crowding > 1) {
      const double covered = 1 / crowding;
      step = covered * step + (1 - covered) * (trial.action - center);
      growth = covered * growth + (1 - covered) * (3 * offset * offset - 1);
    } else if (crowding > 0 && crowding < 0.5) {
      growth += 2 - 4 * crowding;
    }
    const double change = growth * weight * per_round;
    radius_ *= 1 + std::min(std::max(change, -kFastestChange), kFastestChange);
    radius_ = std::min(std::max(radius_, kLeastRadius * std::sqrt(per_round)), 1.0);

    baselines_.learn(x, 0, trial.reward, weight);
    centers_.learn(x, 0, within_unit(0.5 + (center + step - shift_ - 0.5) / kSqueeze), weight);
  }

  // Moves every centre alike, to a place that is known to pay `reward`.
  void jump(double center, double radius, double reward) {
    shift_ = std::clamp(shift_ + center - usual_center_, -kSqueeze, kSqueeze);
    usual_center_ = center, radius_ = radius, usual_reward_ = reward, stay_ = kPace;
  }

  void serialize(Archive& archive) {
    archive.part("centers", centers_);
    archive.part("baselines", baselines_);
    archive.value("rounds", rounds_, 0, 1e18);
    archive.value("stay", stay_, 0, 1e18);
    archive.value("shift", shift_, -kSqueeze, kSqueeze);
    archive.value("radius", radius_, 1e-9, 1);
    for (auto [name, size] :
         {std::pair{"noise", &noise_}, {"drop", &drop_}, {"leverage", &leverage_}}) {
      archive.value(name, *size, 0, 1e100);
    }
    archive.value("usual_center", usual_center_, -1, 2);
    archive.value("usual_reward", usual_reward_, -4, 4);
    archive.value("usual_baseline", usual_baseline_, -1, 2);
    archive.value("usual_bend", usual_bend_, -1, 2);
  }

 private:
  // One noisy step may point far outside the interval, and a model learns only what lies in [0, 1].
  static constexpr double kSqueeze = 256;
  // The drop that balances the cost of the width against that of the centre's error grows with the
  // features in use. Beyond that, it must be large enough to be measured.
  static constexpr double kDropPerFeature = 2, kDropForWidth = 20;
  static constexpr double kGain = 1.4;  // above 1, so that the first steps are outlived
  static constexpr double kPace = 8, kLeastRate = 1.0 / 8000;  // means span the last eighth
  static constexpr double kFirstRounds = 5;                    // these only measure the noise
  static constexpr double kMostFeatures = 100, kLeastLeverage = 1e-4;
  static constexpr double kLeastRadius = 0.1, kFastestChange = 0.25, kSilence = 1e-30;

  // NaN, which only a forged model gives, becomes 0.
  static double within_unit(double value) { return std::min(std::max(0.0, value), 1.0); }

  [[gnu::always_inline]] static double predict(Predictor& model, const Row& x) {
    return within_unit(model.link() == Link::kIdentity ? model.scores(x)[0]
                                                       : model.predict(x).rewards[0]);
  }

  // The share of a step that the centre follows at x: about the features in use over the rounds.
  [[gnu::always_inline]] double leverage_at(const Row& x) {
    return within_unit(centers_.beliefs(x).second[0] *
                       (centers_.link() == Link::kIdentity ? 1 : 0.25));
  }

  Predictor centers_, baselines_;
  double rounds_ = 0;  // that fell within the window, and still count
  double stay_ = 0;    // those since the last jump
  double shift_ = 0, radius_ = 0.5;
  double noise_ = 0, drop_ = 0, leverage_ = 1;
  double usual_center_ = 0.5, usual_reward_ = 0, usual_baseline_ = 0.5, usual_bend_ = 1.0 / 3;
};

}  // namespace fastcb::continuous
