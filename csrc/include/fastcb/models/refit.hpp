// Makes a kernel model's next landmarks and solver from its sample, a slice of the work at a time.
//
// The model goes on learning meanwhile, and the sample gains and loses rounds. A pass over it goes
// by the rounds' times, so it ends when it has caught up with the present. Columns and actions may
// come between two slices, but the frames must stay where they are. After a call that throws, a
// refit is good for nothing.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "fastcb/features/landmarks.hpp"
#include "fastcb/models/coreset.hpp"
#include "fastcb/models/full_solver.hpp"
#include "fastcb/models/landmark_search.hpp"

namespace fastcb {

class Refit {
 public:
  // The model as it stands.
  struct Present {
    const Landmarks& map;
    const FullSolver& solver;
    const RewardScales& scales;
    float pivot, width;
  };

  Refit(const Landmarks& map, std::uint64_t seed)
      : columns_(map.columns()), search_(map.bumps().capacity(), columns_.size(), seed) {}

  // Does a slice of the work. Returns whether `bumps` and `solver` are ready.
  bool advance(const Present& now, const Coreset& sample) {
    follow(now.map.columns());
    z_.resize(bumps().room_needed());
    raw_.resize(padded(columns_.size()));
    slopes_.resize(columns_.size());
    const std::vector<Coreset::Round> rounds = sample.rounds();
    const auto after = [&](std::int64_t time) {
      return std::partition_point(rounds.begin(), rounds.end(),
                                  [&](const Coreset::Round& each) { return each.time <= time; });
    };
    const auto read = [&](const Coreset::Round& round) {
      sample.write_context(round.row, raw_.data());
      now.map.frames().standardize(raw_.data(), z_.data());
    };
    const std::size_t stride = 1 + rounds.size() / (kMeasured + 1);
    for (double left = std::max(kSlice, kLeastRounds * replay_cost()); left > 0;) {
      const auto next = after(visited_);
      if (stage_ == kSurvey && next != rounds.end()) {
        read(*next);
        survey(now, *next, (next - rounds.begin()) % stride == 0);
        visited_ = next->time, left -= reading_cost();
      } else if (stage_ == kSurvey) {
        search_.end_survey(now.map.frames());
        stage_ = kChoice, visited_ = 0;
      } else if (stage_ == kChoice && !search_.is_over()) {
        // A candidate that has left the sample since is stood in for by the next round.
        const auto candidate = after(search_.take_candidate() - 1);
        if (candidate == rounds.end()) continue;
        read(*candidate);
        search_.consider(z_.data(), work_);
        left -= reading_cost() + learning_cost(bumps().count());
      } else if (stage_ == kChoice) {
        start_trials(now);
        stage_ = kReplay, left -= kNewMemory * replay_cost();
      } else if (heads() < now.solver.heads()) {
        for (Trial& trial : trials_) trial.solver.add_heads_up_to(trial.solver.heads() + 1);
        left -= kNewMemory * replay_cost();
      } else if (next != rounds.end()) {
        read(*next);
        replay(now, *next);
        visited_ = next->time, left -= replay_cost();
      } else if (trials_.size() > 1) {
        drop_the_loser();
        left -= heads() * replay_cost();
      } else {
        return true;
      }
    }
    return false;
  }

  // Keeps this share of what it has learned.
  void fade(double kept) {
    for (Trial& trial : trials_) {
      for (std::size_t head = 0; head < heads(); ++head) trial.solver.fade(head, kept, work_);
    }
  }

  Bumps& bumps() { return search_.bumps(); }
  FullSolver& solver() { return trials_[0].solver; }

  void serialize(Archive& archive, const Landmarks& map, std::size_t most_heads) {
    archive.vector("columns", columns_);
    archive.require(std::is_sorted(columns_.begin(), columns_.end()) &&
                        std::includes(map.columns().begin(), map.columns().end(), columns_.begin(),
                                      columns_.end()),
                    "columns", "has some that the model lacks");
    archive.value("stage", stage_, kSurvey, kReplay);
    archive.count("visited", visited_);
    archive.part("search", search_, columns_.size());
    if (stage_ != kReplay) return;
    std::uint64_t n_heads = heads(), n_trials = trials_.size();
    archive.value("heads", n_heads, 0, most_heads);
    archive.value("trials", n_trials, 1, std::size(kShares));
    for (std::size_t i = 0; i < n_trials; ++i) {
      if (archive.loading()) trials_.push_back({FullSolver(n_heads, 0)});
      archive.part("trial" + std::to_string(i), trials_[i].solver, size());
    }
    archive.members("losses", trials_, &Trial::loss, -HUGE_VAL, HUGE_VAL);
  }

 private:
  enum Stage : std::uint8_t { kSurvey, kChoice, kReplay };

