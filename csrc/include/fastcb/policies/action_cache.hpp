// Every policy's action in each of many rows. A pass over them is bound by memory, so with at most
// 32 actions, three rows share a 16-bit word.
#pragma once

#include <vector>

#include "fastcb/policies/finite_class.hpp"

namespace fastcb {

inline constexpr int kFieldBits = 5;
inline constexpr int kRowsPerWord = 3;

// A view of some rows. A plain array of actions is a view of one.
struct PackedActions {
  struct Column {
    const Action* words;
    int shift, mask;

    Action operator[](std::size_t policy) const { return words[policy] >> shift & mask; }
  };

  const Action* words;
  std::size_t rows = 1;
  std::size_t stride = 0;
  bool shared = false;  // whether rows share words

  Column operator[](std::size_t row) const {
    if (!shared) return {words + row * stride, 0, 0xffff};
    return {words + row / kRowsPerWord * stride, static_cast<int>(row % kRowsPerWord) * kFieldBits,
            (1 << kFieldBits) - 1};
  }
};

class ActionCache {
 public:
  // The rows that one pass over the policies takes.
  static constexpr std::size_t kGroup = 22 * kRowsPerWord;

  ActionCache(std::size_t n_policies, int n_actions)
      : stride_(column_stride(n_policies)),
        shared_(n_actions <= 1 << kFieldBits),
        group_size_((shared_ ? kGroup / kRowsPerWord : kGroup) * stride_ + kPolicyBlock) {}

  std::size_t rows() const { return rows_; }
  bool has_room() const { return (rows_ / kGroup + 1) * group_size_ * sizeof(Action) <= kMaxBytes; }

  void append(const Action* actions) {
    if (rows_ % kGroup == 0) groups_.emplace_back(group_size_);
    const PackedActions::Column column = (*this)[rows_++];
    Action* words = groups_.back().data() + (column.words - groups_.back().data());
    for (std::size_t i = 0; i < stride_; ++i) words[i] |= actions[i] << column.shift;
  }

  // `first` is a multiple of kGroup.
  PackedActions group(std::size_t first, std::size_t count) const {
    return {groups_[first / kGroup].data(), count, stride_, shared_};
  }

  PackedActions::Column operator[](std::size_t row) const {
    return group(row - row % kGroup, kGroup)[row % kGroup];
  }

  void clear() {
    groups_.clear();
    rows_ = 0;
  }

 private:
  static constexpr std::size_t kMaxBytes = 256 << 20;

  std::size_t stride_;
  bool shared_;
  std::size_t group_size_;
  std::size_t rows_ = 0;
  std::vector<Buffer<Action>> groups_;
};

}  // namespace fastcb
