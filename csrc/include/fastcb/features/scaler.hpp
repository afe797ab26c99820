// Turns rows of any width and container into features, at the cost of the columns that matter.
//
// A column gets its place when it is first not zero, so empty ones count for nothing. The first to
// come are *common*: they lie in a dense block, by rising column, and have Frames. Later ones are
// *rare*, as most words and ids are: a row lists those that it has, each divided by the typical
// size of its values. A missing value reads 0, and sets a flag that is a column like any other.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "fastcb/features/column_slots.hpp"
#include "fastcb/features/frames.hpp"
#include "fastcb/input/context.hpp"

namespace fastcb {

// A rare column's part in a row.
struct Term {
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
  const std::vector<std::int32_t>& columns() const { return common_.columns(); }
  std::size_t rare_slots() const { return rare_.size(); }
  double rare_per_row() const { return terms_ / std::max(rows_, 1.0); }

  // Whether a row without missing values is the dense block as it stands.
  bool is_plain() const { return plain_; }

  [[gnu::always_inline]] void transform(const Row& x, Features& out) const {
    out.rare.clear();
    if (out.z.size() < padded(size()) + kPadding) out.z.resize(padded(size()) + kPadding);
    if (plain_ && x.has_values() && !frames_.standardize(out.raw = x.values(), out.z.data()))
      return;
    gather(x.nonzeros(), out);
    frames_.standardize(out.raw, out.z.data());
  }

