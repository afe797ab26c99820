// Boosted trees that all the outputs share, of which the oldest are forever being grown anew.
//
// A split is judged on a few random projections of the gradient (Iosipoi and Vakhrushev, 2022), at
// thresholds drawn from the node's own rows (Geurts, Ernst and Wehenkel, 2006).
#pragma once

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>
#include <vector>

#include "fastcb/base/random.hpp"
#include "fastcb/features/frames.hpp"
#include "fastcb/models/round.hpp"

namespace fastcb {

inline constexpr std::size_t kSketchSize = 4, kPicked = 2;
using Sketch = std::array<float, kSketchSize>;  // of a row's gradient, and then the row's weight
using Picked = std::array<std::int32_t, kPicked>;

struct Threshold {
  float gain;
  std::int32_t input;
  float value;
};

}  // namespace fastcb

#define FASTCB_KERNEL_FILE "fastcb/models/forest.inl"
#include "fastcb/simd/each_isa.inl"

namespace fastcb {

class Forest {
 public:
  // Some rows to learn from.
  struct Sample {
    Table<float> inputs, outputs, gradients;
    std::vector<float> weights;
  };

  static constexpr std::size_t kMostTrees = 128;  // a saved forest keeps the number that it has
  using Leaves = std::array<std::int32_t, kMostTrees>;  // where a row ends in each tree

  explicit Forest(std::size_t outputs) { reset(outputs); }

  // `outputs` is padded.
  void predict(const float* inputs, Leaves& leaves, float* outputs) const {
    const std::size_t trees = trees_;
    std::fill_n(leaves.data(), trees, 1);
    // Level by level, so that no step waits for the one before it.
    for (std::size_t level = 0; level < kDepth; ++level) {
      for (std::size_t tree = 0; tree < trees; ++tree)
        leaves[tree] = child(tree, leaves[tree], inputs);
    }
    for (std::size_t tree = 0; tree < trees; ++tree) leaves[tree] += tree * kLeaves - kLeaves;
    FASTCB_KERNEL(add_rows(leaves_, leaves.data(), trees, outputs));
  }

  // Learns one row at once, by a step along its padded gradient. Another row follows as far as it
  // shares these leaves, so a mistake is not repeated until the trees have been grown anew.
  void step(const Leaves& leaves, const float* gradient) {
    FASTCB_KERNEL(add_to_rows(gradient, kStep / trees_, leaves.data(), trees_, leaves_));
  }

  // Replaces the oldest tree. `write_gradient(row)` fills that row of the sample from its outputs,
  // which are kept up to date.
  template <class WriteGradient>
  void regrow(Sample& sample, WriteGradient write_gradient) {
    const std::size_t tree = oldest_, width = leaves_.width();
    sums_.reset(kLeaves, width), sizes_.reset(kLeaves, width);
    oldest_ = (oldest_ + 1) % trees_;
    find_leaves(tree, sample);
    add_tree(tree, -1, sample);
    draw_projections();
    sketches_.resize(sample.weights.size());
    rows_.resize(sample.weights.size());
    std::iota(rows_.begin(), rows_.end(), 0);
    for (const std::int32_t row : rows_) {
      write_gradient(row);
      sketches_[row] = FASTCB_KERNEL(sketch(sample.gradients[row], projections_));
      sketches_[row].back() += kLeastSize * sample.weights[row];
    }
    grow(tree, 1, rows_.data(), rows_.size(), sample.inputs);
    fit_leaves(tree, sample);
    add_tree(tree, 1, sample);
  }

  void insert(const Insertion& inputs) {
    for (Split& split : splits_) split.input = inputs.places[split.input];
  }

  void convert(const Move& move) {
    for (Split& split : splits_) {
      if (std::size_t(split.input) == move.place)
        split.threshold = move.factor * split.threshold + move.shift;
    }
  }

  void reserve_outputs(std::size_t count) { leaves_.reserve(leaves_.rows(), count); }
  void insert_outputs(const Insertion& outputs) { leaves_.insert(outputs); }

  void serialize(Archive& archive, std::size_t inputs) {
    archive.value("trees", trees_, 1, kMostTrees);
    if (archive.loading()) reset(leaves_.width());
    archive.value("oldest", oldest_, 0, trees_ - 1);
    archive.part("random", random_);
    archive.members("inputs", splits_, &Split::input, 0, inputs - 1);
    archive.members("thresholds", splits_, &Split::threshold, -HUGE_VAL, HUGE_VAL);
    leaves_.serialize(archive, "leaves", 0, leaves_.rows(), -1e12, 1e12);
  }

 private:
  static constexpr std::size_t kTrees = 64, kDepth = 6, kLeaves = 1 << kDepth;
  static constexpr std::size_t kLeastRows = 4, kTriesPerBlock = 5, kMostTries = 16;  // for a split
  static constexpr float kRate = 0.3f, kStep = 1.5f;
  // In absolute values of the gradient.
  static constexpr float kPrior = 0.7f, kLeastSize = 0.1f, kLeastGain = 0.05f;

