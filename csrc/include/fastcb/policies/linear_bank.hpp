// Linear policies laid out so that one pass over a context evaluates them all.
#pragma once

#include "fastcb/input/offers.hpp"

#define FASTCB_KERNEL_FILE "fastcb/policies/linear_policies.inl"
#include "fastcb/simd/each_isa.inl"

namespace fastcb {

template <class T>
class LinearBank {
 public:
  // All weights start at 0.
  LinearBank(Shape shape, std::size_t count)
      : shape_(shape),
        count_(count),
        columns_(padded(count * shape.n_actions)),
        weights_(columns_ * (shape.n_features + 1)) {}

  // The feature after the last is the intercept.
  T& weight(std::size_t policy, int action, std::size_t feature) {
    return weights_[feature * columns_ + action * count_ + policy];
  }

  std::size_t size() const { return count_; }
  std::size_t scratch_size() const { return columns_ + kPadding; }

  // Writes whole vectors to `actions`. Ties go to the lowest action. `base` has a score for each
  // action, which all the policies add.
  void act(const T* x, Offer offered, T* scratch, Action* actions, const T* base = nullptr) const {
    FASTCB_KERNEL(linear_actions(weights_.data(), x, shape_.n_features, shape_.n_actions, count_,
                                 offered, base, scratch, actions));
  }

 private:
  Shape shape_;
  std::size_t count_;
  std::size_t columns_;
  Buffer<T> weights_;
};

}  // namespace fastcb
