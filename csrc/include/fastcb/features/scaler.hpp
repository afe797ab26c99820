// Turns rows of any width and container into features, at the cost of the columns that matter.
//
// A column gets its place when it is first not zero, so empty ones count for nothing. The first to
// come are *common*: they lie in a dense block, by rising column, and have Frames. Later ones are
// *rare*, as most words and ids are: a row lists those that it has, each divided by the typical
// size of its values. A missing value reads 0, and sets a flag that is a column like any other.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <vector>

#include "fastcb/features/column_slots.hpp"
#include "fastcb/features/frames.hpp"
#include "fastcb/input/context.hpp"

namespace fastcb {

// A rare column's part in a row.
struct Term {
  Term() {}  // leaves a list that grows unwritten
  Term(std::int32_t slot, float z, std::int32_t column = 0)
      : slot(slot), z(z), share(0), column(column), value(0) {}

  std::int32_t slot;  // ColumnSlots::kUnseen, until the column has been learned from
  float z;
  float share;  // of the rows so far that had the column
  std::int32_t column;
  double value;
};

struct Features {
  const double* raw = nullptr;  // of the common columns; padded
  Buffer<float> z;              // likewise
  std::vector<Term> rare;
  std::size_t nonzeros = 0;
  bool news = false;  // whether a rare column is unseen, or may now become common
  Buffer<double> gathered;
};

// How many columns may be common. The first `free` are, or twice the non-zeros of a row if that is
// more, so that a dense row is common throughout.
struct Room {
  std::size_t free, most;
};

// The `Owner` of the weights is told of every change: `insert(Insertion)` for new common columns,
// `add_rare_up_to(slots)` for rare ones, and `convert(Move)`. If one throws, nothing has changed.
class Scaler {
 public:
  Scaler(int n_columns, Room room, HalfLife half_life, bool chosen = false)
      : n_columns_(n_columns), room_(room), frames_(0, half_life, chosen) {}

  std::size_t size() const { return frames_.size(); }
  double rows() const { return rows_; }
  const Frames& frames() const { return frames_; }
  const std::vector<std::int32_t>& columns() const { return common_; }
  std::size_t rare_slots() const { return rare_.size(); }
  double rare_per_row() const { return terms_ / std::max(rows_, 1.0); }

  // Whether a row without missing values is the dense block as it stands.
  bool is_plain() const { return plain_ && frames_.codes().size() == 0; }

  [[gnu::always_inline]] void transform(const Row& x, Features& out) const {
    out.rare.clear();
    if (out.z.size() < padded(size()) + kPadding) out.z.resize(padded(size()) + kPadding);
    out.news = false;
    const bool dense = x.has_values() && (plain_ ? out.raw = x.values() : pick(x, out));
    if (dense && !frames_.standardize(out.raw, out.z.data())) return;
    if (!dense || plain_ || !flag_gaps(out.gathered.data())) gather(x.nonzeros(), out);
    frames_.standardize(out.raw, out.z.data());
  }

  // Finds places for a row's new columns. Returns whether it must be transformed again.
  template <class Owner>
  [[gnu::always_inline]] bool admit(Features& row, Owner& owner) {
    return __builtin_expect(row.news, 0) && admit_terms(row, owner);
  }

  // The row has been admitted. Returns whether a review should not wait.
  [[gnu::always_inline]] bool observe(const Features& row) {
    ++rows_;
    if (!row.rare.empty()) observe_terms(row.rare);
    return frames_.observe(row.raw, row.z.data());
  }

  template <class Owner>
  void review(Owner& owner) {
    frames_.review([&](const Move& move) { owner.convert(move); });
  }

  void serialize(Archive& archive) {
    archive.value("rows", rows_, 0, 1e18);
    archive.value("terms", terms_, 0, 1e30);
    archive.vector("common", common_);
    archive.vector("rare", rare_);
    if (archive.loading()) {
      const auto unordered =
          std::adjacent_find(common_.begin(), common_.end(), std::greater_equal{});
      archive.require(unordered == common_.end(), "common", "is out of order");
      archive.require(common_.size() <= room_.most, "common", "has the wrong size");
      archive.require(columns().empty() || columns().front() >= 0, "common", "is out of range");
      frames_.insert({{}, common_.size()});
      statistics_.resize(rare_.size());
      map_.make_room(size() + rare_.size());
      for (std::size_t slot = 0; slot < rare_.size(); ++slot) {
        archive.require(!knows(rare_[slot]), "rare", "names a column twice");
        map_.set(rare_[slot], slot);
      }
      note_layout();
    }
    archive.part("frames", frames_);
    archive.members("rare_scales", statistics_, &Statistics::scale, 1e-39, 1e100);
    archive.members("rare_counts", statistics_, &Statistics::count, 0, rows_);
    archive.members("rare_last_rows", statistics_, &Statistics::last_row, 0, rows_);
    archive.members("rare_runs", statistics_, &Statistics::run, 0, kLongRun);
  }

