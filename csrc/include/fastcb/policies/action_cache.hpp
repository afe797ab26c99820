// Every policy's action in each of many rows. A pass over them is bound by memory, so a block of
// policies lies together, and with at most 16 actions two rows share a byte.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "fastcb/policies/finite_class.hpp"

namespace fastcb {

// The policies and the rows that a kernel takes in one step.
inline constexpr std::size_t kPolicyBlock = 128;
inline constexpr std::size_t kRowGroup = 64;

// A view of up to kRowGroup rows. A block holds, for each row, the actions of its policies; or for
// each pair of rows a byte for each policy, whose low half is for the first.
struct PackedActions {
  const Action* words;
  std::size_t rows;
  int n_actions;

  static constexpr bool are_paired(int n_actions) { return n_actions <= 16; }
  static constexpr std::size_t block_size(int n_actions) {
    return kPolicyBlock * kRowGroup / (are_paired(n_actions) ? 4 : 1);
  }

  bool paired() const { return are_paired(n_actions); }

  // Where a policy's first row lies; each next row, or pair, is kPolicyBlock further on.
  const Action* actions_of(std::size_t policy) const {
    return block_of(policy) + policy % kPolicyBlock;
  }
  const std::uint8_t* pairs_of(std::size_t policy) const {
    return reinterpret_cast<const std::uint8_t*>(block_of(policy)) + policy % kPolicyBlock;
  }

  Action action(std::size_t row, std::size_t policy) const {
    if (!paired()) return actions_of(policy)[row * kPolicyBlock];
    return pairs_of(policy)[row / 2 * kPolicyBlock] >> row % 2 * 4 & 15;
  }

  // Adds a policy's share of `rewards`, which has K for each row and then zeros for one more.
  double credit(double total, std::size_t policy, const double* rewards) const {
    if (paired()) {
      const std::uint8_t* pair = pairs_of(policy);
      for (std::size_t r = 0; r < rows; r += 2, pair += kPolicyBlock, rewards += 2 * n_actions) {
        total += rewards[*pair & 15];
        total += rewards[n_actions + (*pair >> 4)];
      }
    } else {
      for (std::size_t r = 0; r < rows; ++r) total += rewards[r * n_actions + action(r, policy)];
    }
    return total;
  }

 private:
  const Action* block_of(std::size_t policy) const {
    return words + policy / kPolicyBlock * block_size(n_actions);
  }
};

class ActionCache {
 public:
  ActionCache(std::size_t n_policies, int n_actions)
      : n_policies_(n_policies),
        n_actions_(n_actions),
        group_size_((n_policies + kPolicyBlock - 1) / kPolicyBlock *
                    PackedActions::block_size(n_actions)) {}

  std::size_t rows() const { return rows_; }
  bool has_room() const {
    return (rows_ / kRowGroup + 1) * group_size_ * sizeof(Action) <= kMaxBytes;
  }

  void append(const Action* actions) {
    const std::size_t row = rows_ % kRowGroup;
    if (row == 0) groups_.emplace_back(group_size_);
    const PackedActions last = group(rows_++ - row, row + 1);
    for (std::size_t first = 0; first < n_policies_; first += kPolicyBlock) {
      const std::size_t count = std::min(kPolicyBlock, n_policies_ - first);
      if (last.paired()) {
        auto* pairs = const_cast<std::uint8_t*>(last.pairs_of(first)) + row / 2 * kPolicyBlock;
        for (std::size_t i = 0; i < count; ++i) pairs[i] |= actions[first + i] << row % 2 * 4;
      } else {
        std::copy_n(actions + first, count,
                    const_cast<Action*>(last.actions_of(first)) + row * kPolicyBlock);
      }
    }
  }

  // `first` is a multiple of kRowGroup.
  PackedActions group(std::size_t first, std::size_t count) const {
    return {groups_[first / kRowGroup].data(), count, n_actions_};
  }

  Action action(std::size_t row, std::size_t policy) const {
    return group(row - row % kRowGroup, kRowGroup).action(row % kRowGroup, policy);
  }

  void clear() {
    groups_.clear();
    rows_ = 0;
  }

 private:
  static constexpr std::size_t kMaxBytes = 256 << 20;

  std::size_t n_policies_;
  int n_actions_;
  std::size_t group_size_;
  std::size_t rows_ = 0;
  std::vector<Buffer<Action>> groups_;
};

}  // namespace fastcb
