// What Ctx-FTPL and BISTRO share: both follow the leader under noise that lies on contexts known
// beforehand. Those open the oracle's history, so that the noise is a bonus on its first rows and
// a call need not visit the others.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <vector>

#include "fastcb/learners/policy_learner.hpp"
#include "fastcb/policies/merged_history.hpp"

#define FASTCB_KERNEL_FILE "fastcb/learners/noise.inl"
#include "fastcb/simd/each_isa.inl"

namespace fastcb {

// A value for each known context and action, times `scale`.
class Noise {
 public:
  void resize(std::size_t rows, int n_actions) {
    rows_ = rows;
    n_actions_ = n_actions;
    values_.resize(2 * padded((rows * n_actions + 1) / 2));
    bits_.resize(values_.size());
  }

  float* operator[](std::size_t row) { return &values_[row * n_actions_]; }
  void clear() { std::fill(values_.begin(), values_.end(), 0.0f); }

  void draw_laplace(Random& random) {
    FASTCB_KERNEL(laplace_noise(draw_bits(random), values_.size(), values_.data()));
  }
  void draw_normal(Random& random) {
    FASTCB_KERNEL(normal_noise(draw_bits(random), values_.size(), values_.data()));
  }

  Bonus bonus(double scale) {
    scale_ = scale;
    return {rows_, [this](std::size_t first, std::size_t count, double* out) {
              FASTCB_KERNEL(scale_noise((*this)[first], count * n_actions_, scale_, out));
            }};
  }

 private:
  const std::uint32_t* draw_bits(Random& random) {
    Random local = random;  // stays in registers, where the stores below could alias the original
    for (std::uint32_t *next = bits_.data(), *end = next + bits_.size(); next < end; next += 2) {
      const std::uint64_t bits = local.bits();
      std::memcpy(next, &bits, sizeof bits);
    }
    random = local;
    return bits_.data();
  }

  std::size_t rows_ = 0;
  int n_actions_ = 0;
  double scale_ = 0;
  Buffer<float> values_;
  Buffer<std::uint32_t> bits_;
};

class PerturbedLeader : public OracleLearner {
 protected:
  PerturbedLeader(const Settings& settings, std::shared_ptr<const PolicyClass> policies,
                  const Contexts& contexts)
      : OracleLearner(settings, std::move(policies)), estimate_(n_actions()) {
    in_range("the number of contexts", contexts.rows, 1, INT32_MAX);
    Row x(n_features());
    DistinctContexts distinct(n_features());
    for (std::int64_t i = 0; i < contexts.rows; ++i) {
      try {
        x.read(contexts[i]);
        policies_->check_context(x);
      } catch (const std::invalid_argument& error) {
        refuse("row ", i, " of contexts: ", error.what());
      }
      oracle_->preview(x);
      known_rows_.push_back(distinct.insert(x.values()));
      repeats_.resize(distinct.size());
      repeats_[known_rows_.back()] += 1;
    }
    check_state_size("the noise on contexts", 24.0 * distinct.size() * n_actions());
    std::vector<double> values(n_features());
    for (std::size_t i = 0; i < distinct.size(); ++i) {
      DistinctContexts::restore(distinct[i], values.size(), values.data());
      x.read(dense(values.data(), n_features()));
      oracle_->add(x, estimate_.data());
    }
    oracle_->settle();
    noise_.resize(distinct.size(), n_actions());
    on_reseed();
  }

  bool accepts_available() const final { return false; }
  const char* reason_against_available() const final {
    return "its noise lies on contexts known beforehand, and the offers are not; use Exp4, ILTCB "
           "or a learner over a model";
  }

  // What the deployed policies are. They are only a cache, which a look may fill.
  enum class Deployed { kNothingUseful, kLeader, kPerturbed };

  void add_loss(const Row& x, int action, double loss) {
    std::fill(estimate_.begin(), estimate_.end(), 0.0);
    estimate_[action] = -loss;
    oracle_->add(x, estimate_.data());
    deployed_ = Deployed::kNothingUseful;
    oracle_->settle();
  }

  int best_action(const Row& x) override {
    if (deployed_ != Deployed::kLeader) oracle_->follow();
    deployed_ = Deployed::kLeader;
    return oracle_->act(x)[0];
  }

  void on_reseed() final { renew_noise_seed(); }

  void renew_noise_seed() {
    noise_seed_ = random_.bits();
    if (deployed_ == Deployed::kPerturbed) deployed_ = Deployed::kNothingUseful;
  }

  void serialize_rule(Archive& archive) override {
    if (archive.loading()) oracle_ = policies_->make_oracle();
    oracle_->deploy({});
    deployed_ = Deployed::kNothingUseful;
    archive.part("oracle", *oracle_);
    archive.value("noise_seed", noise_seed_);
    archive.require(oracle_->rows() >= repeats_.size(), "oracle", "lacks the known contexts");
  }

  std::vector<std::uint32_t> known_rows_;  // the oracle's row for each context as it was given
  std::vector<double> repeats_;            // how often each of those rows was given
  Noise noise_;
  std::uint64_t noise_seed_ = 0;  // of the noise behind `probabilities`
  Deployed deployed_ = Deployed::kNothingUseful;

 private:
  std::vector<double> estimate_;
};

}  // namespace fastcb
