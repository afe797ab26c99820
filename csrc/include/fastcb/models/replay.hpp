// The latest rounds, as they came, for a model that learns them many times.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>
#include <vector>

#include "fastcb/base/random.hpp"
#include "fastcb/base/shape.hpp"
#include "fastcb/input/context.hpp"

namespace fastcb {

class Replay {
 public:
  static constexpr std::int64_t kMostRounds = 1 << 20;

  struct Round {
    std::int32_t action;
    float reward, weight;
    float offset;       // the shift that all scores then had
    float chance = 1;   // of being taken, when it is drawn
    Nonzeros sides[2];  // the context, and the chosen candidate if there is one
  };

  struct Drawn {
    Round* round;
    float weight;
  };

  Replay(const Shape& shape, std::size_t capacity)
      : declared_{shape.n_features, shape.n_action_features}, capacity_(capacity) {}

  std::size_t size() const { return size_; }

  // By age: 0 is the newest. The ring grows until it has its capacity.
  Round& operator[](std::size_t age) {
    return ring_[next_ > age ? next_ - 1 - age : next_ + ring_.size() - 1 - age];
  }

  Context view(const Round& round, int side) const {
    const auto& [columns, values] = round.sides[side];
    if (values.size() == std::size_t(declared_[side])) return dense(values.data(), values.size());
    static constexpr std::int32_t kNone = 0;  // a null pointer would mean a dense row
    return fcb_sparse(values.data(), columns.empty() ? &kNone : columns.data(), values.size());
  }

  // Rounds that were predicted badly are drawn more often, and then count for a little less.
  static void note_error(Round& round, float error) {
    round.chance = std::min(1.0f, kLeastChance + 2 * error);
  }

  // The first `newest` are the newest rounds, and the others are drawn.
  void draw(std::size_t newest, std::vector<Drawn>& drawn) {
    for (std::size_t i = 0; i < newest; ++i) drawn[i] = {&(*this)[i], 1};
    for (std::size_t i = newest; i < drawn.size();) {
      // Without a branch, so that the cache misses overlap.
      Round& round = (*this)[random_.below(size_)];
      drawn[i] = {&round, round.chance};
      i += random_.uniform() < round.chance;
    }
    for (auto& [round, weight] : drawn) {
      const auto& values = round->sides[0].values;
      for (std::size_t j = 0; j < std::min<std::size_t>(values.size(), 64); j += 8)
        __builtin_prefetch(&values[j]);
      weight = std::min(round->weight / usual_weight_, kMostWeight) / std::sqrt(weight);
    }
  }

  void add(const Round& round, const Row& context, const Row* candidate) {
    if (next_ == ring_.size()) ring_.emplace_back();
    if (size_ == capacity_) values_ -= count_values((*this)[--size_]);
    Round& kept = ring_[next_];
    overwrite(kept.sides[0], context.nonzeros());
    if (candidate) overwrite(kept.sides[1], candidate->nonzeros());
    set_feedback(kept, round);
    next_ = (next_ + 1) % capacity_, ++size_, values_ += count_values(kept);
    usual_weight_ = std::max(usual_weight_ + (round.weight - usual_weight_) / size_, 1e-30f);
    while (values_ > kMostValues && size_ > 1) keep_newest(size_ - 1);
  }

  void keep_newest(std::size_t count) {
    while (size_ > count) {
      Round& oldest = (*this)[--size_];
      values_ -= count_values(oldest);
      oldest = {};
    }
  }

  void serialize(Archive& archive, std::size_t heads) {
    std::uint64_t size = size_;
    archive.value("size", size, 0, kMostRounds);
    archive.value("usual_weight", usual_weight_, 1e-31, 1e38);
    archive.part("random", random_);
    std::vector<Round> rounds(size);  // oldest first, and without their rows when saving
    for (std::size_t i = 0; i < size_; ++i) set_feedback(rounds[i], (*this)[size_ - 1 - i]);
    archive.members("actions", rounds, &Round::action, 0, heads - 1);
    archive.members("rewards", rounds, &Round::reward, 0, 1);
    archive.members("weights", rounds, &Round::weight, 0, 1e38);
    archive.members("offsets", rounds, &Round::offset, -1e30, 1e30);
    archive.members("chances", rounds, &Round::chance, kLeastChance, 1);
    if (archive.loading()) ring_ = std::move(rounds), size_ = next_ = size;
    serialize_side(archive, "contexts.", 0);
    if (declared_[1]) serialize_side(archive, "candidates.", 1);
    if (!archive.loading()) return;
    keep_newest(capacity_);  // which may have been changed
    ring_.erase(ring_.begin(), ring_.end() - size_);
    next_ = size_ % capacity_;
  }

 private:
  static constexpr std::size_t kMostValues = 1 << 22;
  static constexpr float kLeastChance = 0.2f;
  static constexpr float kMostWeight = 32;  // in usual ones

  static std::size_t count_values(const Round& round) {
    return round.sides[0].values.size() + round.sides[1].values.size();
  }

  // In the same memory, unless most of that would be left idle.
  static void overwrite(Nonzeros& kept, const Nonzeros& row) {
    if (kept.values.capacity() > 2 * row.values.size() + 64) kept = Nonzeros();
    kept = row;
  }

  static void set_feedback(Round& to, const Round& from) {
    to.action = from.action, to.reward = from.reward, to.weight = from.weight;
    to.offset = from.offset, to.chance = from.chance;
  }

  void serialize_side(Archive& archive, const std::string& name, int side) {
    std::vector<std::uint32_t> sizes(size_);
    Nonzeros all;
    for (std::size_t i = 0; i < size_ && !archive.loading(); ++i) {
      const auto& [columns, values] = (*this)[size_ - 1 - i].sides[side];
      sizes[i] = columns.size();
      all.columns.insert(all.columns.end(), columns.begin(), columns.end());
      std::replace_copy_if(
          values.begin(), values.end(), std::back_inserter(all.values),
          [](double value) { return value != value; }, kSavedGap);
    }
    archive.array(name + "sizes", sizes.data(), size_);
    archive.vector(name + "columns", all.columns);
    archive.vector(name + "values", all.values);
    if (!archive.loading()) return;
    const std::size_t total = std::accumulate(sizes.begin(), sizes.end(), std::size_t{0});
    archive.require(total == all.columns.size() && total == all.values.size(), name + "sizes",
                    "has the wrong sum");
    std::replace(all.values.begin(), all.values.end(), kSavedGap, double{NAN});
    for (std::size_t i = 0, first = 0; i < size_; first += sizes[i++]) {
      auto& [columns, values] = ring_[i].sides[side];
      columns.assign(all.columns.data() + first, all.columns.data() + first + sizes[i]);
      values.assign(all.values.data() + first, all.values.data() + first + sizes[i]);
    }
    values_ += total;
    archive.require(all_features(all.values.data(), FCB_FLOAT64, total), name + "values",
                    "is out of range");
    const auto known = [&](std::int32_t column) { return column >= 0 && column < declared_[side]; };
    archive.require(std::all_of(all.columns.begin(), all.columns.end(), known), name + "columns",
                    "is out of range");
  }

  int declared_[2];
  std::size_t capacity_;
  std::vector<Round> ring_;
  std::size_t next_ = 0, size_ = 0, values_ = 0;
  float usual_weight_ = 1;
  Random random_{1};
};

}  // namespace fastcb
