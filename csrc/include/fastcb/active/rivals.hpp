// The classifiers of Active Cover's cover: linear scores that all move in one pass over a row.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>

#include "fastcb/features/sparse_scaler.hpp"
#include "fastcb/features/standardizer.hpp"
#include "fastcb/learners/online_cover.hpp"  // for the kernels of its voters
#include "fastcb/models/wide.hpp"

namespace fastcb::active {

// Arrays with a value for each rival are padded. So are the rows of weights, one for each feature.
class Rivals {
 public:
  virtual ~Rivals() = default;

  virtual void score(const Row& x, float* scores) = 0;

  // Moves the scores at x by `steps`, changing the weights as little as possible.
  virtual void move(const Row& x, const float* steps) = 0;

  virtual void serialize(Archive& archive) = 0;
};

class DenseRivals final : public Rivals {
 public:
  explicit DenseRivals(Shape shape)
      : shape_(shape),
        size_(padded(shape.n_actions)),
        features_((shape.n_features + 3) / 4 * 4),
        standardizer_(shape.n_features),
        weights_((features_ + 1) * size_) {}

  void score(const Row& x, float* scores) override {
    const float* z = standardizer_.transform(x);
    FASTCB_KERNEL(corrections(weights_.data(), size_, z, features_, scores));
  }

  void move(const Row& x, const float* steps) override {
    const float* z = standardizer_.transform(x);
    FASTCB_KERNEL(move_corrections(weights_.data(), size_, z, features_, steps));
    standardizer_.learn(x);
  }

  void serialize(Archive& archive) override {
    archive.part("standardizer", standardizer_);
    archive.matrix("weights", weights_.data(), shape_.n_features + 1, shape_.n_actions, size_);
  }

 private:
  Shape shape_;
  std::size_t size_, features_;  // as the kernels define them
  Standardizer standardizer_;
  Buffer<float> weights_;
};

// A row costs its non-zeros, and only the columns that were learned from have weights.
class WideRivals final : public Rivals {
 public:
  explicit WideRivals(Shape shape) : count_(shape.n_actions), weights_(padded(count_)) {
    check_state_size("the cover, once it had seen every feature,",
                     4.0 * weights_.width() * shape.n_features);
    add_new_slots();
  }

  void score(const Row& x, float* scores) override {
    std::fill_n(scores, weights_.width(), 0.0f);
    for (const Term& term : scaler_.transform(x)) {
      if (term.slot != ColumnSlots::kUnseen) add(term.z, weights_[term.slot], scores);
    }
  }

  void move(const Row& x, const float* steps) override {
    weights_.reserve(scaler_.slots() + scaler_.transform(x).size());
    const std::vector<Term>& terms = scaler_.learn(x);
    add_new_slots();
    float squares = 0;
    for (const Term& term : terms) squares += term.z * term.z;
    for (const Term& term : terms) add(term.z / squares, steps, weights_[term.slot]);
  }

  void serialize(Archive& archive) override {
    archive.part("scaler", scaler_);
    add_new_slots();
    archive.matrix("weights", weights_[0], scaler_.slots(), count_, weights_.width());
  }

 private:
  void add(float times, const float* __restrict from, float* __restrict to) const {
    for (std::size_t block = 0; block < weights_.width(); block += kPadding) {
      for (std::size_t i = 0; i < kPadding; ++i) to[block + i] += times * from[block + i];
    }
  }

  void add_new_slots() {
    const std::size_t before = weights_.rows();
    weights_.resize(scaler_.slots());
    std::fill(weights_[before], weights_[weights_.rows()], 0.0f);
  }

  std::size_t count_;
  SparseScaler scaler_;
  History<float> weights_;
};

// `shape` counts the rivals as its actions.
inline std::unique_ptr<Rivals> make_rivals(Shape shape) {
  if (is_wide(shape)) return std::make_unique<WideRivals>(shape);
  return std::make_unique<DenseRivals>(shape);
}

}  // namespace fastcb::active