  // By default it tests the constant input, and sends every row one way.
  struct Split {
    std::int32_t input = 0;
    float threshold = 2;
  };

  void reset(std::size_t outputs) {
    splits_.assign(trees_ * kLeaves, {});
    leaves_.reset(trees_ * kLeaves, outputs);
  }

  // The root is node 1, and the children of node n are 2n and 2n + 1.
  std::int32_t child(std::size_t tree, std::int32_t node, const float* inputs) const {
    const Split& split = splits_[tree * kLeaves + node];
    return 2 * node + (inputs[split.input] > split.threshold);
  }

  void find_leaves(std::size_t tree, const Sample& sample) {
    reached_.assign(sample.weights.size(), 1);
    for (std::size_t level = 0; level < kDepth; ++level) {
      for (std::size_t row = 0; row < reached_.size(); ++row)
        reached_[row] = child(tree, reached_[row], sample.inputs[row]);
    }
  }

  void add_tree(std::size_t tree, float times, Sample& sample) {
    for (std::size_t row = 0; row < reached_.size(); ++row) {
      FASTCB_KERNEL(add_scaled(leaves_[tree * kLeaves + reached_[row] - kLeaves], times,
                               leaves_.stride(), sample.outputs[row]));
    }
  }

  void draw_projections() {
    projections_.reset(kSketchSize - 1, leaves_.width());
    for (std::size_t k = 0; k < leaves_.width(); ++k) {
      const std::uint64_t bits = random_.bits();
      for (std::size_t i = 0; i < projections_.rows(); ++i)
        projections_[i][k] = bits >> i & 1 ? 1 : -1;
    }
  }

  void grow(std::size_t tree, std::size_t node, std::int32_t* rows, std::size_t count,
            const Table<float>& inputs) {
    if (node >= kLeaves) {
      for (std::size_t i = 0; i < count; ++i) reached_[rows[i]] = node;
      return;
    }
    const Split split = splits_[tree * kLeaves + node] = find_split(rows, count, inputs);
    // Without a branch, which could not be predicted.
    std::size_t lower = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const std::int32_t row = std::exchange(rows[i], rows[lower]);
      rows[lower] = row;
      lower += !(inputs[row][split.input] > split.threshold);
    }
    grow(tree, 2 * node, rows, lower, inputs);
    grow(tree, 2 * node + 1, rows + lower, count - lower, inputs);
  }

  Split find_split(const std::int32_t* rows, std::size_t count, const Table<float>& inputs) {
    Split best;
    if (count < kLeastRows) return best;
    Sketch total{};
    for (std::size_t i = 0; i < count; ++i) {
      for (std::size_t k = 0; k < kSketchSize; ++k) total[k] += sketches_[rows[i]][k];
    }
    const float whole = std::inner_product(total.begin(), total.end() - 1, total.begin(), 0.0f);
    float gain = whole / (total.back() + kPrior) + kLeastGain;
    const std::size_t blocks = padded(inputs.width()) / kPadding;
    const std::size_t tries = std::min(kTriesPerBlock * blocks, kMostTries);
    for (std::size_t i = 0, block = random_.below(blocks); i < tries; ++i, ++block) {
      // Thresholds lie just above some rows, of which those with large gradients are likelier.
      Picked picked;
      for (std::int32_t& row : picked) {
        const std::int32_t one = rows[random_.below(count)], other = rows[random_.below(count)];
        row = sketches_[one].back() > sketches_[other].back() ? one : other;
      }
      const Threshold cut = FASTCB_KERNEL(best_cut(
          inputs, block % blocks * kPadding, sketches_.data(), rows, count, picked, total, kPrior));
      if (cut.gain > gain) gain = cut.gain, best = {cut.input, cut.value};
    }
    return best;
  }

  // A Newton step: on average the absolute value of a logistic gradient is twice its curvature.
  void fit_leaves(std::size_t tree, const Sample& sample) {
    for (std::size_t row = 0; row < reached_.size(); ++row) {
      const std::size_t leaf = reached_[row] - kLeaves;
      FASTCB_KERNEL(
          add_gradient(sample.gradients[row], leaves_.width(), sums_[leaf], sizes_[leaf]));
    }
    for (std::size_t leaf = 0; leaf < kLeaves; ++leaf) {
      for (std::size_t k = 0; k < leaves_.width(); ++k) {
        leaves_[tree * kLeaves + leaf][k] =
            tidy(kRate * sums_[leaf][k] / (sizes_[leaf][k] + kPrior));
      }
    }
  }

  std::vector<Split> splits_;
  Table<float> leaves_;
  std::uint64_t trees_ = kTrees, oldest_ = 0;
  Random random_{2};

  // Scratch.
  std::vector<Sketch> sketches_;
  std::vector<std::int32_t> rows_, reached_;
  Table<float> projections_, sums_, sizes_;
};

}  // namespace fastcb
