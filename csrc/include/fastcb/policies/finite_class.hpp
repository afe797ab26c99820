// A class small enough to list.
#pragma once

#include <cmath>
#include <memory>

#include "fastcb/policies/policy_class.hpp"

namespace fastcb {
// The room for every policy's action in one context, so that the next starts a cache line.
constexpr std::size_t column_stride(std::size_t policies) { return (policies + 31) / 32 * 32; }
}  // namespace fastcb

#define FASTCB_KERNEL_FILE "fastcb/policies/experts.inl"
#include "fastcb/simd/each_isa.inl"

namespace fastcb {

class FiniteClass : public PolicyClass {
 public:
  std::size_t size() const { return size_; }
  double log_size() const override { return std::log(static_cast<double>(size_)); }

  // Every policy's action in a valid context, padded with zeros. The result lies in `scratch`,
  // which is as long, or in the class.
  // Only a class that ranks actions heeds the offer.
  virtual const Action* actions(const double* x, Offer offered, Action* scratch) const = 0;
  virtual Action action(std::size_t policy, const double* x, Offer offered) const = 0;

  // True if the context is itself an N x K matrix of the policies' probabilities. The two calls
  // above then have no meaning.
  virtual bool randomized() const { return false; }

  // Of those on offer; the first, if they are all alike to the policy.
  int likeliest_action(std::size_t policy, const Row& x) const {
    const Offer offered = x.available();
    int best = nth_offered(offered, 0);
    if (!randomized()) {
      const int own = action(policy, x.values(), offered);
      return is_offered(offered, own) ? own : best;
    }
    const double* advice = x.values() + policy * shape().n_actions;
    for (int a = best; a < shape().n_actions; ++a) {
      if (is_offered(offered, a) && advice[a] > advice[best]) best = a;
    }
    return best;
  }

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

// Every policy's action in the latest context, which `choose` and `update` both ask for.
class LatestActions {
 public:
  explicit LatestActions(const FiniteClass& policies)
      : policies_(policies), scratch_(padded(policies.size())) {}

  const Action* operator()(const Row& x) {
    const std::uint64_t stamp = x.available() ? 0 : x.stamp();  // a stamp ignores the offer
    if (stamp == 0 || stamp != stamp_) {
      actions_ = policies_.actions(x.values(), x.available(), scratch_.data());
    }
    stamp_ = stamp;
    return actions_;
  }

 private:
  const FiniteClass& policies_;
  Buffer<Action> scratch_;
  const Action* actions_ = nullptr;
  std::uint64_t stamp_ = 0;
};

// Whether a feature names one of `count` things.
inline bool is_index(double value, std::int64_t count) {
  return value >= 0 && value < count && value == static_cast<std::int64_t>(value);
}

}  // namespace fastcb
