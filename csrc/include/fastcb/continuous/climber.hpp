// Climbs the reward from where it stands. It plays evenly within a window around a centre, which a
// model predicts from the context.
//
// Within the window, the reward is thought to be a baseline less a parabola. What is left of it
// after those two tells which way the top lies (Williams, 1992), and whether the window is too
// wide. The width is kept where its edges lose a set *drop*, a multiple of the noise that falls as
// 1 / sqrt(rounds). So every step is measured in the noise and the width, and no scale is assumed.
// A context that has had fewer rounds than the familiar ones gets the wider window of its youth.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "fastcb/continuous/usual.hpp"

namespace fastcb::continuous {

class Climber {
 public:
  // Both models have one action.
  Climber(std::shared_ptr<Model> centers, std::shared_ptr<Model> baselines)
      : centers_(centers), baselines_(std::move(baselines)) {
    // The steps are nearly all noise, in which a chance run would pass for a shift of the level.
    centers->assume_steady();
  }

  const HalfLife& half_life() const { return centers_.half_life(); }
  double radius() const { return radius_; }
  double noise() const { return noise_; }
  double usual_center() const { return usual_center_.mean(); }
  double usual_reward() const { return usual_baseline_.mean() + bias_; }

  // What the middle of the usual window pays, going by the parabola.
  double usual_top() const { return usual_reward() + drop_ / 3; }

  [[gnu::always_inline]] double center(const Row& x) { return within_unit(free_center(x)); }

  [[gnu::always_inline]] Outlook outlook(const Row& x) {
    const double variance =
        centers_.beliefs(x).second[0] * (centers_.link() == Link::kIdentity ? 1 : 0.25);
    Outlook here{center(x), within_unit(kBaselineRoom * (prediction(baselines_, x) - 0.5) + 0.5),
                 std::min(std::max(least_leverage_, variance), 1.0), radius_};
    if (__builtin_expect(is_strange(here), 0)) here.radius = widened(strangeness(here));
    return here;
  }

  bool is_strange(const Outlook& here) const { return here.leverage > kStrange * familiar_; }

  // Of a strange context: how many times too little evidence it has to be a familiar one.
  double strangeness(const Outlook& here) const { return here.leverage / (kStrange * familiar_); }

  // What the middle of this context's window pays.
  double top(const Outlook& here) const { return here.baseline + bias_ + drop_ / 3; }

  // How much more this context pays than the usual one.
  double advantage(const Outlook& here) const { return here.baseline - usual_baseline_.mean(); }

