// Turns raw features into ones of mean 0 and variance 1, from the rows learned so far.
//
// No outlier can flatten a column: its smallest and largest values stay out of the moments, and
// any other counts as at most a few deviations from the mean. Moments that are spoiled all the same
// restart from the column's RecentValues.
//
// A column that keeps running ahead of its own mean, as a timestamp does, would always read about
// 1.7. Its scale becomes 0, and its Trend reads it instead.
//
// Given a half-life the moments follow the recent rows, but a column that falls silent keeps its
// own, so that its weights still mean something if it returns.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "fastcb/base/archive.hpp"
#include "fastcb/base/half_life.hpp"
#include "fastcb/features/recent_values.hpp"
#include "fastcb/features/trend.hpp"
#include "fastcb/input/context.hpp"

namespace fastcb {

// The statistics of kPadding neighbouring columns.
struct ColumnBlock {
  double mean[kPadding], scale[kPadding];   // z = (x - mean) * scale
  double low[kPadding], high[kPadding];     // the extremes
  double reach[kPadding];                   // the largest deviation that counts in full
  double sum[kPadding], squares[kPadding];  // of the deviations from `mean`, since it last moved
};

}  // namespace fastcb

#define FASTCB_KERNEL_FILE "fastcb/features/standardize.inl"
#include "fastcb/simd/each_isa.inl"

namespace fastcb {

class Standardizer {
 public:
  explicit Standardizer(int n_features, HalfLife half_life = {},
                        double tolerance = RecentValues::kTolerance)
      : size_(n_features),
        tolerance_(tolerance),
        memory_(std::max(half_life.remembered(HUGE_VAL), kLeastMemory)),
        blocks_(padded(size_) / kPadding),
        spreads_(size_),
        leads_(size_),
        recent_(size_),
        trends_(size_),
        z_(padded(size_)) {
    trending_.reserve(size_);
  }

  // The standardised row, padded with zeros. Valid until the next call.
  [[gnu::always_inline]] const float* transform(const Row& x) {
    if (stamp_ != x.stamp()) {
      FASTCB_KERNEL(standardize(x.values(), blocks_.data(), z_.size(), clip_, z_.data()));
      if (!trending_.empty()) read_trends(x.values());
      stamp_ = x.stamp();
    }
    return z_.data();
  }

  // What `transform` last returned.
  const float* last() const { return z_.data(); }

  [[gnu::always_inline]] void learn(const Row& x) {
    if (!trending_.empty()) follow_trends(x.values());
    if (!passes_over(offered_++)) count(x.values());
    if (sampled_.wants(offered_)) sample(x.values());
  }

  double clip() const { return clip_; }

  // Near its recent values, a column reads (x - mean) * scale, unless it is ignored.
  double mean(int j) const {
    return trends(j) ? trends_[j].level() : blocks_[j / kPadding].mean[j % kPadding];
  }
  double scale(int j) const { return trends(j) ? trends_[j].scale() : plain_scale(j); }
  bool ignores(int j) const { return trends(j) && !trends_[j].has_spread(); }

  void serialize(Archive& archive) {
    archive.count("offered", offered_);
    archive.count("rows", rows_);
    archive.count("refreshed_at", refreshed_at_);
    archive.require(refreshed_at_ <= rows_, "refreshed_at", "is out of range");
    archive.array("spreads", spreads_.data(), size_);
    archive.array("leads", leads_.data(), size_);
    archive.value("clip", clip_);
    archive.part("sampled", sampled_);
    RecentValues::serialize_all(archive, recent_);
    Trend::serialize_all(archive, trends_);
    using Field = double (ColumnBlock::*)[kPadding];
    const std::pair<const char*, Field> fields[] = {
        {"mean", &ColumnBlock::mean},      {"scale", &ColumnBlock::scale},
        {"low", &ColumnBlock::low},        {"high", &ColumnBlock::high},
        {"reach", &ColumnBlock::reach},    {"sum", &ColumnBlock::sum},
        {"squares", &ColumnBlock::squares}};
    std::vector<double> values(size_);
    for (const auto& [name, field] : fields) {
      for (int j = 0; j < size_; ++j) values[j] = (blocks_[j / kPadding].*field)[j % kPadding];
      archive.array(name, values.data(), size_);
      for (int j = 0; j < size_; ++j) (blocks_[j / kPadding].*field)[j % kPadding] = values[j];
    }
    list_trends();
  }

 private:
  static constexpr double kClip = 5;
  // The mean lead of a steady trend is sqrt(3), and that of one jump in level stays below 1.
  static constexpr double kTrendingLead = 1.1;
  static constexpr double kHuge = 1e100;

  static constexpr double kLeastMemory = 256;
  static constexpr std::int64_t kSettledRows = 8192;

  // Settled moments need only a sample: an eighth of the rows, in runs of 64 that the golden ratio
  // keeps out of step with any period of the stream.
  bool passes_over(std::uint64_t row) const {
    return row >= kSettledRows && memory_ == HUGE_VAL && row / 64 * 0x9e3779b97f4a7c15 >> 61;
  }

  double plain_scale(int j) const { return blocks_[j / kPadding].scale[j % kPadding]; }
  bool trends(int j) const { return plain_scale(j) == 0 && refreshed_at_ > 0; }

  void list_trends() {
    trending_.clear();
    for (int j = 0; j < size_; ++j) {
      if (trends(j)) trending_.push_back(j);
    }
  }