  // A solver that learns the sample, and the log loss of predicting each round before it does.
  struct Trial {
    FullSolver solver;
    double loss = 0;
  };

  // The kernel's prior variance in each trial, as a share of the rewards' spread.
  static constexpr double kShares[] = {100, 0.3};
  static constexpr std::size_t kFree = 0, kFaint = 1;
  static constexpr double kDecisiveEvidence = 10;
  // What every round weighs as a candidate for a landmark, beside its squared error.
  static constexpr double kBaseNeed = 0.003;
  // The most rounds that tell the features' relevance and spread.
  static constexpr std::size_t kMeasured = 512;

  // Work is counted in multiplications, so that a seed fixes the actions on any machine. A slice
  // takes a few milliseconds, unless it would then gain too little on the rounds that keep coming.
  static constexpr double kSlice = 1 << 25, kLeastRounds = 8;
  // A covariance in memory that is touched for the first time costs this many rounds.
  static constexpr double kNewMemory = 8;

  static double learning_cost(double size) { return 1.5 * size * size; }
  double reading_cost() const {
    return 2.0 * padded(columns_.size()) * (search_.bumps().capacity() + kGroup);
  }
  double replay_cost() const {
    return reading_cost() + std::size(kShares) * learning_cost(size() + 1);
  }

  std::size_t size() const { return columns_.size() + search_.bumps().count(); }
  std::size_t heads() const { return trials_.empty() ? 0 : trials_[0].solver.heads(); }

  void follow(const std::vector<std::int32_t>& columns) {
    if (columns.size() == columns_.size()) return;
    search_.insert(insertion_between(columns_, columns), [&](const Insertion& features) {
      for (Trial& trial : trials_) {
        trial.solver.reserve(heads(), features.width);
        trial.solver.insert(features);
      }
    });
    columns_ = columns;
  }

  // As this solver sees the round whose features are in `z_`. It has the noise of its own time, or
  // one from a wild start would teach more with each refit, as the rewards grow precise.
  Round see(const Present& now, const FullSolver& solver, const Coreset::Round& round) const {
    const Belief belief = solver.believe(round.action, z_.data(), round.rest);
    const float score = tempered(belief.score, solver.temper(round.action), now.pivot);
    return {Link::kLogistic,
            belief.score,
            through_link(score, Link::kLogistic),
            float(round.reward),
            float(round.weight),
            belief.variance,
            0,
            round.noise,
            now.pivot};
  }

  // The round's row is in `z_`, as it is for `survey` and `replay`.
  double present_error(const Present& now, const Coreset::Round& round) {
    now.map.bumps().extend(z_.data());
    return round.reward - see(now, now.solver, round).predicted;
  }

  void survey(const Present& now, const Coreset::Round& round, bool measured) {
    const double error = present_error(now, round);
    search_.nominate(round.time,
                     round.weight * (error * error + kBaseNeed * now.width * now.width));
    if (!measured) return;
    const float* weights = now.solver.weights(round.action);
    now.map.bumps().gradient(z_.data(), weights, slopes_.data());
    for (std::size_t j = 0; j < slopes_.size(); ++j) slopes_[j] += weights[j];
    search_.measure(z_.data(), slopes_.data());
  }

  void start_trials(const Present& now) {
    for (const double share : kShares) {
      trials_.push_back({now.solver.successor(columns_.size(), search_.prior(),
                                              1 / now.scales.precision(share))});
    }
  }

  void replay(const Present& now, Coreset::Round each) {
    // The rounds that were dropped speak through the predictions that they taught.
    if (each.borrowed > 0) each.reward -= each.borrowed / each.weight * present_error(now, each);
    bumps().extend(z_.data());
    for (auto& [solver, loss] : trials_) {
      const Round round = see(now, solver, each);
      const Step step = solver.learn(each.action, z_.data(), round, work_);
      const double score = std::clamp(
          tempered(round.score, temper(round.noise * step.variance), round.pivot), -30.0f, 30.0f);
      loss += each.weight * log_loss(score, each.reward) / now.scales.noise;
    }
  }

  // Where rewards are noisy or linear, a freer kernel would only chase the noise.
  void drop_the_loser() {
    const bool faint_wins = trials_[kFaint].loss + kDecisiveEvidence < trials_[kFree].loss;
    trials_.erase(trials_.begin() + (faint_wins ? kFree : kFaint));
  }

  std::vector<std::int32_t> columns_;  // the common ones, as of the last slice
  std::uint8_t stage_ = kSurvey;
  std::int64_t visited_ = 0;  // the time of the last round that this stage's pass has seen
  LandmarkSearch search_;
  std::vector<Trial> trials_;
  // Scratch.
  Buffer<float> z_;
  Buffer<double> raw_, slopes_;
  FullSolver::Work work_;
};

}  // namespace fastcb