  // The action lies within the window.
  [[gnu::always_inline]] void learn(const Row& x, const Outlook& here, const Trial& trial) {
    const auto [center, baseline, leverage, radius] = here;
    const double weight = trial.weight, error = trial.reward - baseline;
    if (rounds_ == 0) bias_ = error;
    rounds_ += weight;
    const double per_round = 1 / rounds_;
    const double rate = std::min(kPace * weight * std::max(per_round, kLeastRate), 1.0);

    const double offset = (trial.action - center) / radius, bend = offset * offset - usual_bend_;
    double rest = error - bias_ + drop_ * bend, say = weight * per_round;
    // A widened window has more noise than the others, and less say in their width.
    if (__builtin_expect(radius > radius_, 0)) {
      rest *= std::sqrt(radius_ / radius), say *= radius_ / radius;
    }
    const double square = rate * rest * rest;
    // Only a round that dwarfs the noise so far must wait for the root of its own.
    const double wary = std::max(leverage, leverage_);
    double per_drop = 1 / drop_at(wary, noise_ + kSilence, per_round);
    if (__builtin_expect(square > noise_, 0)) {
      per_drop = 1 / drop_at(wary, square + kSilence, per_round);
    }
    const double signal = noise_ > kSilence && rounds_ > kFirstRounds ? rest * per_drop : 0;

    // Newton's steps. Over the window, `offset` has the variance 1/3, and `bend` 4/45. The side
    // counts from the middle of what can be played, so a baseline's error pushes neither way.
    const Window span = here.window();
    const double side = trial.action - (span.start + span.end) / 2;
    double step = kCenterGain * 1.5 * side * signal, growth = kWidthGain * 11.25 * bend * signal;
    // One round says nothing of what lies beyond the window, so it cannot throw the centre there.
    if (__builtin_expect(std::fabs(step) * leverage > kLongestStep * radius, 0)) {
      step = std::copysign(kLongestStep * radius / leverage, step);
    }
    // A narrower logger says nothing of the rest of the window, so move to where it played. Under a
    // much wider one, narrowing only wastes its rounds.
    const double crowding = trial.density * span.width();
    if (crowding > 1) {
      const double covered = 1 / crowding;
      step = covered * step + (1 - covered) * (trial.action - center);
      growth = covered * growth + (1 - covered) * (3 * offset * offset - 1);
    } else if (crowding > 0 && crowding < 0.5) {
      growth += 2 - 4 * crowding;
    }
    // A centre that the interval cuts off is not drawn back to its end, which would bend the model.
    const double slack = kSlack * radius;
    aim(x, std::min(std::max(-slack, free_center(x)), 1 + slack) + step, weight);

    // A baseline that is well known needs only a sample of the rounds, unless they are one-sided.
    // Turns by the golden ratio fall in step with no cycle of the contexts.
    turn_ += turn_ < 1 - kGolden ? kGolden : kGolden - 1;
    if (crowding > 1 ||
        turn_ < std::max(kLeastShare, kWellKnown * weight * (leverage + per_round))) {
      baselines_.learn(x, 0, 0.5 + (baseline + kBaselineGain * error - 0.5) / kBaselineRoom,
                       weight);
    }

    noise_ += square - rate * noise_;
    leverage_ += std::min(std::max(rate / 2, 0.01), 1.0) * (leverage - leverage_);
    // Clipped, so that a crowd of newcomers does not pass for familiar.
    familiar_ +=
        std::max(rate / 2, kFamiliarRate) * (std::min(leverage, 2 * familiar_) - familiar_);
    // A jump that was a mistake must show soon, so that the next one undoes it.
    stay_ = std::min(stay_ + weight, rounds_);
    bias_ += std::min(std::max(rate, 2 * weight / stay_), 1.0) * (error - bias_);
    usual_baseline_.add(baseline, rate);
    usual_center_.add(center, rate);
    usual_bend_ += rate * bend;

    const double change = growth * say;
    radius_ *= 1 + std::min(std::max(change, -kFastestChange), kFastestChange);
    radius_ = std::min(std::max(radius_, least_radius_), 1.0);
  }

  // Teaches that this would be the best centre for x.
  [[gnu::always_inline]] void aim(const Row& x, double center, double weight) {
    centers_.learn(x, 0, within_unit(0.5 + (center - shift_ - 0.5) / kSqueeze), weight);
  }

  // Sets what changes slowly.
  void review() {
    // A model that forgets keeps the climb young.
    rounds_ = std::min(rounds_, kMostFeatures / std::max(leverage_, kLeastLeverage));
    const double per_round = 1 / std::max(rounds_, 1.0);
    least_leverage_ = per_round;  // a model need not give variances
    drop_ = std::min(drop_at(leverage_, noise_, per_round), 1.0);
    // The window narrows no faster than rounds can survey it. And familiar contexts share a width,
    // which one that stands at a cliff would narrow until the others could not climb. So, as far as
    // they differ, it falls as the cube root of the rounds, like the best grid of prices.
    least_radius_ =
        std::max({kLeastRadius * std::sqrt(per_round), std::min(kSurvey * per_round, 0.5),
                  std::cbrt(kRoomToClimb * usual_center_.scatter() * per_round)});
  }

