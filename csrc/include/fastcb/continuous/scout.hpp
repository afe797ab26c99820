// Tries one cell of the terrain against the climber's place.
//
// The terrain only gives hints, since it holds rounds from when the centres stood elsewhere. Proof
// comes from fresh rounds alone: their gains, summed and divided by the root of their squares.
#pragma once

#include <algorithm>
#include <cmath>

#include "fastcb/continuous/terrain.hpp"

namespace fastcb::continuous {

class Scout {
 public:
  explicit Scout(int cell = Terrain::kNowhere) : cell_(cell) {}

  int cell() const { return cell_; }
  double mean_gain() const { return sum_ / count_; }

  // A run of small gains may hide a rare large loss, so none counts as quieter than the `noise`.
  void add(double gain, double noise, double weight) {
    count_ += weight, sum_ += weight * gain, squares_ += weight * std::max(gain * gain, noise);
  }

  bool is_proved() const { return count_ > 0 && lead() > kProof; }

  // Whether the lead grows fast enough for a proof within the rounds that scouts have.
  bool is_promising(double rounds) const { return lead() * std::sqrt(rounds) > kHaste * count_; }

  // Of a learner with this many rounds. A cell that keeps winning costs nothing, and gets more.
  double share(double rounds) const {
    return std::min(kShare * (1 + lead() * lead()) / std::sqrt(rounds), kMostShare);
  }

  void serialize(Archive& archive) {
    archive.value("cell", cell_, Terrain::kNowhere, Terrain::kCells - 1);
    archive.value("count", count_, 0, 1e40);
    archive.value("sum", sum_, -1e100, 1e100);
    archive.value("squares", squares_, 0, 1e200);
  }

 private:
  static constexpr double kProof = 4, kHaste = 2, kShare = 1.5, kMostShare = 0.25;

  // In deviations.
  double lead() const { return sum_ > 0 && squares_ > 0 ? sum_ / std::sqrt(squares_) : 0; }

  std::int32_t cell_;
  double count_ = 0, sum_ = 0, squares_ = 0;
};

}  // namespace fastcb::continuous
