// One dense row of bounded width, for the models that are not linear: a 1, the context's features,
// and then the candidate's, if actions have features.
//
// Each side has its common columns. Its rare ones are hashed into a sketch that follows them.
#pragma once

#include <optional>

#include "fastcb/base/shape.hpp"
#include "fastcb/features/scaler.hpp"

namespace fastcb {

// The `Owner` is told of every change, by `insert(Insertion)` and `convert(Move)`.
class DenseInputs {
 public:
  enum Side { kContext, kCandidate };

  // One for each side.
  struct Scratch {
    std::optional<Row> row;
    Features features;
  };

  DenseInputs(const Shape& shape, HalfLife half_life)
      : half_life_(half_life),
        declared_{shape.n_features, shape.n_action_features},
        scalers_{{shape.n_features, kRoom, half_life},
                 {shape.n_action_features, kRoom, half_life, /*chosen=*/true}} {}

  std::size_t size() const { return start(kCandidate) + width(kCandidate); }
  bool has_candidates() const { return declared_[kCandidate] > 0; }

  // Writes one side of the row.
  void write(Side side, const Row& x, Scratch& scratch, float* out) const {
    const Scaler& scaler = scalers_[side];
    scaler.transform(x, scratch.features);
    out[0] = 1;
    float* const sketch = std::copy_n(scratch.features.z.data(), scaler.size(), out + start(side));
    if (!sketched_[side]) return;
    std::fill_n(sketch, kSketch, 0.0f);
    for (const Term& term : scratch.features.rare) {
      const std::uint64_t hash = (term.column ^ term.column >> 7) * 0x9e3779b97f4a7c15u >> 32;
      sketch[hash * kSketch >> 32] += hash & 1 ? term.z : -term.z;
    }
  }

  void write(Side side, const Context& x, Scratch& scratch, float* out) const {
    write(side, as_row(side, x, scratch), scratch, out);
  }

  // Learns the scales from a round's context and chosen candidate.
  template <class Owner>
  void observe(const Row& x, Scratch (&scratch)[2], Owner& owner) {
    bool due = --wait_ <= 0;
    due |= observe(kContext, x, scratch[kContext].features, owner);
    if (has_candidates()) {
      const Row& chosen = as_row(kCandidate, x.candidates()[0], scratch[kCandidate]);
      due |= observe(kCandidate, chosen, scratch[kCandidate].features, owner);
    }
    if (!due) return;
    for (const Side side : {kContext, kCandidate}) {
      Relay<Owner> relay{*this, owner, side};
      scalers_[side].review(relay);
    }
    wait_ = rows_between_reviews(scalers_[kContext].rows(), half_life_);
  }

  void serialize(Archive& archive) {
    archive.value("wait", wait_);
    archive.array("sketched", sketched_, 2);
    archive.part("contexts", scalers_[kContext]);
    if (has_candidates()) archive.part("actions", scalers_[kCandidate]);
  }

 private:
  static constexpr Room kRoom{256, 4096};
  static constexpr std::size_t kSketch = 64;

  std::size_t width(Side side) const {
    return scalers_[side].size() + (sketched_[side] ? kSketch : 0);
  }
  std::size_t start(Side side) const { return 1 + (side == kContext ? 0 : width(kContext)); }

  const Row& as_row(Side side, const Context& x, Scratch& scratch) const {
    if (!scratch.row) scratch.row.emplace(declared_[side]);
    scratch.row->read(x);
    return *scratch.row;
  }

  template <class Owner>
  bool observe(Side side, const Row& x, Features& features, Owner& owner) {
    Relay<Owner> relay{*this, owner, side};
    do {
      scalers_[side].transform(x, features);
    } while (scalers_[side].admit(features, relay));
    return scalers_[side].observe(features);
  }

  // Carries a change in one side over to the whole row.
  template <class Owner>
  struct Relay {
    DenseInputs& self;
    Owner& owner;
    Side side;

    void add_rare_up_to(std::size_t) {
      if (self.sketched_[side]) return;
      Insertion columns{{}, self.width(side) + kSketch};
      for (std::size_t j = 0; j < self.width(side); ++j) columns.places.push_back(j);
      insert(columns);
      self.sketched_[side] = true;
    }

    void insert(const Insertion& columns) {
      const std::size_t first = self.start(side), added = columns.width - columns.places.size();
      Insertion whole{{}, self.size() + added};
      for (std::size_t j = 0; j < first; ++j) whole.places.push_back(j);
      for (const std::size_t place : columns.places) whole.places.push_back(first + place);
      for (std::size_t j = whole.places.size(); j < self.size(); ++j)
        whole.places.push_back(j + added);
      owner.insert(whole);
    }

    void convert(const Move& move) {
      owner.convert({self.start(side) + move.place, move.factor, move.shift});
    }
  };

  HalfLife half_life_;
  int declared_[2];
  Scaler scalers_[2];
  std::uint8_t sketched_[2] = {};
  double wait_ = 0;  // until the next review
};

}  // namespace fastcb