  // Moves every centre alike, to a place that is known to pay `reward`.
  void jump(double center, double radius, double reward) {
    shift_ = std::clamp(shift_ + center - usual_center(), -kSqueeze, kSqueeze);
    usual_center_.move_to(center);
    bias_ = std::clamp(reward - usual_baseline_.mean(), -1.0, 1.0);
    radius_ = radius, stay_ = kPace;
  }

  void serialize(Archive& archive) {
    archive.part("centers", centers_);
    archive.part("baselines", baselines_);
    archive.part("usual_center", usual_center_);
    archive.part("usual_baseline", usual_baseline_);
    archive.value("rounds", rounds_, 0, 1e18);
    archive.value("stay", stay_, 0, 1e18);
    archive.value("turn", turn_, 0, 1);
    archive.value("shift", shift_, -kSqueeze, kSqueeze);
    archive.value("radius", radius_, 1e-12, 1);
    archive.value("least_radius", least_radius_, 1e-12, 1);
    for (auto [name, size] :
         {std::pair{"noise", &noise_}, {"drop", &drop_}, {"leverage", &leverage_}}) {
      archive.value(name, *size, 0, 1e100);
    }
    archive.value("least_leverage", least_leverage_, 1e-30, 1);
    archive.value("familiar", familiar_, 1e-30, 1);
    archive.value("bias", bias_, -2, 2);
    archive.value("usual_bend", usual_bend_, -1, 2);
  }

 private:
  // One noisy step may point far outside the interval, and a model learns only what lies in [0, 1].
  static constexpr double kSqueeze = 256;
  // The drop that balances the cost of the width against that of the centre's error grows with the
  // features in use. Beyond that, it must be large enough to be measured.
  static constexpr double kDropPerFeature = 2, kDropForWidth = 20;
  // Gains are above 1, so that the first rounds are outlived. A baseline's takes more room.
  static constexpr double kCenterGain = 2, kWidthGain = 1.2, kBaselineGain = 2;
  static constexpr double kBaselineRoom = 2 * kBaselineGain - 1;
  static constexpr double kPace = 8, kLeastRate = 1.0 / 8000;  // means span the last eighth
  static constexpr double kFirstRounds = 5;                    // these only measure the noise
  static constexpr double kMostFeatures = 100, kLeastLeverage = 1e-4;
  static constexpr double kLeastRadius = 0.1, kSurvey = 6, kRoomToClimb = 0.1;
  static constexpr double kStrange = 2, kFamiliarRate = 0.002, kLongestStep = 0.5;
  static constexpr double kSlack = 2, kFastestChange = 0.25, kSilence = 1e-30;
  // A baseline learns from every round until it has this many for each feature, and then from a
  // share that falls to the least.
  static constexpr double kWellKnown = 100, kLeastShare = 0.125, kGolden = 0.6180339887498949;

  static double drop_at(double leverage, double noise, double per_round) {
    return std::sqrt(noise * (kDropPerFeature * leverage + kDropForWidth * per_round));
  }

  // The two laws of `least_radius_`, for a context with this many times fewer rounds.
  double widened(double strangeness) const {
    const double unsurveyed = 2 * kSurvey * (strangeness - 1) * least_leverage_;
    return std::max(radius_, std::min(std::max(radius_ * std::cbrt(strangeness), unsurveyed), 0.5));
  }

  [[gnu::always_inline]] double free_center(const Row& x) {
    return 0.5 + shift_ + kSqueeze * (prediction(centers_, x) - 0.5);
  }

  Predictor centers_, baselines_;
  Usual usual_center_, usual_baseline_;
  double rounds_ = 0;  // that fell within the window, and still count
  double stay_ = 0;    // those since the last jump
  double turn_ = 0, shift_ = 0, radius_ = 0.5, least_radius_ = 0.5;
  double noise_ = 0, drop_ = 0, leverage_ = 1, least_leverage_ = 1;
  double familiar_ = 1;  // the leverage of most contexts
  double bias_ = 0;      // by how much the baselines have lately been too low
  double usual_bend_ = 1.0 / 3;
};

}  // namespace fastcb::continuous