  [[gnu::noinline]] void read_trends(const double* x) {
    for (const int j : trending_) z_[j] = trends_[j].standardized(x[j]);
  }

  [[gnu::noinline]] void follow_trends(const double* x) {
    for (const int j : trending_) trends_[j].learn(x[j]);
    stamp_ = 0;
  }

  [[gnu::noinline]] void count(const double* x) {
    if (++rows_ <= 3) start(x);
    if (rows_ >= 3) FASTCB_KERNEL(accumulate_moments(x, blocks_.data(), size_));
    if (16.0 * (rows_ - refreshed_at_) > std::min<double>(refreshed_at_, memory_)) refresh(x);
  }

  // Two rows give the first extremes, and the median of three is the first mean.
  [[gnu::noinline]] void start(const double* x) {
    for (int j = 0; j < size_; ++j) {
      ColumnBlock& block = blocks_[j / kPadding];
      const int i = j % kPadding;
      if (rows_ == 3) {
        block.mean[i] = std::min(std::max(x[j], block.low[i]), block.high[i]);
      } else {
        block.low[i] = rows_ == 1 ? x[j] : std::min(block.low[i], x[j]);
        block.high[i] = rows_ == 1 ? x[j] : std::max(block.high[i], x[j]);
        block.mean[i] = (block.low[i] + block.high[i]) / 2;
      }
    }
  }

  [[gnu::noinline]] void sample(const double* x) {
    const int place = sampled_.take(offered_, memory_);
    for (int j = 0; j < size_; ++j) recent_[j][place] = x[j];
    if (!sampled_.review_is_due()) return;
    for (int j = 0; j < size_; ++j) {
      if (!trends(j)) review(j);
    }
  }

  void review(int j) {
    ColumnBlock& block = blocks_[j / kPadding];
    const int i = j % kPadding;
    const double counted = std::clamp(refreshed_at_ - 2.0, 1.0, memory_);
    const double reach = recent_[j].reach();
    const auto bulk = recent_[j].review({block.mean[i], spreads_[j] / counted}, tolerance_);
    block.reach[i] *= recent_[j].reach() / reach;
    if (!bulk) return;
    const double deviation = std::max(std::sqrt(bulk->variance), 1 / kHuge);
    spreads_[j] = counted * bulk->variance;
    block.mean[i] = bulk->mean;
    block.scale[i] = 1 / deviation;
    block.reach[i] = recent_[j].reach() * deviation;
    block.sum[i] = block.squares[i] = 0;
    stamp_ = 0;
  }

  [[gnu::noinline]] void refresh(const double* x) {
    bool relist = false;
    const double fresh = rows_ - refreshed_at_, earlier = std::min(refreshed_at_ - 2.0, memory_);
    const double counted = std::clamp(rows_ - 2.0, 1.0, memory_);
    const double kept = counted == memory_ ? (counted - fresh) / earlier : 1;
    for (int j = 0; j < size_; ++j) {
      ColumnBlock& block = blocks_[j / kPadding];
      const int i = j % kPadding;
      const double sum = std::exchange(block.sum[i], 0);
      const double squares = std::exchange(block.squares[i], 0);
      const bool silent = sum * sum >= (1 - 1e-9) * fresh * squares &&
                          std::fabs(sum) < 0.99 * fresh * block.reach[i];
      if (silent && kept < 1) continue;
      const double reach = recent_[j].reach();
      if (block.reach[i] > 0) {
        leads_[j] =
            kept * leads_[j] + std::clamp(reach * sum / block.reach[i], -2 * fresh, 2 * fresh);
      }
      const double shift = sum / counted;
      block.mean[i] += shift;
      spreads_[j] = std::max(kept * spreads_[j] + squares - shift * sum, 0.0);
      // Where only the extremes differ, they are all that tells the column's scale.
      const bool varies = spreads_[j] > 0;
      const double deviation = varies ? std::sqrt(spreads_[j] / counted)
                                      : (block.high[i] - block.low[i]) / std::sqrt(rows_ + 2.0);
      const bool trending = std::fabs(leads_[j]) > kTrendingLead * std::min<double>(rows_, memory_);
      if (trending != trends(j)) {
        const double level =
            std::clamp(x[j], block.mean[i] - kClip * deviation, block.mean[i] + kClip * deviation);
        trends_[j] = {level, deviation * deviation, leads_[j]};
        relist = true;
      }
      block.scale[i] = trending ? 0 : 1 / std::max(deviation, 1 / kHuge);
      block.reach[i] = varies ? reach * deviation : kHuge;
    }
    // Among n + 1 values, none lies more than sqrt(n) deviations from their mean.
    clip_ = std::min(kClip, std::sqrt(static_cast<double>(rows_)));
    refreshed_at_ = rows_;
    if (relist) list_trends();
    stamp_ = 0;
  }

  int size_;
  double tolerance_;
  double memory_;  // the most rows that the moments stand for
  std::int64_t offered_ = 0;
  std::int64_t rows_ = 0;  // those that were counted
  std::int64_t refreshed_at_ = 0;
  double clip_ = 0;
  Buffer<ColumnBlock> blocks_;
  std::vector<double> spreads_;  // each column's squared deviations, added up
  std::vector<double> leads_;    // each column's standardised values, as they came, added up
  RecentRows sampled_;
  std::vector<RecentValues> recent_;
  std::vector<Trend> trends_;
  std::vector<int> trending_;  // the columns whose trends are in use
  Buffer<float> z_;
  std::uint64_t stamp_ = 0;
};

}  // namespace fastcb
