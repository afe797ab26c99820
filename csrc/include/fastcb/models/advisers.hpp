// The nonlinear learners that advise a linear model: a network and, in an ensemble, boosted trees.
// Each advises in both views of Logits, and learns from one Replay a little in every round.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "fastcb/features/dense_inputs.hpp"
#include "fastcb/models/blend.hpp"
#include "fastcb/models/forest.hpp"
#include "fastcb/models/logits.hpp"
#include "fastcb/models/perceptron.hpp"
#include "fastcb/models/rewards.hpp"

namespace fastcb {

// What the linear model has found out about the rewards.
struct Background {
  RewardScales scales;
  float width, offset, usual_variance;
  double steady;  // the rounds since the last change that it found
};

class Advisers {
 public:
  struct Options {
    std::int64_t n_units = 64;
    std::int64_t memory = 16384;  // in rounds
    double effort = 1;            // multiplies the work of learning
    bool trees = false;
  };

  struct Work {
    DenseInputs::Scratch sides[2];
    Perceptron::Work network;
    Table<float> logits;    // a row for each adviser
    Buffer<float> outputs;  // the forest's, for the last row that it was asked about
    Forest::Leaves leaves;  // likewise
    Buffer<float> whims;
    float commons[Blend::kMostAdvisers] = {};  // what each would add to the model's best logit
  };

  Advisers(const Shape& shape, HalfLife half_life, const Options& options)
      : half_life_(half_life),
        effort_(in_range("effort", options.effort, 0.1, 100.0)),
        heads_(shape.n_action_features ? 1 : shape.n_actions),
        inputs_(shape, half_life),
        replay_(shape, std::min<double>(in_range("memory", options.memory, std::int64_t{64},
                                                 Replay::kMostRounds),
                                        64 + 3 * half_life.remembered(HUGE_VAL))),
        network_(in_range("n_units", options.n_units, 1, 4096), Logits::outputs(heads_)),
        blend_(Logits::kViews * (1 + options.trees)) {
    if (options.trees) forest_.emplace(Logits::outputs(heads_));
  }

  // Leaves each adviser's logits for the first `count` actions in `work`. Candidates go in batches.
  void consult(const Row& x, std::size_t count, const Background& background, Work& work) const {
    const std::size_t rows = inputs_.has_candidates() ? count : 1;
    const Logits logits = this->logits(background);
    if (work.logits.width() < count) work.logits.reset(Blend::kMostAdvisers, count);
    work.outputs.resize(padded(Logits::outputs(heads_)));
    work.whims.resize(std::max(work.whims.size(), rows));
    network_.prepare(work.network);
    for (std::size_t first = 0; first < rows; first += kBatch) {
      const std::size_t some = std::min(kBatch, rows - first);
      for (std::size_t i = 0; i < some; ++i) {
        float* const row = network_.input(work.network, i);
        if (i == 0) {
          inputs_.write(DenseInputs::kContext, x, work.sides[0], row);
        } else {
          std::copy_n(network_.input(work.network, 0), inputs_.size(), row);
        }
        if (inputs_.has_candidates())
          inputs_.write(DenseInputs::kCandidate, x.candidates()[first + i], work.sides[1], row);
      }
      network_.forward(work.network, some, &Layer::averages);
      for (std::size_t i = 0; i < some; ++i) {
        const auto write = [&](const float* outputs, std::size_t adviser) {
          logits.write_independent(outputs, background.offset, work.logits[adviser] + first + i);
          if (logits.exclusive > 0) logits.write_exclusive(outputs, work.logits[adviser + 1]);
        };
        write(work.network.outputs[i], 0);
        if (inputs_.has_candidates()) work.whims[first + i] = whim(network_.input(work.network, i));
        if (!forest_) continue;
        forest_->predict(network_.input(work.network, i), work.leaves, work.outputs.data());
        write(work.outputs.data(), Logits::kViews);
      }
    }
  }

  // Moves the model's scores toward what was just consulted.
  void amend(float* scores, float* variances, std::size_t count, const Background& background,
             Work& work) const {
    const std::size_t leader = std::max_element(scores, scores + count) - scores;
    float common = 0, leading = 0, trust = 0;
    for_each_adviser(background, [&](std::size_t k) {
      // A late update has no candidate but the chosen one, and so no leader.
      work.commons[k] = inputs_.has_candidates() ? 0 : work.logits[k][leader] - scores[leader];
      common += blend_.common(k) * work.commons[k], leading += blend_.own(k) * work.commons[k];
      trust += blend_.own(k);
    });
    // A linear model is surest between the candidates that it has tried, where a peak may lie. So
    // in the first rounds any of them may be thought to close its gap. A half-life must not keep
    // those rounds from ending.
    const float top = scores[leader], age = 1 + std::max(rounds_, background.steady) / kBoldRounds;
    const float boldness = kFirstBoldness / (age * age * background.scales.noise);
    const float replaced = kReplacedVariance * std::min(trust, 1.0f);
    for (std::size_t a = 0; a < count; ++a) {
      float advice = -leading - trust * scores[a];
      for_each_adviser(background,
                       [&](std::size_t k) { advice += blend_.own(k) * work.logits[k][a]; });
      // Advice cannot be checked where an action is left alone, and must not shut it out there.
      const float heeded = 1 / (1 + variances[a] / (kHalfHeeded * background.usual_variance));
      const float gap = top - scores[a];
      scores[a] += common + heeded * advice;
      variances[a] *= 1 - heeded * replaced;
      if (inputs_.has_candidates()) variances[a] += boldness * gap * gap * work.whims[a];
    }
  }