  // Finds places for a row's new columns. Returns whether the row must be transformed again.
  template <class Owner>
  [[gnu::always_inline]] bool admit(const Features& row, Owner& owner) {
    return !row.rare.empty() && admit_terms(row, owner);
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
    common_.serialize(archive, "common");
    rare_.serialize(archive, "rare");
    if (archive.loading()) {
      archive.require(std::is_sorted(columns().begin(), columns().end()), "common",
                      "is out of order");
      archive.require(common_.size() <= room_.most, "common", "has the wrong size");
      archive.require(columns().empty() || columns().front() >= 0, "common", "is out of range");
      frames_.insert({{}, common_.size()});
      statistics_.resize(rare_.size());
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

  [[gnu::noinline]] void gather(const Nonzeros& row, Features& out) const {
    out.gathered.resize(padded(size()) + kPadding);
    std::memset(out.gathered.data(), 0, out.gathered.size() * sizeof(double));
    out.raw = out.gathered.data();
    out.nonzeros = row.columns.size();
    const std::int32_t* const common = columns().data();
    const bool dense = 2 * row.columns.size() > size();
    const std::size_t spare = out.gathered.size() - 1, width = size();
    std::size_t next = 0, count = 0;
    out.rare.resize(2 * row.columns.size());
    // Whether a column is common cannot be predicted, so each is written both ways.
    const auto place = [&](std::int32_t column, double value) {
      // In a dense row, each column follows the last.
      const bool follows = dense && next < width && common[next] == column;
      const std::int32_t at = follows ? next : common_.find(column);
      out.gathered[std::min<std::size_t>(at, spare)] = value;
      next = std::max<std::size_t>(next, at + 1);
      out.rare[count].column = column, out.rare[count].value = value;
      count += (value == value) & ((at == ColumnSlots::kUnseen) | was_rare_[at + 1]);
    };
    for (std::size_t i = 0; i < row.columns.size(); ++i) {
      place(row.columns[i], row.values[i]);
      if (row.values[i] != row.values[i]) {
        const std::size_t after = next;
        place(n_columns_ + row.columns[i], 1);
        next = after;
      }
    }
    out.gathered[spare] = 0;
    out.rare.resize(count);
    // In passes of their own, so that the cache misses overlap.
    for (Term& term : out.rare) rare_.prefetch(term.column);
    for (Term& term : out.rare) {
      term.slot = rare_.find(term.column);
      __builtin_prefetch(statistics_.data() + std::max(term.slot, 0));
    }
    const double per_row = 1 / std::max(rows_, 1.0);
    for (Term& term : out.rare) {
      term.z = std::copysign(1.0, term.value);
      if (term.slot == ColumnSlots::kUnseen) continue;
      const Statistics& seen = statistics_[term.slot];
      term.z = std::min(std::max(term.value * seen.scale, -kRareClip), kRareClip);
      term.share = seen.count * per_row;
    }
  }

  template <class Owner>
  [[gnu::noinline]] bool admit_terms(const Features& row, Owner& owner) {
    const std::size_t free = std::min(std::max(room_.free, 2 * row.nonzeros), room_.most);
    newcomers_.clear();
    std::size_t unseen = 0;
    for (const Term& term : row.rare) {
      const bool is_new = term.slot == ColumnSlots::kUnseen;
      const bool earned = !is_new && statistics_[term.slot].run == kLongRun &&
                          common_.find(term.column) == ColumnSlots::kUnseen;
      if (size() + newcomers_.size() < (is_new ? free : earned ? room_.most : 0)) {
        newcomers_.push_back(term.column);
      } else {
        unseen += is_new;
      }
    }
    if (!newcomers_.empty()) make_common(owner);
    if (unseen > 0) make_rare(row.rare, unseen, owner);
    return unseen > 0 || !newcomers_.empty();
  }

  template <class Owner>
  void make_common(Owner& owner) {
    std::vector<std::int32_t> all = columns();
    all.insert(all.end(), newcomers_.begin(), newcomers_.end());
    std::sort(all.begin(), all.end());
    ColumnSlots common;
    for (const std::int32_t column : all) common.add(column);
    Insertion insertion{{}, all.size()};
    for (const std::int32_t column : columns()) insertion.places.push_back(common.find(column));
    was_rare_.reserve(all.size() + 1);
    frames_.reserve(all.size());
    owner.insert(insertion);  // the last step that may fail

    frames_.insert(insertion);
    for (const std::int32_t column : newcomers_) {
      if (rows_ > 0 && !knows(column) && !knows(n_columns_ + column)) {
        frames_.start_at_zero(common.find(column));
      }
    }
    common_ = std::move(common);
    note_layout();
  }

  template <class Owner>
  void make_rare(const std::vector<Term>& terms, std::size_t count, Owner& owner) {
    const std::size_t slots = rare_.size() + count;
    rare_.reserve(slots);
    if (slots > statistics_.capacity()) statistics_.reserve(2 * slots);
    owner.add_rare_up_to(slots);
    for (const Term& term : terms) {
      if (term.slot != ColumnSlots::kUnseen || common_.find(term.column) >= 0) continue;
      rare_.add(term.column);
      statistics_.push_back({1 / std::max(std::fabs(term.value), 1e-99)});
    }
    plain_ = false;
  }

  bool knows(std::int32_t column) const {
    return common_.find(column) != ColumnSlots::kUnseen ||
           rare_.find(column) != ColumnSlots::kUnseen;
  }

  // A column that was rare stays so as well, and its weights there keep their meaning.
  void note_layout() {
    was_rare_.resize(size() + 1);
    for (std::size_t j = 0; j < size(); ++j) was_rare_[j + 1] = rare_.find(columns()[j]) >= 0;
    plain_ = rare_.size() == 0 && size() == static_cast<std::size_t>(n_columns_) &&
             columns().front() == 0 && columns().back() == n_columns_ - 1;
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
      if ((size == 1) | ((count > 16) & (count % 8 != 0))) continue;
      const double stride = count > 16 ? 8 : 1;
      seen.scale = std::clamp(seen.scale * std::pow(size, -stride / seen.count), 1e-39, 1e100);
    }
  }

  std::int32_t n_columns_;  // column j is missing where column n_columns_ + j is 1
  Room room_;
  double rows_ = 0, terms_ = 0;
  bool plain_ = false;
  ColumnSlots common_, rare_;
  Frames frames_;
  std::vector<std::uint8_t> was_rare_{0};  // of each common column, after a spare
  std::vector<Statistics> statistics_;     // of each rare one
  std::vector<std::int32_t> newcomers_;    // scratch
};

}  // namespace fastcb
