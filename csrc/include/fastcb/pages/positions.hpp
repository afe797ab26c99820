// How much each slot is worth: an item earns its own reward times its slot's weight.
//
// The best items go in the best slots, so a slot's mean reward says little of the slot, and a
// model's errors would pass for position bias. Slots are therefore compared in pairs, on the pages
// whose two items could as well have traded places. For each pair, the rewards in its two slots are
// the predictions times the slots' weights, times one factor that takes up the model's error.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <vector>

#include "fastcb/base/archive.hpp"
#include "fastcb/base/half_life.hpp"

namespace fastcb::pages {

// What one slot of a page showed.
struct Shown {
  double reward;  // in [0, 1], or NaN if it was not seen
  double predicted;
  double prob;
};

// What the model should learn from a slot.
struct Lesson {
  double reward, weight;
};

class Positions {
 public:
  Positions(int slots, HalfLife half_life)
      : slots_(slots),
        half_life_(half_life),
        weights_(slots, 1),
        guesses_(slots),
        order_(slots),
        earned_(slots * slots),
        expected_(slots * slots) {
    for (int j = 0; j < slots; ++j) weights_[j] = guesses_[j] = std::pow(j + 1, -kFirstSlope);
    sort();
  }

  // The largest is 1.
  const std::vector<double>& weights() const { return weights_; }

  // The slots from best to worst.
  const std::vector<int>& order() const { return order_; }

  // Takes over what choosing needs.
  void follow(const Positions& original) { weights_ = original.weights_, order_ = original.order_; }

  // A slot of weight w is as if looked at with the chance w, and a miss there counts as much as it
  // is likely that the user did look. That gives the gradient of the likelihood of w * predicted.
  Lesson lesson(int slot, const Shown& shown) const {
    const double weight = weights_[slot];
    if (weight == 1) return {shown.reward, 1};
    const double looked = weight * (1 - shown.predicted) / (1 - weight * shown.predicted);
    const double counts = std::max(shown.reward + (1 - shown.reward) * looked, 1e-6);
    return {std::min(shown.reward / counts, 1.0), counts};
  }

  // A pair counts by how close its predictions are, over the chance that it lay this way round. So
  // both ways round get the same weight in all, whoever drew the page. `firmness` is as in Lottery.
  void learn(const Shown* page, double weight, double firmness) {
    for (int j = 0; j < slots_; ++j) {
      if (std::isnan(page[j].reward)) continue;
      for (int k = 0; k < slots_; ++k) {
        if (k == j) continue;
        const double gap = std::fabs(page[j].predicted - page[k].predicted);
        const double rarity = (2 + firmness * gap) * std::max(page[j].prob, page[k].prob);
        const double counts = weight / std::max(rarity, 1.0);
        earned_[j * slots_ + k] += counts * page[j].reward;
        expected_[j * slots_ + k] += counts * page[j].predicted;
      }
    }
  }

  // Follows each page. `width` is how much of [0, 1] the rewards fill.
  void review(std::int64_t pages, double width) {
    const int wait = pages > 256 ? kLongestWait : 1;
    if (slots_ == 1 || pages % wait) return;
    if (half_life_.forgets()) {
      const double kept = half_life_.kept_after(kPatience * wait * slots_);
      for (auto* sums : {&earned_, &expected_}) {
        for (double& sum : *sums) sum = sum * kept + 1e-100;
      }
    }
    refit(width);
    sort();
  }

  void serialize(Archive& archive) {
    archive.array("weights", weights_.data(), slots_);
    archive.array("order", order_.data(), slots_);
    archive.array("earned", earned_.data(), earned_.size());
    archive.array("expected", expected_.data(), expected_.size());
    for (int j = 0; j < slots_; ++j) {
      archive.require(weights_[j] >= kLeast && weights_[j] <= 1, "weights", "is out of range");
      archive.require(std::count(order_.begin(), order_.end(), j) == 1, "order", "misses a slot");
    }
    for (std::size_t i = 0; i < earned_.size(); ++i) {
      archive.require(earned_[i] >= 0 && earned_[i] < 1e100, "earned", "is out of range");
      archive.require(expected_[i] >= 0 && expected_[i] < 1e100, "expected", "is out of range");
    }
  }

 private:
  // At first slot j is thought to be worth (j + 1)^-slope, with the trust of so many rewards. Too
  // high a guess would do more harm: the items in that slot would look bad, and not be tried again.
  static constexpr double kFirstSlope = 0.75, kPrior = 4;
  static constexpr int kLongestWait = 16;
  static constexpr double kLeast = 1e-3;
  // A layout changes more slowly than tastes do, and few pages speak of it.
  static constexpr double kPatience = 1.0 / 16;

  // One sweep of the minorise-maximise steps of a Bradley-Terry model (Hunter, 2004).
  void refit(double width) {
    // Rewards that barely differ leave no room for slots that differ much.
    const auto guess = [&](int j) { return 1 - width * width * (1 - guesses_[j]); };
    double level = 0;
    for (int j = 0; j < slots_; ++j) level += weights_[j] / guess(j) / slots_;
    for (int j = 0; j < slots_; ++j) {
      double earned = kPrior, exposure = kPrior / (level * guess(j));
      for (int k = 0; k < slots_; ++k) {
        const int own = j * slots_ + k, other = k * slots_ + j;
        const double both = weights_[j] * expected_[own] + weights_[k] * expected_[other];
        if (!(both > 0)) continue;
        earned += earned_[own];
        exposure += (earned_[own] + earned_[other]) * (expected_[own] / both);
      }
      weights_[j] = earned / exposure;
    }
    const double top = *std::max_element(weights_.begin(), weights_.end());
    for (double& weight : weights_) weight = std::max(weight / top, kLeast);
  }

  void sort() {
    for (int j = 0; j < slots_; ++j) {
      int place = j;
      for (; place > 0 && weights_[j] > weights_[order_[place - 1]]; --place) {
        order_[place] = order_[place - 1];
      }
      order_[place] = j;
    }
  }

  int slots_;
  HalfLife half_life_;
  std::vector<double> weights_, guesses_;
  std::vector<int> order_;
  // At [j][k], the rewards and the predictions in slot j, as they count against slot k.
  std::vector<double> earned_, expected_;
};

}  // namespace fastcb::pages