  // Weighs the advice in `work` by how the model's round turned out. The model has `kept` this
  // share of its evidence, and so do the advisers.
  void judge(int action, const Round& round, double kept, const Background& background,
             const Work& work) {
    Blend::Terms terms{};
    for_each_adviser(background, [&](std::size_t k) {
      terms[2 * k] = work.logits[k][action] - round.score - work.commons[k];
      terms[2 * k + 1] = work.commons[k];
    });
    if (!blend_.learn(terms, round, rounds_)) kept = 0;
    if (kept >= 1) return;
    // The world has changed, so the advisers earn their trust anew, and learn from the next rounds
    // as they did from the first.
    blend_.restart();
    replay_.keep_newest(8 + kept * replay_.size());
    rounds_ *= kept;
  }

  // `work` holds the advice for this round.
  void learn(const Row& x, int action, const Round& round, const Background& background,
             Work& work) {
    inputs_.observe(x, work.sides, *this);
    const Row* chosen = inputs_.has_candidates() ? &*work.sides[1].row : nullptr;
    const Replay::Round feedback{action, round.reward, round.weight, background.offset, 1, {}};
    replay_.add(feedback, x, chosen);
    rounds_ = half_life_.remembered(rounds_ + 1), ++fresh_;
    // Early rounds are learned more often, since each is then a larger part of what is known.
    const double replays =
        effort_ * std::max(kFirstReplays * std::pow(1 + rounds_ / 1000, -0.9), 2.0);
    const Logits logits = this->logits(background);
    for (network_credit_ += replays; network_credit_ >= kBatch; network_credit_ -= kBatch)
      train_network(logits, work);
    if (!forest_) return;
    gradient_.resize(work.outputs.size());
    logits.write_gradient(work.outputs.data(), feedback, std::min(round.weight, 1.0f),
                          gradient_.data());
    forest_->step(work.leaves, gradient_.data());
    const std::size_t rows = forest_rows();
    forest_credit_ += kForestShare * replays;
    if (forest_credit_ < rows + 64) return;
    forest_credit_ = 0;
    train_forest(rows, logits, work);
  }

  // After this, `add_actions` cannot fail.
  Insertion reserve_actions(std::size_t count) {
    network_.reserve_outputs(Logits::outputs(count));
    if (forest_) forest_->reserve_outputs(Logits::outputs(count));
    return Logits::widened(heads_, count);
  }

  void add_actions(std::size_t count, const Insertion& outputs) {
    network_.insert_outputs(outputs);
    if (forest_) forest_->insert_outputs(outputs);
    heads_ = count;
  }

  void serialize(Archive& archive) {
    archive.value("rounds", rounds_, 0, 1e18);
    archive.value("network_credit", network_credit_, 0, 1e6);
    archive.value("forest_credit", forest_credit_, 0, 1e6);
    archive.value("fresh", fresh_);
    archive.part("inputs", inputs_);
    archive.part("replay", replay_, heads_);
    archive.part("network", network_, inputs_.size());
    if (forest_) archive.part("forest", *forest_, inputs_.size());
    archive.part("blend", blend_);
  }

  // For DenseInputs.
  void insert(const Insertion& insertion) {
    network_.insert(insertion);
    if (forest_) forest_->insert(insertion);
  }

  void convert(const Move& move) {
    network_.convert(move);
    if (forest_) forest_->convert(move);
  }

 private:
  static constexpr std::size_t kBatch = Perceptron::kBatch;
  static constexpr double kFirstReplays = 60;  // in a round
  // A few trees at a time learn from a sample, which takes some milliseconds.
  static constexpr std::size_t kTreesAtOnce = 6, kForestValues = 1 << 20;
  static constexpr std::size_t kLeastForestRows = 256, kMostForestRows = 2048;
  static constexpr double kForestShare = 0.55;  // of the replays
  static constexpr float kLeastTrust = 0.05f;   // in a view, so that it goes on being learned
  // Trusted advice knows more than the linear model does, which explores too much for it.
  static constexpr float kReplacedVariance = 0.75f;
  static constexpr float kFirstBoldness = 8, kBoldRounds = 100;
  static constexpr float kHalfHeeded = 20;  // at this many usual variances

