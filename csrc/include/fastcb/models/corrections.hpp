// Many linear scores of one row, which all move in one pass over it: the policies of a cover.
#pragma once

#include <algorithm>

#include "fastcb/features/scaler.hpp"

#define FASTCB_KERNEL_FILE "fastcb/models/corrections.inl"
#include "fastcb/simd/each_isa.inl"

namespace fastcb {

class Corrections {
 public:
  Corrections(int n_features, HalfLife half_life)
      : scaler_(n_features, {kFreeColumns, kMostColumns}, half_life), half_life_(half_life) {}
  Corrections(const Corrections&) = delete;

  // The scores that are there so far move to their new places, and the others start at 0.
  void reserve(std::size_t count) {
    for (auto* each : {&common_, &rare_}) each->reserve(each->rows(), count);
  }
  void spread(const Insertion& scores) {
    for (auto* each : {&common_, &rare_}) each->insert(scores);
  }

  // `scores`, and `steps` below, are padded.
  void score(const Row& x, float* scores) {
    read(x);
    FASTCB_KERNEL(add_up_rows(source_->common_, row_.z.data(), source_->rare_, row_.rare, scores));
  }

  // From now on it only scores, by the weights of `original`. Call this whenever those have moved.
  void follow(const Corrections& original) { source_ = &original, stamp_ = 0; }

  // Moves the scores at x by `steps`, changing the weights as little as possible.
  void move(const Row& x, const float* steps) {
    read(x);
    stamp_ = 0;
    while (scaler_.admit(row_, *this)) scaler_.transform(x, row_);
    FASTCB_KERNEL(move_rows(common_, row_.z.data(), rare_, row_.rare, steps));
    const bool due = --wait_ <= 0;
    if (!scaler_.observe(row_) && !due) return;
    scaler_.review(*this);
    wait_ = rows_between_reviews(scaler_.rows(), half_life_);
  }

  void serialize(Archive& archive) {
    archive.part("contexts", scaler_);
    archive.value("wait", wait_);
    if (archive.loading()) {
      common_.reset(1 + scaler_.size(), common_.width());
      rare_.reset(scaler_.rare_slots(), rare_.width());
    }
    common_.serialize(archive, "common", 0, common_.rows());
    rare_.serialize(archive, "rare", 0, scaler_.rare_slots());
    stamp_ = 0;
  }

  // For the Scaler.
  void add_rare_up_to(std::size_t slots) { rare_.add_rows_up_to(slots); }

  void insert(const Insertion& columns) {
    Table<float> longer(1 + columns.width, common_.width());
    std::copy_n(common_[0], common_.width(), longer[0]);
    for (std::size_t j = 0; j < columns.places.size(); ++j) {
      std::copy_n(common_[1 + j], common_.width(), longer[1 + columns.places[j]]);
    }
    common_ = std::move(longer);
  }

  void convert(const Move& move) {
    float* weights = common_[1 + move.place];
    for (std::size_t i = 0; i < common_.width(); ++i)
      common_[0][i] -= move.shift * (weights[i] /= move.factor);
  }

 private:
  static constexpr std::size_t kFreeColumns = 64, kMostColumns = 1 << 22;

  void read(const Row& x) {
    if (std::exchange(stamp_, 0) != x.stamp()) source_->scaler_.transform(x, row_);
    stamp_ = x.stamp();
  }

  const Corrections* source_ = this;
  Scaler scaler_;
  HalfLife half_life_;
  double wait_ = 0;
  Table<float> common_{1};  // a row of intercepts, then one for each column
  Table<float> rare_;
  Features row_;
  std::uint64_t stamp_ = 0;
};

}  // namespace fastcb
