// Brings the features of wide rows to one scale, at the cost of their non-zeros.
//
// A column is divided by the root mean square of its non-zero values, so a zero stays a zero and
// an indicator stays 1. A column that is non-zero in most rows is *common*, and is standardised:
// there are few of those, and an age or a price says little until it is centred.
//
// As in the Standardizer, a column's two extremes stay out of its moments, no other value counts
// as more than a few deviations, and a common column that runs ahead of its own mean is left to a
// Trend. Spoiled moments restart: a common column's from its RecentValues, and a rare column's once
// its values have long been too small to show.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "fastcb/base/half_life.hpp"
#include "fastcb/features/column_slots.hpp"
#include "fastcb/features/recent_values.hpp"
#include "fastcb/features/trend.hpp"
#include "fastcb/input/context.hpp"

namespace fastcb {

// One scaled feature of a row.
struct Term {
  std::int32_t slot;  // ColumnSlots::kUnseen, until the column has been learned from
  float z;
  float frequency;  // the share of rows in which the column was not zero
  float kept;       // set by `learn`: what the half-life has left since the column's last turn
  std::int32_t column;
  double value;
};

class SparseScaler {
 public:
  explicit SparseScaler(HalfLife half_life = {}) : half_life_(half_life) {
    slots_.add(kConstant);
    statistics_.push_back({std::numeric_limits<double>::max()});
  }

  std::size_t slots() const { return slots_.size(); }

  // The mean number of terms in a row.
  double mean_terms() const { return mean_terms_; }

  // A constant 1 in slot 0, the row's non-zeros, and the common columns. Valid until the next call.
  const std::vector<Term>& transform(const Row& x) {
    if (stamp_ == x.stamp()) return terms_;
    const Nonzeros& row = x.nonzeros();
    // The common columns come first, and are zero unless the row says otherwise.
    terms_.resize(1 + commons_.size() + row.columns.size());
    Term* const common = terms_.data() + 1;
    Term* next = common + commons_.size();
    for (Term* term = common; term != next; ++term) term->value = 0;
    terms_[0] = {0, 1, kConstantFrequency, 1, kConstant, 1};
    const double per_row = 1 / std::max(rows_, 1.0);
    find_slots(row);
    for (std::size_t i = 0; i < row.columns.size(); ++i) {
      const std::int32_t column = row.columns[i], slot = found_[i];
      const double value = row.values[i];
      const Statistics& seen = statistics_[std::max(slot, 0)];
      if (seen.place == kRare) {
        // An unseen column reads slot 0, whose scale is so large that only the sign is left.
        const float z = clipped(value * seen.scale, kBounds[slot < 0]);
        *next++ = {slot, z, static_cast<float>(seen.count * per_row), 1, column, value};
      } else {
        common[seen.place].value = value;
      }
    }
    for (std::size_t place = 0; place < commons_.size(); ++place) {
      const Statistics& seen = statistics_[commons_[place]];
      const double value = common[place].value;
      const float z = seen.trends() ? trends_[place].standardized(value) : seen.standardized(value);
      common[place] = {commons_[place], z, static_cast<float>(kCommonShare), 1, 0, value};
    }
    terms_.resize(next - terms_.data());
    stamp_ = x.stamp();
    return terms_;
  }

  // Returns the terms that `transform` gave before this call, each of which now has a slot.
  const std::vector<Term>& learn(const Row& x) {
    transform(x);
    reserve(terms_.size());
    stamp_ = 0;
    ++clock_;
    rows_ = rows_ * kept_per_row_ + 1;
    mean_terms_ += (terms_.size() - mean_terms_) / rows_;
    const std::size_t common_terms = commons_.size();
    terms_[0].kept = kept_per_row_;
    if (sampled_.wants(clock_)) sample_commons();
    for (std::size_t i = 1; i <= common_terms; ++i) learn_common(terms_[i]);
    learn_rare(terms_.data() + common_terms + 1, terms_.data() + terms_.size());
    return terms_;
  }

  void serialize(Archive& archive) {
    archive.part("slots", slots_);
    archive.require(slots_.find(kConstant) == 0, "slots.columns", "lacks the constant");
    archive.count("clock", clock_);
    archive.value("rows", rows_);
    archive.value("mean_terms", mean_terms_);
    archive.require(rows_ >= 0 && mean_terms_ >= 1, "rows", "is out of range");
    statistics_.resize(slots());
    serialize_field(archive, "scale", &Statistics::scale);
    serialize_field(archive, "count", &Statistics::count);
    serialize_field(archive, "lead", &Statistics::lead);
    serialize_field(archive, "low", &Statistics::low);
    serialize_field(archive, "high", &Statistics::high);
    serialize_field(archive, "mean", &Statistics::mean);
    serialize_field(archive, "variance", &Statistics::variance);
    serialize_field(archive, "seen_at", &Statistics::seen_at);
    archive.vector("commons", commons_);
    archive.part("sampled", sampled_);
    archive.require(commons_.size() < slots(), "commons", "has the wrong size");
    recent_.resize(commons_.size());
    RecentValues::serialize_all(archive, recent_);
    trends_.resize(commons_.size());
    Trend::serialize_all(archive, trends_);
    stamp_ = 0;
    if (!archive.loading()) return;
    for (const Statistics& seen : statistics_) {
      archive.require(seen.count >= 0 && seen.count <= 2 * rows_, "count", "is out of range");
      archive.require(seen.seen_at <= clock_, "seen_at", "is out of range");
    }
    for (std::size_t place = 0; place < commons_.size(); ++place) {
      const std::size_t slot = commons_[place];
      const bool valid = slot > 0 && slot < slots() && statistics_[slot].place == kRare;
      archive.require(valid, "commons", "is out of range");
      statistics_[slot].place = place;
    }
  }