  // A wave over the inputs, from 0 to 1, which is another one in each round.
  float whim(const float* inputs) const {
    Random random(rounds_ + 1e6 * network_credit_);  // which moves even under a half-life
    float phase = 2 * M_PI * random.uniform();
    const float frequency = 10 / std::sqrt(inputs_.size());
    for (std::size_t j = 1; j < inputs_.size(); ++j)
      phase += frequency * (random.uniform() - 0.5) * inputs[j];
    return std::sin(phase) * std::sin(phase);
  }

  // Only among coins can just one action pay.
  bool may_be_exclusive(const Background& background) const {
    return heads_ > 1 && background.scales.noise == 1;
  }

  template <class Visit>
  void for_each_adviser(const Background& background, Visit visit) const {
    const std::size_t step = may_be_exclusive(background) ? 1 : Logits::kViews;
    for (std::size_t k = 0; k < Logits::kViews * (1u + forest_.has_value()); k += step) visit(k);
  }

  Logits logits(const Background& background) const {
    const auto& [level, spread, noise] = background.scales;
    float trust[Logits::kViews] = {kLeastTrust, kLeastTrust};
    for_each_adviser(background,
                     [&](std::size_t k) { trust[k % Logits::kViews] += blend_.own(k); });
    const float exclusive = may_be_exclusive(background) ? trust[1] / (trust[0] + trust[1]) : 0;
    return {heads_, float(level), float(std::sqrt(spread)),
            std::max<float>(noise, background.width / 4), exclusive};
  }

  void write_inputs(const Replay::Round& round, Work& work, float* out) const {
    inputs_.write(DenseInputs::kContext, replay_.view(round, 0), work.sides[0], out);
    if (inputs_.has_candidates())
      inputs_.write(DenseInputs::kCandidate, replay_.view(round, 1), work.sides[1], out);
  }

  void train_network(const Logits& logits, Work& work) {
    drawn_.resize(kBatch);
    replay_.draw(std::min({std::exchange(fresh_, 0), kBatch / 2, replay_.size()}), drawn_);
    network_.prepare(work.network);
    for (std::size_t i = 0; i < kBatch; ++i)
      write_inputs(*drawn_[i].round, work, network_.input(work.network, i));
    network_.blur(work.network, replay_.size());
    network_.forward(work.network, kBatch, &Layer::weights);
    for (std::size_t i = 0; i < kBatch; ++i) {
      const auto [round, weight] = drawn_[i];
      Replay::note_error(*round, logits.write_gradient(work.network.outputs[i], *round, weight,
                                                       work.network.gradients[i]));
    }
    network_.backward(work.network, replay_.size());
  }

  // Fewer where they are wide or have many outputs, so that no update takes long.
  std::size_t forest_rows() const {
    const std::size_t values = inputs_.size() + kTreesAtOnce * Logits::outputs(heads_);
    return std::min(replay_.size(),
                    std::clamp(kForestValues / values, kLeastForestRows, kMostForestRows));
  }

  void train_forest(std::size_t rows, const Logits& logits, Work& work) {
    drawn_.resize(rows);
    replay_.draw(rows == replay_.size() ? rows : 0, drawn_);
    sample_.inputs.reset(rows, inputs_.size());
    for (auto* each : {&sample_.outputs, &sample_.gradients})
      each->reset(rows, Logits::outputs(heads_));
    sample_.weights.resize(rows);
    for (std::size_t i = 0; i < rows; ++i) {
      write_inputs(*drawn_[i].round, work, sample_.inputs[i]);
      forest_->predict(sample_.inputs[i], work.leaves, sample_.outputs[i]);
      sample_.weights[i] = drawn_[i].weight;
    }
    for (std::size_t tree = 0; tree < kTreesAtOnce; ++tree) {
      forest_->regrow(sample_, [&](std::size_t i) {
        logits.write_gradient(sample_.outputs[i], *drawn_[i].round, drawn_[i].weight,
                              sample_.gradients[i]);
      });
    }
  }

  HalfLife half_life_;
  double effort_;
  std::size_t heads_;
  DenseInputs inputs_;
  Replay replay_;
  Perceptron network_;
  std::optional<Forest> forest_;
  Blend blend_;
  double rounds_ = 0;                              // as far as they still count
  double network_credit_ = 0, forest_credit_ = 0;  // the rows that each may yet learn
  std::uint64_t fresh_ = 0;                        // the rounds that the network has yet to see

  // Scratch.
  std::vector<Replay::Drawn> drawn_;
  Buffer<float> gradient_;
  Forest::Sample sample_;
};

}  // namespace fastcb
