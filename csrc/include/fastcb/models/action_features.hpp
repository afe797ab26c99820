// The action structure for candidates that come as rows of features: one regression, on the
// context, the candidate and every product of the two.
//
// With a constant in front of each side, the solver's features are the table of products, row after
// row. Its score is bilinear, so the context is folded into the weights once a round, and a
// candidate then costs its own features alone. A rare column has a cell for each common one of the
// other side, and two rare columns have a cell once they have met.
#pragma once

#include <algorithm>
#include <cmath>

#include "fastcb/models/per_action.hpp"

namespace fastcb {

// In a fixed context, a candidate with the features u has the score slopes . u, and the variance
// squares . u^2 + linear . u. Each row starts with the constant's.
enum Folded { kSlopes, kSquares, kLinear, kFoldedRows };

struct Folding {
  Table<float> rows;
  Table<double> wide;  // the same past their constants
  // The variance also has (u - centers)' block (u - centers), for as many features as that has.
  Table<double> block;
  const float* centers = nullptr;
};

}  // namespace fastcb

#define FASTCB_KERNEL_FILE "fastcb/models/action_features.inl"
#include "fastcb/simd/each_isa.inl"

namespace fastcb {

class ActionFeatures {
 public:
  static constexpr bool kSharesSlopes = false;

  struct Scratch {
    Features context, action;
    std::optional<Row> candidate;
    Buffer<float> left, right, products;  // the two sides with their constants
    Table<float> cells;
    Folding folded;
    Buffer<double> filled;
    std::vector<Term> pairs;
    Table<float> whitened, gram;
  };

  ActionFeatures(const Shape& shape, Room room, HalfLife half_life)
      : n_action_features_(shape.n_action_features),
        contexts_(shape.n_features, room_for(kContext, shape, room), half_life),
        actions_(shape.n_action_features, room_for(kAction, shape, room), half_life, true) {
    if (!n_action_features_) refuse("this model needs a shape with action features");
  }

  std::size_t heads() const { return 1; }
  std::size_t size() const { return height() * width(); }
  std::size_t width() const { return actions_.size() + 1; }  // of the table
  const Scaler& contexts() const { return contexts_; }

  Group group(std::size_t i) const {
    const std::size_t j = i / width(), k = i % width();
    if (i == 0 || (j && !contexts_.frames().varies(j - 1)) ||
        (k && !actions_.frames().varies(k - 1))) {
      return Group::kConstant;
    }
    return !k ? Group::kContext : !j ? Group::kAction : Group::kProduct;
  }

  double changes(std::size_t i) const {
    const std::size_t j = i / width(), k = i % width();
    return std::min(j ? contexts_.frames().changes(j - 1) : HUGE_VAL,
                    k ? actions_.frames().changes(k - 1) : HUGE_VAL);
  }

  void read(const Row& x, Scratch& scratch) const {
    contexts_.transform(x, scratch.context);
    with_constant(scratch.context.z, height(), scratch.left);
  }

  // The scales come from the chosen rows alone, since a late update may have no others.
  void read_played(const Row& x, Scratch& scratch) const { read_candidate(x, 0, scratch); }

  template <class Solver, class Work>
  void score(const Row& x, const Solver& solver, float offset, bool exact, Work& work) const {
    Scratch& scratch = work.scratch;
    fold(solver, solver.leans(), offset, scratch);
    solver.write_block(width() - 1, scratch.folded.block);
    const Candidates& candidates = x.candidates();
    float *scores = work.scores.data(), *variances = work.variances.data();
    std::size_t done = 0;
    if (candidates.dense() && actions_.is_plain()) {
      // The kernel reads past the end of a row, so the last rows go one by one.
      done = work.count - std::min(work.count, (kPadding / 2 + width() - 2) / (width() - 1));
      with_typed(candidates.rows, candidates.dtype, [&](const auto* rows) {
        FASTCB_KERNEL(score_candidates(rows, done, actions_.frames().view(), scratch.folded, scores,
                                       variances));
      });
    }
    for (std::size_t a = 0; a < work.count; ++a) {
      // A missing value has made the score NaN.
      if (a >= done || scores[a] != scores[a]) score_one(x, a, scratch, scores[a], variances[a]);
    }
    if constexpr (Solver::kHasCovariance) {
      if (exact) add_exact_variances(x, solver, work);
    }
  }

  Played played(int, Scratch& scratch) const {
    return {0, multiply(scratch), believe_rare(scratch)};
  }

  template <class Owner>
  bool admit(Scratch& scratch, Owner& owner) {
    Relay<Owner> context{*this, owner, kContext}, action{*this, owner, kAction};
    // Pairs come last, since a column that has just become common needs none.
    return contexts_.admit(scratch.context, context) || actions_.admit(scratch.action, action) ||
           admit_pairs(scratch.pairs);
  }

  bool observe(const Scratch& scratch) {
    const bool due = contexts_.observe(scratch.context);
    return actions_.observe(scratch.action) || due;
  }

