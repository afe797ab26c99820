// Finds a higher peak that only some contexts have, which the Terrain would average away.
//
// A linear model predicts the reward of each coarse cell at each context. A few rounds go to the
// cell outside the window that is likeliest to beat it. Where it is predicted to, the chart makes a
// *claim*. A wrong model makes false claims, so they are judged together, on fresh rounds: those in
// the claimed cells against those in the windows of the same contexts.
//
// While the claims show no gain the chart *sleeps*, and a round in the window does not consult it.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>

#include "fastcb/continuous/parts.hpp"
#include "fastcb/models/regression.hpp"

namespace fastcb::continuous {

class Chart {
 public:
  static constexpr int kCells = 16, kNowhere = -1;

  // The best cell outside a context's window.
  struct Rival {
    int cell = kNowhere;
    double reward = 0;
    double lead = -HUGE_VAL;  // over the window, in deviations

    bool claims() const { return lead > 0; }
    bool holds(double action) const { return cell_of(action) == cell; }
    Window span() const { return {cell / double{kCells}, (cell + 1) / double{kCells}}; }
    double middle() const { return (cell + 0.5) / kCells; }
  };

  Chart(int n_features, HalfLife half_life)
      : cells_(std::make_shared<Regression<PerAction<>, DiagonalSolver>>(
            Shape(kCells, n_features), Link::kIdentity, half_life, std::nullopt, guesses())) {}

  bool is_awake() const { return proof_ > 0; }
  bool is_proved() const { return proof_ > kProof; }
  bool prefers(const Rival& rival) const { return is_proved() && rival.lead > 1; }

  // `top` is what the middle of the window pays.
  [[gnu::noinline]] Rival rival(const Row& x, Window window, double top) {
    const auto [rewards, variances] = cells_.beliefs(x);
    Rival best;
    double most = -HUGE_VAL;
    for (int cell = 0; cell < kCells; ++cell) {
      if (!is_clear_of(window, cell)) continue;
      const double deviation = std::sqrt(cells_.confidence().noise * variances[cell]) + kFaint;
      const double gain = rewards[cell] - top, lead = gain / deviation;
      // Among claims, the one that may pay most.
      const double merit = lead > 0 ? gain + deviation : lead;
      if (best.cell == kNowhere || merit > most) best = {cell, rewards[cell], lead}, most = merit;
    }
    return best;
  }

  // The rival's share of a context's rounds, of which `search` is its due without a claim.
  double share(Window window, const Rival& rival, double search) const {
    if (!is_clear_of(window, 0) && !is_clear_of(window, kCells - 1)) return 0;
    if (!is_awake() || !rival.claims()) return search;
    return std::max(search, kMostShare * std::min(proof_ / kProof, 1.0));
  }

  [[gnu::noinline]] void learn(const Row& x, const Trial& trial) {
    has_learned_ = true;
    cells_.learn(x, cell_of(trial.action), trial.reward, trial.weight);
  }

  // A round at a context with a claim, in its cell or else in the window, which paid `gain` more
  // than the window's baseline.
  void judge(bool in_cell, double gain, double weight) {
    Gains& gains = in_cell ? in_cells_ : in_windows_;
    gains.count += weight, gains.sum += weight * gain, gains.squares += weight * gain * gain;
    weigh_claims();
  }

  void fade(double kept) {
    for (Gains* gains : {&in_cells_, &in_windows_}) {
      const double share = gains->count > kFaint ? kept : 0;
      gains->count *= share, gains->sum *= share, gains->squares *= share;
    }
    weigh_claims();
  }

  void serialize(Archive& archive) {
    archive.value("has_learned", has_learned_, 0, 1);
    if (has_learned_) archive.part("cells", cells_);
    archive.part("in_cells", in_cells_);
    archive.part("in_windows", in_windows_);
    weigh_claims();
  }

 private:
  static constexpr double kProof = 4;  // in deviations
  static constexpr double kMostShare = 0.9, kFaint = 1e-12;
  // The baseline is taken at its word until the windows have more rounds than this.
  static constexpr double kTrustInBaseline = 10;

  struct Gains {
    double count = 0, sum = 0, squares = 0;

    void serialize(Archive& archive) {
      archive.value("count", count, 0, 1e40);
      archive.value("sum", sum, -1e40, 1e40);
      archive.value("squares", squares, 0, 1e40);
    }
  };

  // The chart looks for an exception. A prior that is fitted to the usual cell would say that the
  // context does not matter, and shrink it away. So each cell's own slopes keep a firm one, as wide
  // as that of the slopes which all share.
  static Guesses guesses() {
    Guesses guesses = DiagonalSolver::guesses();
    guesses.own_slopes = {guesses.shared_slopes.share, /*trust=*/100};
    return guesses;
  }

  static int cell_of(double action) { return std::min<int>(action * kCells, kCells - 1); }

  static bool is_clear_of(Window window, int cell) {
    return cell + 1 < window.start * kCells || cell > window.end * kCells;
  }

  void weigh_claims() {
    const double cells = in_cells_.count + 1, windows = in_windows_.count + kTrustInBaseline;
    const double noise = (in_cells_.squares + in_windows_.squares + kFaint * kFaint) /
                         (in_cells_.count + in_windows_.count + kFaint);
    proof_ = (in_cells_.sum / cells - in_windows_.sum / windows) /
             std::sqrt(noise * (1 / cells + in_windows_.count / (windows * windows)));
  }

  Predictor cells_;
  std::uint8_t has_learned_ = false;
  Gains in_cells_, in_windows_;
  double proof_ = 0;  // by how many deviations the claimed cells have beaten the windows
};

}  // namespace fastcb::continuous