 private:
  static constexpr double kRareClip = 3;  // in typical values
  // A rare column becomes common too once it has varied through this many rows in a run: a number
  // that is always there says little until it is centred.
  static constexpr double kLongRun = 32;

  struct Statistics {
    double scale;  // 1 over the geometric mean of its sizes, which an outlier hardly moves
    double count = 0, last_row = 0, run = 0;
  };

  // A common column that was rare stays so as well, and its weights there keep their meaning.
  struct Promoted {
    std::size_t place;
    std::int32_t slot;
  };

  // The map holds a rare column's slot, and this for the common one at a place, or the reverse.
  static std::int32_t flip(std::int32_t number) { return -2 - number; }

  bool knows(std::int32_t column) const { return map_.find(column) != ColumnMap::kUnseen; }
  bool is_common(std::int32_t column) const { return map_.find(column) < ColumnMap::kUnseen; }

  double* clear_common(Features& out) const {
    out.gathered.resize(padded(size()) + kPadding);
    std::memset(out.gathered.data(), 0, out.gathered.size() * sizeof(double));
    out.raw = out.gathered.data();
    return out.gathered.data();
  }

  // Takes the common columns from a dense row. Returns null if it has other non-zeros.
  [[gnu::noinline]] const double* pick(const Row& x, Features& out) const {
    if (!rare_.empty()) return nullptr;
    double* const raw = clear_common(out);
    const double* const values = x.values();
    for (std::size_t j = 0; j < unflagged_; ++j) raw[j] = values[common_[j]];
    const bool whole = FASTCB_KERNEL(count_nonzeros(raw, padded(size()))) ==
                       FASTCB_KERNEL(count_nonzeros(values, padded(n_columns_)));
    return whole ? raw : nullptr;
  }

  // For a row that was picked. Returns false if a gap's flag is not common yet.
  [[gnu::noinline]] bool flag_gaps(double* raw) const {
    frames_.codes().for_each_in(raw, [&](std::size_t j) { raw[j] = Codes::kMark; });
    for (std::size_t j = 0; j < unflagged_; ++j) {
      if (raw[j] == raw[j]) continue;
      const std::int32_t number = map_.find(n_columns_ + common_[j]);
      if (number >= ColumnMap::kUnseen) return false;
      raw[flip(number)] = 1;
    }
    return true;
  }

  [[gnu::noinline]] void gather(const Nonzeros& row, Features& out) const {
    const std::size_t count = out.nonzeros = row.columns.size();
    const std::int32_t* const columns = row.columns.data();
    const double* const values = row.values.data();
    double* const raw = clear_common(out);
    out.rare.resize(count + frames_.codes().size() + promoted_.size());
    Term* term = out.rare.data();
    // Whether a column is common cannot be predicted, so each is written both ways. A rare one goes
    // to a spare place.
    const std::uint32_t spare = padded(size());
    const auto put = [&](std::int32_t column, double value) __attribute__((always_inline)) {
      const std::int32_t number = map_.find(column);
      const std::uint32_t place = std::min<std::uint32_t>(flip(number), spare);
      raw[place] = term->value = value, term->column = column, term->slot = number;
      term += opaque(number) >= ColumnMap::kUnseen;
    };
    for (std::size_t i = 0; i < count; ++i) {
      if (__builtin_expect(values[i] == values[i], 1)) {
        put(columns[i], values[i]);
      } else {
        raw[std::min<std::uint32_t>(flip(map_.find(columns[i])), spare)] = NAN;
        put(n_columns_ + columns[i], 1);
      }
    }
    frames_.codes().for_each_in(raw, [&](std::size_t place) {
      raw[place] = Codes::kMark;
      put(n_columns_ + common_[place], 1);
    });
    raw[spare] = 0;
    for (const auto [place, slot] : promoted_) {
      term->value = raw[place], term->column = common_[place], term->slot = slot;
      term += std::islessgreater(raw[place], 0.0);
    }
    out.rare.resize(term - out.rare.data());
    scale_terms(out);
  }

  [[gnu::always_inline]] void scale_terms(Features& out) const {
    const double per_row = 1 / std::max(rows_, 1.0);
    const Statistics* const statistics = statistics_.data();
    double longest_run = 0;
    for (Term& term : out.rare) {
      if (term.slot == ColumnSlots::kUnseen) {
        term.z = std::copysign(1.0, term.value), term.share = 0, longest_run = kLongRun;
        continue;
      }
      const Statistics& seen = statistics[term.slot];
      term.z = std::min(std::max(term.value * seen.scale, -kRareClip), kRareClip);
      term.share = seen.count * per_row;
      longest_run = std::max(longest_run, seen.run);
    }
    out.news = longest_run == kLongRun;
  }

