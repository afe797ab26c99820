// The reward along the whole interval, for the usual context: where a higher peak may stand.
//
// Rewards are pooled in cells, and smoothed as a random walk from cell to cell (Rauch, Tung and
// Striebel, 1965), which allows any number of peaks and cliffs. The walk's steps are thought larger
// as rounds go by, and where the noise is low, so ever narrower peaks are looked for.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "fastcb/base/archive.hpp"

namespace fastcb::continuous {

class Terrain {
 public:
  static constexpr int kCells = 64;
  static constexpr int kNowhere = -1;

  // The climber's place, and what it earns there.
  struct Camp {
    double center, radius, reward, noise;

    bool holds(int cell) const { return std::fabs(middle(cell) - center) < radius + 0.5 / kCells; }
  };

  // Places wrap around, so that every context can reach every cell. None is below -4.
  static double wrapped(double place) { return place - std::floor(place); }
  static int cell_of(double place) { return static_cast<int>((place + 4) * kCells) % kCells; }
  static double middle(int cell) { return (cell + 0.5) / kCells; }

  // Between the middles of cells, it is a line, and beyond the ends it is level.
  double height_at(double place) const {
    const double along = std::clamp(place * kCells - 0.5, 0.0, kCells - 1.0);
    const int left = std::min<int>(along, kCells - 2);
    return heights_[left] + (along - left) * (heights_[left + 1] - heights_[left]);
  }

  void add(int cell, double reward, double weight) {
    counts_[cell] += weight;
    sums_[cell] += weight * reward;
  }

  // Rewards far from the climber may be noisier than its own, and are measured apart.
  void add_distant(int cell, double reward, double weight) {
    add(cell, reward, weight);
    const double error = reward - heights_[cell];
    distant_ = std::min(distant_ + 1, kLongestMemory);
    distant_noise_ += 4 / (distant_ + 3) * (error * error - distant_noise_);
  }

  void fade(double kept) {
    for (int i = 0; i < kCells; ++i) {
      const double share = counts_[i] > kFaint ? kept : 0;
      counts_[i] *= share, sums_[i] *= share;
    }
  }

  // Returns the cell outside the camp that may pay most, or kNowhere if none may beat the camp.
  int survey(const Camp& camp, double rounds) {
    const auto [lowest, highest] = std::minmax_element(heights_.begin(), heights_.end());
    const double relief = *highest - *lowest;
    // However exact the rewards, they vary within a cell, so one round never settles it.
    const double noise =
        std::max({camp.noise, distant_noise_ / 2, kUnevenness * relief * relief}) + kFaint;
    const double clarity = std::min(1 + relief / std::sqrt(camp.noise + kFaint), kMostClarity);
    const double walk = kRoughness * std::pow(rounds, 1.0 / 6) * std::pow(clarity, 0.4) *
                        (relief + std::sqrt(noise / rounds));
    const Cells variances = smooth(walk * walk / (kCells * noise), camp.reward);

    int hopeful = kNowhere;
    double most = camp.reward;
    for (int i = 0; i < kCells; ++i) {
      const double hoped = heights_[i] + kHope * std::sqrt(noise * variances[i]);
      if (hoped > most && !camp.holds(i)) most = hoped, hopeful = i;
    }
    return hopeful;
  }

  void serialize(Archive& archive) {
    const auto each = [&](const char* name, Cells& cells, double low, double high) {
      archive.array(name, cells.data(), cells.size());
      const auto [least, most] = std::minmax_element(cells.begin(), cells.end());
      archive.require(*least >= low && *most <= high, name, "is out of range");
    };
    each("counts", counts_, 0, 1e40);
    each("sums", sums_, -1e41, 1e41);
    each("heights", heights_, -kFar, kFar);
    archive.value("distant", distant_, 0, kLongestMemory);
    archive.value("distant_noise", distant_noise_, 0, 1e3);
  }

 private:
  using Cells = std::array<double, kCells>;

  static constexpr double kRoughness = 0.6, kMostClarity = 1000;
  static constexpr double kHope = 0.4;  // in deviations
  static constexpr double kUnevenness = 0.05, kLongestMemory = 400;
  static constexpr double kFaint = 1e-30, kVague = 1e4, kFar = 4;

  // Sets the heights, and returns their variances. These and the walk's `step` are in units of the
  // noise.
  Cells smooth(double step, double first_guess) {
    Cells variances;
    double height = first_guess, variance = kVague;
    for (int i = 0; i < kCells; ++i) {
      variance += step;
      variances[i] = variance /= 1 + variance * counts_[i];
      height += variance * (sums_[i] - counts_[i] * height);
      heights_[i] = height = std::min(std::max(-kFar, height), kFar);
    }
    for (int i = kCells - 2; i >= 0; --i) {
      const double pull = variances[i] / (variances[i] + step);
      heights_[i] += pull * (heights_[i + 1] - heights_[i]);
      variances[i] = pull * (step + pull * variances[i + 1]);
    }
    return variances;
  }

  Cells counts_{}, sums_{}, heights_{};
  double distant_ = 0, distant_noise_ = 0;
};

}  // namespace fastcb::continuous
