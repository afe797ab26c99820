// Threshold rules and shallow trees of them. The oracle is exact at depth 1, and greedy below.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include "fastcb/policies/finite_class.hpp"
#include "fastcb/policies/merged_history.hpp"

namespace fastcb {

// The rows of one node, to be cut in two.
struct CutProblem {
  std::size_t size;
  double rounds;
  const double* totals;  // of each action's rewards
  // The rest describes the whole history. Rows of rewards are padded with zeros to `stride`,
  // and `counts` is null if each row is one round.
  const double *contexts, *rewards, *counts;
  std::size_t n_features, n_actions, stride;
};

struct Cut {
  double worth;
  int feature = -1;
  double threshold = 0;
};

}  // namespace fastcb

#define FASTCB_KERNEL_FILE "fastcb/policies/splits.inl"
#include "fastcb/simd/each_isa.inl"

namespace fastcb::policies {

// A policy is a list of nodes, the root first. A node is (feature, threshold, its left child),
// the right child being the next; a leaf is (-1, 0, action). Values up to the threshold go left,
// and missing ones right.
class TreeOracle final : public RefittingOracle {
 public:
  TreeOracle(Shape shape, int depth)
      : RefittingOracle(shape), depth_(depth), stride_((n_actions_ + 7) / 8 * 8) {}

  double replay(const Policy& tree, Action* actions) override {
    for (std::size_t i = 0; i < rows(); ++i) actions[i] = action(tree, contexts_[i]);
    return total_along(actions);
  }

  void release_working_memory() override { work_ = {}; }

 private:
  enum Field { kFeature, kThreshold, kTarget, kFields };
  using Rows = std::vector<std::uint32_t>;

  static Action action(const Policy& tree, const double* x) {
    const double* node = tree.data();
    while (node[kFeature] >= 0) {
      const bool right = !(x[static_cast<int>(node[kFeature])] <= node[kThreshold]);
      node = &tree[(static_cast<int>(node[kTarget]) + right) * kFields];
    }
    return node[kTarget];
  }

  // Cutting for reward alone misses a split that pays only further down, so a second tree cuts its
  // upper levels as a regression tree would, and the better of the two is returned.
  Policy maximize(const Bonus& bonus) override {
    sort_new_rows();
    load_rewards(bonus);
    Policy by_reward = grow(false);
    if (depth_ == 1) return by_reward;
    center_rewards();
    Policy by_spread = grow(true);
    return total(by_spread) > total(by_reward) ? by_spread : by_reward;
  }

  // Ties keep the rows' own order, so the result does not depend on when the calls came.
  void sort_new_rows() {
    sorted_.resize(contexts_.width());
    std::vector<std::pair<double, std::uint32_t>> fresh;
    for (std::size_t j = 0; j < sorted_.size(); ++j) {
      Rows& order = sorted_[j];
      const std::size_t old = order.size();
      fresh.clear();
      for (std::size_t i = old; i < rows(); ++i) fresh.emplace_back(contexts_[i][j], i);
      std::sort(fresh.begin(), fresh.end());
      order.resize(rows());
      for (std::size_t i = old; i < rows(); ++i) order[i] = fresh[i - old].second;
      std::inplace_merge(order.begin(), order.begin() + old, order.end(),
                         [&](auto a, auto b) { return contexts_[a][j] < contexts_[b][j]; });
    }
  }

  void load_rewards(const Bonus& bonus) {
    work_.rewards.resize(rows() * stride_);
    double* rewards = work_.rewards.data();
    write_rewards(bonus, rewards);
    // Spreads the rows out in place, from the last.
    for (std::size_t i = rows(); i-- > 0;) {
      for (std::size_t a = stride_; a-- > 0;) {
        rewards[i * stride_ + a] =
            static_cast<int>(a) < n_actions_ ? rewards[i * n_actions_ + a] : 0;
      }
    }
  }

  // What all of a row's actions share says nothing about which to play.
  void center_rewards() {
    for (std::size_t i = 0; i < rows(); ++i) {
      double* row = &work_.rewards[i * stride_];
      const double mean = std::accumulate(row, row + n_actions_, 0.0) / n_actions_;
      for (int a = 0; a < n_actions_; ++a) row[a] -= mean;
    }
  }

  double total(const Policy& tree) const {
    double sum = 0;
    for (std::size_t i = 0; i < rows(); ++i) {
      sum += work_.rewards[i * stride_ + action(tree, contexts_[i])];
    }
    return sum;
  }

  Policy grow(bool by_spread) {
    work_.orders = sorted_;
    work_.goes_left.resize(rows());
    work_.sums.resize(3 * stride_);
    Policy tree(kFields);
    grow_node(tree, 0, 0, rows(), depth_, by_spread);
    return tree;
  }

