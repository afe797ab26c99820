// Gives each newly added action a number of plays.
//
// After many rounds a rule explores too little to find out what a newcomer is good for, and its
// exploration cannot start again without the others' cost. So newcomers share a fixed part of the
// rounds, however many of them there are, until each has had its plays.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "fastcb/base/archive.hpp"
#include "fastcb/input/context.hpp"

namespace fastcb {

class Trials {
 public:
  explicit Trials(int n_actions) : plays_left_(n_actions) {}

  bool running() const { return running_ > 0; }

  void reserve(std::size_t n_actions) { plays_left_.reserve(padded(n_actions)); }

  // Enough plays to fit the newcomers' weights roughly, but no more than the order of sqrt(t) that
  // each of the first actions has had.
  void admit(std::size_t n_actions, int n_features, std::int64_t rounds) {
    const double plays = std::min(kPlaysPerWeight * (n_features + 1), std::sqrt(rounds));
    if (rounds > 0) running_ += n_actions - plays_left_.size();
    plays_left_.resize(n_actions, std::ceil(plays));
  }

  void count_play(int action) {
    if (plays_left_[action] > 0 && --plays_left_[action] == 0) --running_;
  }

  // Moves kShare of `p` to the newcomers on offer.
  void mix_into(const Row& x, double* p) const {
    const auto on_trial = [&](std::size_t a) {
      return plays_left_[a] > 0 && (!x.available() || x.available()[a]);
    };
    double count = 0;
    for (std::size_t a = 0; a < plays_left_.size(); ++a) count += on_trial(a);
    if (count == 0) return;
    const double each = 1 / count;
    for (std::size_t a = 0; a < plays_left_.size(); ++a) {
      p[a] += kShare * (on_trial(a) * each - p[a]);
    }
  }

  void serialize(Archive& archive) {
    archive.array("plays_left", plays_left_.data(), plays_left_.size());
    running_ = std::count_if(plays_left_.begin(), plays_left_.end(), [](auto n) { return n > 0; });
  }

 private:
  static constexpr double kShare = 0.2;
  static constexpr double kPlaysPerWeight = 30;

  std::vector<std::int64_t> plays_left_;
  std::size_t running_ = 0;
};

}  // namespace fastcb