  void learn(const Scratch& scratch, int, const Round& round, Step step,
             const RewardScales& scales) {
    for_each_cell(*this, scratch,
                  [&](RareWeights& weights, const auto& terms, std::size_t cell, float times) {
                    weights.learn(terms, cell, times, step);
                  });
    for_each_rare([&](RareWeights& weights) { weights.finish(round, scales); });
  }

  template <class Owner>
  void review(Owner& owner, const RewardScales& scales) {
    Relay<Owner> context{*this, owner, kContext}, action{*this, owner, kAction};
    contexts_.review(context);
    actions_.review(action);
    const double contexts = contexts_.rare_per_row(), actions = actions_.rare_per_row();
    rare_[kContext].review(scales, contexts * width() * width());
    rare_[kAction].review(scales, actions * height() * height());
    rare_[kPairs].review(scales, contexts * actions);
  }

  template <class Visit>
  void for_each_rare(Visit visit) {
    for (RareWeights& each : rare_) visit(each);
  }

  void add_actions_up_to(std::size_t) {}

  void serialize(Archive& archive) {
    archive.part("contexts", contexts_);
    archive.part("actions", actions_);
    pairs_.serialize(archive, "pairs");
    archive.part("rare_contexts", rare_[kContext], contexts_.rare_slots(), width());
    archive.part("rare_actions", rare_[kAction], actions_.rare_slots(), height());
    archive.part("rare_pairs", rare_[kPairs], pairs_.size(), 1);
  }

 private:
  enum Side { kContext, kAction, kPairs };

  // Further pairs count as unseen. With so few, two seldom share a hash.
  static constexpr std::size_t kMostPairs = 1 << 24;

  // Where both sides do not fit, a side that is narrow keeps all its columns.
  static Room room_for(Side side, const Shape& shape, Room room) {
    const std::size_t even = std::sqrt(room.most), free = std::sqrt(16 * room.free);
    const std::size_t own = side == kContext ? shape.n_features : shape.n_action_features;
    const std::size_t other = side == kContext ? shape.n_action_features : shape.n_features;
    const std::size_t most = std::max(even, room.most / (other + 1)) - 1;
    return {own <= most && (own + 1) * (other + 1) <= 8 * room.free ? own : free, most};
  }

  std::size_t height() const { return contexts_.size() + 1; }

  static void with_constant(const Buffer<float>& z, std::size_t size, Buffer<float>& out) {
    out.resize(std::max(out.size(), padded(size) + kPadding));
    out[0] = 1;
    std::copy_n(z.data(), size - 1, &out[1]);
  }

  void read_candidate(const Row& x, std::size_t index, Scratch& scratch) const {
    if (!scratch.candidate) scratch.candidate.emplace(n_action_features_);
    scratch.candidate->read(x.candidates()[index]);
    actions_.transform(*scratch.candidate, scratch.action);
    with_constant(scratch.action.z, width(), scratch.right);
    scratch.pairs.clear();
    for (const Term& left : scratch.context.rare) {
      for (const Term& right : scratch.action.rare) {
        const std::uint64_t both = std::uint64_t(left.column) << 32 | right.column;
        const std::int32_t hash = (both ^ both >> 29) * 0x9e3779b97f4a7c15u >> 32;
        scratch.pairs.emplace_back(pairs_.find(hash), left.z * right.z, hash);
      }
    }
  }

  // The solver's own level stands in for the product of the constants.
  const float* multiply(Scratch& scratch) const {
    scratch.products.resize(std::max(scratch.products.size(), padded(size()) + kPadding));
    FASTCB_KERNEL(outer_product(scratch.left.data(), height(), scratch.right.data(), width(),
                                scratch.products.data()));
    scratch.products[0] = 0;
    return scratch.products.data();
  }

  // Calls `visit(weights, terms, cell, times)` for the rare weights that a candidate meets.
  template <class Self, class Visit>
  static void for_each_cell(Self& self, const Scratch& scratch, Visit visit) {
    for (std::size_t k = 0; !scratch.context.rare.empty() && k < self.width(); ++k) {
      visit(self.rare_[kContext], scratch.context.rare, k, scratch.right[k]);
    }
    for (std::size_t j = 0; !scratch.action.rare.empty() && j < self.height(); ++j) {
      visit(self.rare_[kAction], scratch.action.rare, j, scratch.left[j]);
    }
    visit(self.rare_[kPairs], scratch.pairs, 0, 1);
  }

  Belief believe_rare(const Scratch& scratch) const {
    Belief sum;
    for_each_cell(*this, scratch,
                  [&](const RareWeights& weights, const auto& terms, std::size_t cell,
                      float times) { weights.believe(terms, cell, times, sum); });
    return sum;
  }