  // The node's rows lie from `begin` to `end` in every feature's order.
  void grow_node(Policy& tree, std::size_t node, std::size_t begin, std::size_t end, int levels,
                 bool by_spread) {
    const CutProblem problem = describe_node(begin, end);
    const double* best = std::max_element(problem.totals, problem.totals + n_actions_);
    set(tree, node, -1, 0, best - problem.totals);
    if (levels == 0) return;
    const Cut cut = by_spread && levels > 1 ? best_cut<true>(problem, begin, 0)
                                            : best_cut<false>(problem, begin, *best);
    if (cut.feature < 0) return;

    const std::size_t middle = partition(cut, begin, end, levels > 1 ? sorted_.size() : 1);
    const std::size_t child = tree.size() / kFields;
    tree.resize(tree.size() + 2 * kFields);
    grow_node(tree, child, begin, middle, levels - 1, by_spread);
    grow_node(tree, child + 1, middle, end, levels - 1, by_spread);
    const double* left = &tree[child * kFields];
    if (std::equal(left, left + kFields, left + kFields)) {
      // Two leaves that agree are one.
      set(tree, node, -1, 0, left[kTarget]);
      tree.resize(child * kFields);
    } else {
      set(tree, node, cut.feature, cut.threshold, child);
    }
  }

  static void set(Policy& tree, std::size_t node, int feature, double threshold, double target) {
    tree[node * kFields + kFeature] = feature;
    tree[node * kFields + kThreshold] = threshold;
    tree[node * kFields + kTarget] = target;
  }

  CutProblem describe_node(std::size_t begin, std::size_t end) {
    double* totals = work_.sums.data();
    std::fill_n(totals, stride_, 0.0);
    double rounds = 0;
    for (std::size_t i = begin; i < end; ++i) {
      const std::size_t row = work_.orders[0][i];
      for (std::size_t a = 0; a < stride_; ++a) totals[a] += work_.rewards[row * stride_ + a];
      rounds += rounds_in(row);
    }
    return {end - begin,
            rounds,
            totals,
            contexts_[0],
            work_.rewards.data(),
            multiplicities(),
            contexts_.width(),
            static_cast<std::size_t>(n_actions_),
            stride_};
  }

  template <bool BySpread>
  Cut best_cut(const CutProblem& problem, std::size_t begin, double to_beat) {
    Cut cut{to_beat};
    for (std::size_t j = 0; j < sorted_.size(); ++j) {
      FASTCB_KERNEL(improve_cut<BySpread>(problem, work_.orders[j].data() + begin, j,
                                          &work_.sums[stride_], cut));
    }
    return cut;
  }

  // Moves the left side's rows to the front in the first `n_orders` orders, keeping each side
  // sorted. Returns where the right side begins.
  std::size_t partition(const Cut& cut, std::size_t begin, std::size_t end, std::size_t n_orders) {
    for (std::size_t i = begin; i < end; ++i) {
      const std::size_t row = work_.orders[0][i];
      work_.goes_left[row] = contexts_[row][cut.feature] <= cut.threshold;
    }
    work_.right_side.resize(rows());
    std::size_t middle = begin;
    for (std::size_t j = 0; j < n_orders; ++j) {
      Rows& order = work_.orders[j];
      middle = begin;
      for (std::size_t i = begin; i < end; ++i) {
        // Written to both sides, since a branch here could not be predicted.
        const std::uint32_t row = order[i];
        order[middle] = work_.right_side[i - middle] = row;
        middle += work_.goes_left[row];
      }
      std::copy_n(work_.right_side.begin(), end - middle, order.begin() + middle);
    }
    return middle;
  }

  void evaluate(const Row& x, Action* actions) override {
    for (const Policy& tree : deployed()) *actions++ = action(tree, x.values());
  }

  // Children come after their parent, so every walk ends.
  bool contains(const Policy& tree) const override {
    const std::size_t nodes = tree.size() / kFields;
    for (std::size_t i = 0; i < nodes; ++i) {
      const double feature = tree[i * kFields + kFeature], target = tree[i * kFields + kTarget];
      const bool inner = is_index(feature, contexts_.width()) && is_index(target, nodes - 1);
      if (!(feature == -1 ? is_index(target, n_actions_) : inner && target > i)) return false;
    }
    return nodes > 0 && tree.size() == nodes * kFields;
  }

  int depth_;
  std::size_t stride_;        // a whole number of the widest vectors
  std::vector<Rows> sorted_;  // the rows by each feature, as of the last call

  struct {
    Buffer<double> rewards, sums;
    std::vector<Rows> orders;
    Rows right_side;
    std::vector<std::uint8_t> goes_left;
  } work_;
};

class Trees final : public PolicyClass {
 public:
  static constexpr int kMaxDepth = 12;

  Trees(Shape shape, std::int64_t depth)
      : PolicyClass(shape), depth_(in_range("depth", depth, 1, kMaxDepth)) {
    require_narrow();
  }

  // Counts the full trees, as if each feature offered 32 thresholds.
  double log_size() const override {
    const double leaves = 1 << depth_;
    return (leaves - 1) * std::log(32.0 * shape().n_features) +
           leaves * std::log(shape().n_actions);
  }

  std::unique_ptr<Oracle> make_oracle() const override {
    return std::make_unique<TreeOracle>(shape(), depth_);
  }

 private:
  int depth_;
};

}  // namespace fastcb::policies
