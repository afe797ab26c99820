// Boosted trees that all the outputs share, of which the oldest are forever being grown anew.
//
// A split is judged on a few random projections of the gradient (Iosipoi and Vakhrushev, 2022), at
// thresholds drawn from the node's own rows (Geurts, Ernst and Wehenkel, 2006).
#pragma once

#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

#include "fastcb/base/random.hpp"
#include "fastcb/features/frames.hpp"
#include "fastcb/models/round.hpp"

namespace fastcb {

inline constexpr std::size_t kSketchSize = 8, kThresholds = 8;
using Sketch = std::array<float, kSketchSize>;

struct Threshold {
  float gain, value;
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

  explicit Forest(std::size_t outputs)
      : splits_(kTrees * kLeaves), leaves_(kTrees * kLeaves, outputs) {}

  // `outputs` is padded.
  void predict(const float* inputs, float* outputs) const {
    std::int32_t nodes[kTrees];
    std::fill_n(nodes, kTrees, 1);
    // Level by level, so that no step waits for the one before it.
    for (std::size_t level = 0; level < kDepth; ++level) {
      for (std::size_t tree = 0; tree < kTrees; ++tree)
        nodes[tree] = child(tree, nodes[tree], inputs);
    }
    for (std::size_t tree = 0; tree < kTrees; ++tree)
      nodes[tree] = tree * kLeaves + nodes[tree] - kLeaves;
    FASTCB_KERNEL(add_rows(leaves_, nodes, kTrees, outputs));
  }

  // Replaces the oldest tree. `write_gradient(row)` fills that row of the sample from its outputs,
  // which are kept up to date.
  template <class WriteGradient>
  void regrow(Sample& sample, WriteGradient write_gradient) {
    const std::size_t tree = oldest_, width = leaves_.width();
    sums_.reset(kLeaves, width), sizes_.reset(kLeaves, width);
    oldest_ = (oldest_ + 1) % kTrees;
    find_leaves(tree, sample);
    add_tree(tree, -1, sample);
    draw_projections();
    sketches_.resize(sample.weights.size());
    rows_.resize(sample.weights.size());
    std::iota(rows_.begin(), rows_.end(), 0);
    for (const std::int32_t row : rows_) {
      write_gradient(row);
      Sketch sketch{};
      for (std::size_t k = 0; k < width; ++k) {
        for (std::size_t i = 0; i < kSketchSize; ++i)
          sketch[i] += sample.gradients[row][k] * projections_[k][i];
      }
      float size = 0;
      for (std::size_t k = 0; k < width; ++k) size += std::fabs(sample.gradients[row][k]);
      sketch.back() = kLeastSize * sample.weights[row] + size;
      sketches_[row] = sketch;
    }
    grow(tree, 1, rows_.data(), rows_.size(), sample.inputs);
    find_leaves(tree, sample);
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
    archive.value("oldest", oldest_, 0, kTrees - 1);
    archive.part("random", random_);
    archive.members("inputs", splits_, &Split::input, 0, inputs - 1);
    archive.members("thresholds", splits_, &Split::threshold, -HUGE_VAL, HUGE_VAL);
    leaves_.serialize(archive, "leaves", 0, leaves_.rows(), -1, 1);
  }

 private:
  static constexpr std::size_t kTrees = 128, kDepth = 6, kLeaves = 1 << kDepth;
  static constexpr std::size_t kLeastRows = 4, kMostTries = 32;  // for a split
  static constexpr float kRate = 0.2f;
  // In absolute values of the gradient.
  static constexpr float kPrior = 0.7f, kLeastSize = 0.1f, kLeastGain = 0.5f;

  // By default it tests the constant input, and sends every row one way.
  struct Split {
    std::int32_t input = 0;
    float threshold = 2;
  };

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
    projections_.resize(leaves_.width());
    for (Sketch& signs : projections_) {
      std::uint64_t bits = random_.bits();
      for (float& sign : signs) sign = (bits >>= 1) & 1 ? 1 : -1;
    }
  }

  void grow(std::size_t tree, std::size_t node, std::int32_t* rows, std::size_t count,
            const Table<float>& inputs) {
    if (node >= kLeaves) return;
    Split& split = splits_[tree * kLeaves + node] = find_split(rows, count, inputs);
    std::int32_t* const upper = std::partition(rows, rows + count, [&](std::int32_t row) {
      return !(inputs[row][split.input] > split.threshold);
    });
    grow(tree, 2 * node, rows, upper - rows, inputs);
    grow(tree, 2 * node + 1, upper, rows + count - upper, inputs);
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
    // Thresholds lie just above some rows, of which those with large gradients are likelier.
    const float* picked[kThresholds];
    for (const float*& row : picked) {
      const std::int32_t one = rows[random_.below(count)], other = rows[random_.below(count)];
      row = inputs[sketches_[one].back() > sketches_[other].back() ? one : other];
    }
    const std::size_t varying = inputs.width() - 1,
                      tries = std::min<std::size_t>(std::ceil(0.7 * varying), kMostTries);
    // A stretch of the inputs at a stride that reaches them all.
    std::size_t at = random_.below(varying), stride = 1 + random_.below(varying);
    while (std::gcd(stride, varying) > 1) ++stride;
    for (std::size_t i = 0; i < tries; ++i, at = (at + stride) % varying) {
      const std::size_t j = 1 + at;
      float thresholds[kThresholds];
      for (std::size_t k = 0; k < kThresholds; ++k) thresholds[k] = picked[k][j] + 1e-4f;
      const Threshold cut = FASTCB_KERNEL(best_cut(inputs[0] + j, inputs.stride(), sketches_.data(),
                                                   rows, count, thresholds, total, kPrior));
      if (cut.gain > gain) gain = cut.gain, best = {std::int32_t(j), cut.value};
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
  std::uint64_t oldest_ = 0;
  Random random_{2};

  // Scratch.
  std::vector<Sketch> projections_, sketches_;
  std::vector<std::int32_t> rows_, reached_;
  Table<float> sums_, sizes_;
};

}  // namespace fastcb