  template <class Owner>
  [[gnu::noinline]] bool admit_terms(Features& row, Owner& owner) {
    const std::size_t free = std::min(std::max(room_.free, 2 * row.nonzeros), room_.most);
    newcomers_.clear();
    std::size_t unseen = 0;
    for (const Term& term : row.rare) {
      const bool is_new = term.slot == ColumnSlots::kUnseen;
      const bool earned =
          !is_new && statistics_[term.slot].run == kLongRun && !is_common(term.column);
      if (size() + newcomers_.size() < (is_new ? free : earned ? room_.most : 0)) {
        newcomers_.push_back(term.column);
      } else {
        unseen += is_new;
      }
    }
    if (!newcomers_.empty()) make_common(owner);
    if (unseen > 0) make_rare(row.rare, unseen, owner);
    return !newcomers_.empty();
  }

  template <class Owner>
  void make_common(Owner& owner) {
    std::vector<std::int32_t> all = common_;
    all.insert(all.end(), newcomers_.begin(), newcomers_.end());
    std::sort(all.begin(), all.end());
    Insertion insertion{{}, all.size()};
    for (std::size_t j = 0; j < all.size(); ++j) {
      if (is_common(all[j])) insertion.places.push_back(j);
    }
    promoted_.reserve(promoted_.size() + newcomers_.size());
    make_room(newcomers_.size());
    frames_.reserve(all.size());
    owner.insert(insertion);  // the last step that may fail

    frames_.insert(insertion);
    for (std::size_t j = 0; j < all.size() && rows_ > 0; ++j) {
      if (!knows(all[j]) && !knows(n_columns_ + all[j])) frames_.start_at_zero(j);
    }
    for (Promoted& each : promoted_) each.place = insertion.places[each.place];
    common_ = std::move(all);
    note_layout();
  }

  template <class Owner>
  void make_rare(std::vector<Term>& terms, std::size_t count, Owner& owner) {
    const std::size_t slots = rare_.size() + count;
    make_room(count);
    if (slots > rare_.capacity()) rare_.reserve(2 * slots);
    if (slots > statistics_.capacity()) statistics_.reserve(2 * slots);
    owner.add_rare_up_to(slots);
    for (Term& term : terms) {
      if (term.slot != ColumnSlots::kUnseen || knows(term.column)) continue;
      map_.set(term.column, term.slot = rare_.size());
      rare_.push_back(term.column);
      statistics_.push_back({1 / std::max(std::fabs(term.value), 1e-99)});
    }
    plain_ = false;
  }

  void make_room(std::size_t more) {
    if (!map_.make_room(size() + rare_.size() + more)) return;
    for (std::size_t j = 0; j < size(); ++j) map_.set(common_[j], flip(j));
    for (std::size_t slot = 0; slot < rare_.size(); ++slot) {
      if (!knows(rare_[slot])) map_.set(rare_[slot], slot);
    }
  }

  void note_layout() {
    for (std::size_t j = 0; j < size(); ++j) {
      if (const std::int32_t slot = map_.find(common_[j]); slot >= 0)
        promoted_.push_back({j, slot});
      map_.set(common_[j], flip(j));
    }
    std::sort(promoted_.begin(), promoted_.end(),
              [](Promoted a, Promoted b) { return a.place < b.place; });
    unflagged_ = std::lower_bound(common_.begin(), common_.end(), n_columns_) - common_.begin();
    plain_ = rare_.empty() && size() == unflagged_ && unflagged_ == std::size_t(n_columns_);
  }

  [[gnu::noinline]] void observe_terms(const std::vector<Term>& terms) {
    terms_ += terms.size();
    for (const Term& term : terms) {
      Statistics& seen = statistics_[term.slot];
      const double size = std::fabs(term.value) * seen.scale;
      const std::int64_t count = ++seen.count;
      const bool in_run = std::exchange(seen.last_row, rows_) + 1 == rows_;
      seen.run = (in_run & (size != 1)) * std::min(seen.run + 1, kLongRun);
      // A well-known column's size needs only a sample of its values.
      if (opaque((size == 1) | ((count > 16) & (count % 8 != 0)))) continue;
      const double stride = count > 16 ? 8 : 1;
      seen.scale = std::clamp(seen.scale * std::pow(size, -stride / seen.count), 1e-39, 1e100);
    }
  }

  std::int32_t n_columns_;  // column j is missing where column n_columns_ + j is 1
  Room room_;
  double rows_ = 0, terms_ = 0;
  bool plain_ = false;
  std::vector<std::int32_t> common_, rare_;  // the columns at each place, and in each slot
  std::size_t unflagged_ = 0;                // the common ones that are the caller's own
  ColumnMap map_;
  Frames frames_;
  std::vector<Promoted> promoted_;       // by rising place
  std::vector<Statistics> statistics_;   // of each rare one
  std::vector<std::int32_t> newcomers_;  // scratch
};

}  // namespace fastcb
