// A class of policies, and the oracle through which learners reach it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "fastcb/base/shape.hpp"
#include "fastcb/input/context.hpp"
#include "fastcb/input/offers.hpp"
#include "fastcb/models/predictor.hpp"

namespace fastcb {

// Numbers that only its class can read: an index into a finite class, say, or linear weights.
using Policy = std::vector<double>;

// Extra rewards, for one oracle call, on the first `rows` rows of the history.
// `fill(first, count, out)` writes a count x K block, so that they need never exist all at once.
// It may be asked for a row twice.
struct Bonus {
  std::size_t rows = 0;
  std::function<void(std::size_t first, std::size_t count, double* out)> fill;
};

// One learner's history of contexts and reward rows, and the class's argmax over it.
class Oracle {
 public:
  virtual ~Oracle() = default;

  // Appends a round, with a reward of any sign for each action. Equal contexts may share a row.
  virtual void add(const Row& x, const double* rewards) = 0;
  virtual std::size_t rows() const = 0;

  // Tells that the newest row is doubly robust, and that this action's reward was corrected from
  // `prediction`. An oracle may use that to tell signal from noise.
  virtual void note_correction(int /*action*/, double /*prediction*/) {}

  // The model that the policies are built on, if any. Teach it each reward after `add`.
  virtual Predictor* model() { return nullptr; }

  // Shows a context before any is added, to an oracle that scales its features.
  virtual void preview(const Row&) {}

  // Does now whatever `add` left to the next call, so that no call changes the saved state.
  virtual void settle() {}

  // The number of rounds in each row; null when each has its own.
  virtual const double* multiplicities() const { return nullptr; }

  // The policy with the largest total of rewards and bonus.
  Policy best(const Bonus& bonus = {}) {
    Policy policy = maximize(bonus);
    ++calls_;
    return policy;
  }
  std::int64_t calls() const { return calls_; }

  // For a rule that also asks on behalf of `probabilities` and `predict`, which must leave no
  // trace: `peek` is `best`, `follow` deploys that policy alone, and neither counts as a call.
  Policy peek(const Bonus& bonus) { return maximize(bonus); }
  void follow(const Bonus& bonus = {}) {
    spare_.resize(1);
    maximize_into(bonus, spare_[0]);
    prepare(spare_);
    chosen_.resize(kPadding);
    deployed_.swap(spare_);
  }
  void count_call() { ++calls_; }

  // Writes the policy's action in each row to a padded array, and returns its total reward.
  virtual double replay(const Policy& policy, Action* actions) = 0;

  // Frees whatever was kept to speed up a run of calls.
  virtual void release_working_memory() {}

  // Names the policies that `act` evaluates.
  void deploy(std::vector<Policy> policies) {
    prepare(policies);
    chosen_.resize(padded(policies.size()));
    deployed_ = std::move(policies);
  }
  const std::vector<Policy>& deployed() const { return deployed_; }

  // The action of each deployed policy. Valid until the next call.
  const Action* act(const Row& x) {
    evaluate(x, chosen_.data());
    return chosen_.data();
  }

  // The policy as its class shows it to users.
  virtual Policy describe(const Policy& policy) const { return policy; }

  void serialize(Archive& archive) {
    archive.count("calls", calls_);
    serialize_history(archive);
    std::vector<std::int64_t> sizes;
    std::vector<double> joined;
    for (const Policy& policy : deployed_) {
      sizes.push_back(policy.size());
      joined.insert(joined.end(), policy.begin(), policy.end());
    }
    archive.vector("policy_sizes", sizes);
    archive.vector("policies", joined);
    if (!archive.loading()) return;
    std::vector<Policy> policies;
    auto next = joined.begin();
    for (const std::int64_t size : sizes) {
      archive.require(size >= 0 && size <= joined.end() - next, "policies", "has the wrong size");
      policies.emplace_back(next, next + size);
      archive.require(contains(policies.back()), "policies", "holds a stranger to the class");
      next += size;
    }
    deploy(std::move(policies));
  }

 protected:
  // For a class whose numbers for a policy change while the policy does not.
  template <class Restate>
  void restate_deployed(Restate restate) {
    for (Policy& policy : deployed_) restate(policy);
    prepare(deployed_);
  }

  virtual Policy maximize(const Bonus& bonus) = 0;
  // For a class that can answer without allocating.
  virtual void maximize_into(const Bonus& bonus, Policy& policy) { policy = maximize(bonus); }
  virtual void prepare(const std::vector<Policy>&) {}
  virtual void evaluate(const Row& x, Action* actions) = 0;
  virtual bool contains(const Policy& policy) const = 0;
  virtual void serialize_history(Archive& archive) = 0;

 private:
  std::int64_t calls_ = 0;
  std::vector<Policy> deployed_;
  std::vector<Policy> spare_;
  Buffer<Action> chosen_;
};

// Immutable, so any number of learners and threads can share one.
class PolicyClass : public std::enable_shared_from_this<PolicyClass> {
 public:
  virtual ~PolicyClass() = default;

  const Shape& shape() const { return shape_; }

  // ln N, or what stands in for it when the class is infinite.
  virtual double log_size() const = 0;

  virtual std::unique_ptr<Oracle> make_oracle() const = 0;

  // True if a policy has a best action in any offer. Its oracle then heeds `Row::available`.
  virtual bool ranks_actions() const { return false; }

  // As in Learner.
  virtual bool restricts_contexts() const { return false; }
  virtual void check_context(const Row&) const {}

 protected:
  explicit PolicyClass(Shape shape) : shape_(shape) {}

  // For a class whose oracle keeps every context as a dense row.
  void require_narrow() const {
    if (shape_.n_features > kMaxWidth) {
      refuse("n_features is ", shape_.n_features, ", but this policy class takes at most ",
             kMaxWidth, "; reduce the features, or use a learner over a model");
    }
  }

 private:
  static constexpr int kMaxWidth = 16384;

  Shape shape_;
};

}  // namespace fastcb