 private:
  static constexpr std::int32_t kConstant = -1;
  static constexpr float kConstantFrequency = 0.25f;  // so that its prior is not too firm
  static constexpr std::int32_t kRare = -1;
  static constexpr double kRareClip = 3, kCommonClip = 5;
  static constexpr double kBounds[] = {kRareClip, 1};  // for a seen column, and an unseen one
  static constexpr double kRareReach = 10;
  // A rare column restarts after this many values in a row, each of which reads below kFaint.
  static constexpr double kFaint = 0.01, kFaintRun = 8;
  static constexpr double kTrendingLead = 1.1;
  static constexpr double kLeastVariance = 1e-200;
  // The gap between these shares keeps a column from changing sides again and again.
  static constexpr double kCommonShare = 0.5, kRareShare = 0.35;
  static constexpr double kFewestCommon = 7;
  static constexpr double kWellKnown = 16;
  static constexpr int kSampled = 11;  // a prime, so that it seldom keeps step with the rows

  static float clipped(double z, double bound) { return std::min(std::max(z, -bound), bound); }

  // One cache line. The moments of a rare column leave out its zeros.
  struct Statistics {
    double scale = 0;
    double count = 0;            // of non-zeros, as of `seen_at`
    std::int32_t place = kRare;  // in `commons_`
    // If common, the mean of the standardised values as they came. If rare, the run of faint ones.
    float lead = 0;
    double low = 0, high = 0;
    double mean = 0, variance = 0;
    double seen_at = 0;  // kept only in order to forget

    static Statistics starting_at(double value) {
      Statistics first{0, 0, kRare, 0, value, value, value};
      first.rescale();
      return first;
    }

    float standardized(double value) const { return clipped((value - mean) * scale, kCommonClip); }

    bool trends() const { return std::fabs(lead) > kTrendingLead; }

    void rescale() {
      scale = 1 / std::sqrt(variance + (place == kRare ? mean * mean : 0) + kLeastVariance);
    }

    // `values` counts this one, and the two that are held back as extremes.
    void add(double value, double values, double deviations) {
      const double admitted = std::min(std::max(value, low), high);
      low = std::min(low, value);
      high = std::max(high, value);
      if (values <= 3) {
        mean = admitted;
        variance = 0;
      } else {
        const double reach = deviations * deviations * (variance > 0 ? variance : mean * mean);
        double deviation = admitted - mean;
        if (deviation * deviation > reach) deviation = std::copysign(std::sqrt(reach), deviation);
        const double rate = 1 / (values - 2);
        mean += rate * deviation;
        variance = (1 - rate) * (variance + rate * deviation * deviation);
        if (variance < kLeastVariance) variance = 0;
      }
      rescale();
    }

    void restart_if_faint(double value) {
      lead = std::fabs(value) * scale < kFaint ? lead + 1 : 0;
      if (lead < kFaintRun) return;
      lead = 0;
      mean = value;
      variance = value * value;
    }
  };

  // In passes of their own, so that a row's cache misses overlap.
  void find_slots(const Nonzeros& row) {
    found_.resize(row.columns.size());
    for (const std::int32_t column : row.columns) slots_.prefetch(column);
    for (std::size_t i = 0; i < found_.size(); ++i) {
      found_[i] = slots_.find(row.columns[i]);
      __builtin_prefetch(&statistics_[std::max(found_[i], 0)]);
    }
  }

  template <class T>
  void serialize_field(Archive& archive, const char* name, T Statistics::* field) {
    std::vector<T> values(slots());
    if (!archive.loading()) {
      for (std::size_t j = 0; j < slots(); ++j) values[j] = statistics_[j].*field;
    }
    archive.array(name, values.data(), slots());
    if (archive.loading()) {
      for (std::size_t j = 0; j < slots(); ++j) statistics_[j].*field = values[j];
    }
  }

  // So that running out of memory changes nothing.
  void reserve(std::size_t more) {
    const auto grow = [&](auto& list) {
      if (list.size() + more > list.capacity()) list.reserve(2 * list.size() + more);
    };
    slots_.reserve(slots() + more);
    grow(statistics_);
    grow(commons_);
    grow(recent_);
    grow(trends_);
    listed_.resize(std::max(listed_.size(), more));
  }