  void fold(const DiagonalSolver& solver, const Table<float>* leans, float offset,
            Scratch& scratch) const {
    Table<float>& folded = scratch.folded.rows;
    scratch.folded.centers = solver.centers(0) + 1;
    if (folded.width() != width()) {
      scratch.folded.wide.reset(kFoldedRows, width() - 1);  // first, in case it throws
      folded.reset(kFoldedRows, width());
    }
    const float constant =
        FASTCB_KERNEL(fold_context(scratch.left.data(), height(), solver.weights(0),
                                   solver.centers(0), solver.variances(0), leans, folded));
    // The first feature is always 0, not the 1 that was folded.
    folded[kSlopes][0] += solver.level(0) + offset - solver.weights(0)[0];
    folded[kSquares][0] += constant + 1 / solver.mass(0) - solver.variances(0)[0];
    rare_[kContext].add(scratch.context.rare, folded[kSlopes], folded[kSquares]);
    for (std::size_t row = 0; row < kFoldedRows; ++row) {
      std::copy_n(folded[row] + 1, width() - 1, scratch.folded.wide[row]);
    }
  }

  // By the same kernel, so that equal candidates tie however they came.
  void score_one(const Row& x, std::size_t index, Scratch& scratch, float& score,
                 float& variance) const {
    read_candidate(x, index, scratch);
    const FrameView frames = actions_.frames().view();
    scratch.filled.resize(padded(width()));
    for (std::size_t k = 0; k < frames.size; ++k) {
      const double raw = scratch.action.raw[k];
      scratch.filled[k] = raw == raw ? raw : frames.means[k];
    }
    FASTCB_KERNEL(
        score_candidates(scratch.filled.data(), 1, frames, scratch.folded, &score, &variance));
    if (scratch.action.rare.empty()) return;
    scratch.cells.reset(2, height());
    rare_[kAction].add(scratch.action.rare, scratch.cells[0], scratch.cells[1]);
    Belief rare = FASTCB_KERNEL(weigh_cells(scratch.cells, scratch.left.data())), pairs;
    rare_[kPairs].believe(scratch.pairs, 0, 1, pairs);
    score += rare.score + pairs.score,
        variance += rare.variance + RareCells::kExplored * pairs.variance;
  }

  // A pass over the covariance is dear, so it makes one for each candidate or one for each of their
  // features, whichever are fewer.
  template <class Solver, class Work>
  void add_exact_variances(const Row& x, const Solver& solver, Work& work) const {
    Scratch& scratch = work.scratch;
    const bool by_feature = work.count > width();
    if (by_feature) {
      scratch.whitened.reset(width(), size() + 1);
      scratch.gram.reset(width(), width());
      for (std::size_t k = 0; k < width(); ++k) {
        scratch.right.assign(padded(width()) + kPadding, 0.0f);
        scratch.right[k] = 1;
        solver.whiten(0, k == 0, multiply(scratch), scratch.whitened[k], work.solver);
      }
      FASTCB_KERNEL(gram_matrix(scratch.whitened, scratch.gram));
    }
    for (std::size_t a = 0; a < work.count; ++a) {
      read_candidate(x, a, scratch);
      work.exact_variances[a] = believe_rare(scratch).variance;
      work.exact_variances[a] +=
          by_feature
              ? std::max(FASTCB_KERNEL(quadratic_form(scratch.gram, scratch.right.data())), 0.0)
              : solver.variance(0, multiply(scratch), work.solver);
    }
  }

  bool admit_pairs(const std::vector<Term>& pairs) {
    const std::size_t before = pairs_.size();
    for (const Term& pair : pairs) {
      if (pairs_.size() >= kMostPairs || pairs_.find(pair.column) != ColumnSlots::kUnseen) continue;
      rare_[kPairs].add_slots_up_to(pairs_.size() + 1);
      pairs_.add(pair.column);
    }
    return pairs_.size() > before;
  }

  // Carries a change in one side's columns over to the products.
  template <class Owner>
  struct Relay {
    ActionFeatures& self;
    Owner& owner;
    Side side;

    RareWeights& partners() const { return self.rare_[side == kContext ? kAction : kContext]; }
    void add_rare_up_to(std::size_t slots) { self.rare_[side].add_slots_up_to(slots); }

    void insert(const Insertion& columns) {
      Insertion own{{0}, columns.width + 1};
      for (const std::size_t place : columns.places) own.places.push_back(place + 1);
      const std::size_t width = side == kAction ? own.width : self.width();
      Insertion products{{}, width * (side == kContext ? own.width : self.height())};
      for (std::size_t j = 0; j < self.height(); ++j) {
        for (std::size_t k = 0; k < self.width(); ++k) {
          products.places.push_back(side == kContext ? own.places[j] * width + k
                                                     : j * width + own.places[k]);
        }
      }
      partners().reserve(own.width);
      owner.insert(products);
      partners().insert(own);
    }

    void convert(const Move& move) {
      const std::size_t along = side == kContext ? self.width() : 1,
                        across = side == kContext ? 1 : self.width();
      for (std::size_t i = 0; i < (side == kContext ? self.width() : self.height()); ++i) {
        const std::size_t product = i * across + (move.place + 1) * along;
        owner.rescale(product, move.factor);
        owner.shear(product, i ? std::ptrdiff_t(i * across) : kLevel, move.shift);
      }
      partners().convert(move);
    }
  };

  int n_action_features_;
  Scaler contexts_, actions_;
  ColumnSlots pairs_;
  RareWeights rare_[3] = {RareWeights(1), RareWeights(1), RareWeights(1)};
};

}  // namespace fastcb
