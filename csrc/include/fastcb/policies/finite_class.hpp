// A class small enough to list, and the parts that its exact oracles share.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <vector>

#include "fastcb/policies/policy_class.hpp"

#define FASTCB_KERNEL_FILE "fastcb/kernels/experts.inl"
#include "fastcb/kernels/each_isa.inl"

namespace fastcb {

class FiniteClass : public PolicyClass {
 public:
  std::size_t size() const { return size_; }
  double log_size() const override { return std::log(static_cast<double>(size_)); }

  // Every policy's action in a valid context, padded with zeros. The result lies in the class, or
  // in `scratch`, which is as long.
  virtual const Action* actions(const double* x, Action* scratch) const = 0;
  virtual Action action(std::size_t policy, const double* x) const = 0;

  // True if the context is itself an N x K matrix of the policies' probabilities. The two calls
  // above then have no meaning.
  virtual bool randomized() const { return false; }

 protected:
  FiniteClass(Shape shape, std::int64_t size)
      : PolicyClass(shape),
        size_(in_range("the number of policies", size, std::int64_t{1}, kMaxPolicies)) {}

  template <class Self>
  static std::shared_ptr<const Self> share(const Self* self) {
    return {self->shared_from_this(), self};
  }

 private:
  std::size_t size_;
};

// A policy is its index. Ties go to the lowest.
class FiniteOracle : public Oracle {
 protected:
  explicit FiniteOracle(std::shared_ptr<const FiniteClass> policies)
      : policies_(std::move(policies)), n_actions_(policies_->shape().n_actions) {}

  static std::size_t index(const Policy& policy) { return static_cast<std::size_t>(policy[0]); }

  static Policy argmax(const std::vector<double>& totals) {
    return {static_cast<double>(std::max_element(totals.begin(), totals.end()) - totals.begin())};
  }

  static void credit(std::vector<double>& totals, const Action* actions, const double* rewards) {
    FASTCB_KERNEL(credit_all(totals.data(), actions, totals.size(), rewards));
  }

  void evaluate(const Row& x, Action* actions) override {
    for (const Policy& policy : deployed()) {
      *actions++ = policies_->action(index(policy), x.values());
    }
  }

  bool contains(const Policy& policy) const override {
    return policy.size() == 1 && policy[0] >= 0 && policy[0] < policies_->size();
  }

  std::shared_ptr<const FiniteClass> policies_;
  int n_actions_;
};

// Whether a feature names one of `count` things.
inline bool is_index(double value, std::int64_t count) {
  return value >= 0 && value < count && value == static_cast<std::int64_t>(value);
}

}  // namespace fastcb