  // The terms that need more work are listed without a branch, and seen to afterwards: a wrong
  // guess at each term would cost more than that work.
  void learn_rare(Term* first, Term* end) {
    Term** const listed = listed_.data();
    std::size_t count = 0;
    for (Term* term = first; term != end; ++term) {
      listed[count] = term;
      count += term->slot == ColumnSlots::kUnseen;
    }
    for (std::size_t i = 0; i < count; ++i) {
      listed[i]->slot = slots_.add(listed[i]->column);
      statistics_.push_back(Statistics::starting_at(listed[i]->value));
    }
    if (half_life_.forgets()) {
      for (Term* term = first; term != end; ++term) fade(*term);
    }
    // A well-known column's moments take one row in kSampled, and an indicator's never change.
    const double sampled_below = clock_ % kSampled == 0 ? HUGE_VAL : kWellKnown;
    const double common_above = std::max(kCommonShare * rows_, kFewestCommon);
    count = 0;
    for (Term* term = first; term != end; ++term) {
      Statistics& seen = statistics_[term->slot];
      seen.count += 1;
      listed[count] = term;
      const bool varies = std::max(seen.high, term->value) > std::min(seen.low, term->value);
      count += (varies & (seen.count <= sampled_below)) | (seen.count > common_above);
    }
    for (std::size_t i = 0; i < count; ++i) {
      Statistics& seen = statistics_[listed[i]->slot];
      const double value = listed[i]->value;
      seen.restart_if_faint(value);
      seen.add(value, std::min(seen.count, kWellKnown + seen.count / kSampled), kRareReach);
      if (seen.count > common_above) make_common(listed[i]->slot);
    }
  }

  void fade(Term& term) {
    Statistics& seen = statistics_[term.slot];
    const double kept = half_life_.kept_after(clock_ - seen.seen_at);
    term.kept = kept;
    seen.count *= kept;
    seen.seen_at = clock_;
  }

  [[gnu::noinline]] void sample_commons() {
    const int sample = sampled_.take(clock_, rows_);
    for (std::size_t place = 0; place < commons_.size(); ++place) {
      recent_[place][sample] = terms_[1 + place].value;
      Statistics& seen = statistics_[commons_[place]];
      if (!sampled_.review_is_due() || seen.trends()) continue;
      if (const auto bulk = recent_[place].review({seen.mean, seen.variance})) {
        seen.mean = bulk->mean;
        seen.variance = bulk->variance;
        seen.rescale();
      }
    }
  }

  void learn_common(Term& term) {
    Statistics& seen = statistics_[term.slot];
    term.kept = kept_per_row_;
    seen.count = seen.count * kept_per_row_ + (term.value != 0);
    seen.seen_at = clock_;
    const bool trended = seen.trends();
    // Clipped to 2 without a branch. Were a jump in level to count in full, it would pass for a
    // trend.
    const float z = seen.standardized(term.value);
    seen.lead += ((std::fabs(z + 2) - std::fabs(z - 2)) / 2 - seen.lead) / rows_;
    if (trended) {
      trends_[seen.place].learn(term.value);
    } else if (seen.trends()) {
      trends_[seen.place] = {seen.mean + z / seen.scale, seen.variance, seen.lead};
    }
    seen.add(term.value, rows_, recent_[seen.place].reach());
    if (seen.count < kRareShare * rows_) make_rare(term.slot);
  }

  [[gnu::noinline]] void make_common(std::int32_t slot) {
    Statistics& seen = statistics_[slot];
    if (const double share = seen.count / rows_; share < 1) {
      seen.variance = share * (seen.variance + (1 - share) * seen.mean * seen.mean);
      seen.mean *= share;
      seen.low = std::min(seen.low, 0.0);
      seen.high = std::max(seen.high, 0.0);
    }
    seen.place = commons_.size();
    seen.lead = 0;
    seen.rescale();
    commons_.push_back(slot);
    recent_.emplace_back(seen.mean);
    trends_.emplace_back();
  }

  [[gnu::noinline]] void make_rare(std::int32_t slot) {
    Statistics& seen = statistics_[slot];
    commons_[seen.place] = commons_.back();
    statistics_[commons_.back()].place = seen.place;
    commons_.pop_back();
    recent_[seen.place] = recent_.back();
    recent_.pop_back();
    trends_[seen.place] = trends_.back();
    trends_.pop_back();
    const double squares = (seen.variance + seen.mean * seen.mean) / kRareShare;
    seen.mean /= kRareShare;
    seen.variance = std::max(squares - seen.mean * seen.mean, 0.0);
    seen.place = kRare;
    seen.lead = 0;
    seen.rescale();
  }

  HalfLife half_life_;
  double kept_per_row_ = half_life_.kept_after(1);
  std::int64_t clock_ = 0;
  double rows_ = 0;  // those that the half-life has left
  double mean_terms_ = 1;
  ColumnSlots slots_;
  Buffer<Statistics> statistics_;
  std::vector<std::int32_t> commons_;
  RecentRows sampled_;
  std::vector<RecentValues> recent_;  // of each common column
  std::vector<Trend> trends_;         // likewise
  std::vector<std::int32_t> found_;   // the slot of each of the last row's non-zeros
  std::vector<Term> terms_;
  std::vector<Term*> listed_;  // scratch
  std::uint64_t stamp_ = 0;
};

}  // namespace fastcb
