// A model with a workspace: how a rule asks for predictions, and teaches. What a call returns is
// padded, and valid until the next call.
//
// Where a choice comes with values or costs, each action's worth stands in for both its score and
// its reward, so a rule heeds them without knowing.
#pragma once

#include <memory>
#include <utility>

#include "fastcb/input/offers.hpp"
#include "fastcb/models/model.hpp"

namespace fastcb {

// For each action: its score, and the reward in [0, 1] that the link makes of it.
struct Predictions {
  const float* scores;
  const float* rewards;
};

// A score may be too low by sqrt(variance * (base + growth * n * (n + 2))), where an action's
// neglect n is the logarithm of its variance over the usual one. As in MOSS, that grows for an
// action that is left alone, while those in use explore no more. With a term in n alone, one run in
// twenty gave up on an action that had started badly.
struct Optimism {
  float base, growth;

  static constexpr float kBase = 0.85, kGrowth = 0.065;

  // What inverse-gap weighting does best with, times `strength`.
  static Optimism usual(double strength = 1) {
    return {float(kBase * strength * strength), float(kGrowth * strength * strength)};
  }
};

}  // namespace fastcb

#define FASTCB_KERNEL_FILE "fastcb/models/predictor.inl"
#include "fastcb/simd/each_isa.inl"

namespace fastcb {

class alignas(64) Predictor {
 public:
  // It trains `model`, so no other may.
  explicit Predictor(std::shared_ptr<Model> model)
      : model_(std::move(model)), work_(model_->workspace()), n_actions_(shape().n_actions) {
    resize(n_actions_);
  }

  const Model& model() const { return *model_; }
  std::shared_ptr<Model> share() const { return model_; }  // with a Predictor that only reads
  const Shape& shape() const { return model_->shape(); }
  Link link() const { return model_->link(); }
  const HalfLife& half_life() const { return model_->half_life(); }
  const Confidence& confidence() const { return model_->confidence(); }

  [[gnu::always_inline]] const float* scores(const Row& x) {
    if (__builtin_expect(!!x.worths(), 0)) return predict(x).scores;
    score(x, kScores);
    return work_->scores.data();
  }

  Predictions predict(const Row& x) {
    score(x, kScores);
    return through_link(x, work_->scores.data());
  }

  // The plain rewards of all actions, whatever they are worth and whatever the shortlist.
  void predict_rewards(const Row& x, double* rewards) {
    score(x, {}, kScores);
    FASTCB_KERNEL(apply_link(work_->scores.data(), work_->count, link(), rewards_.data()));
    std::copy_n(rewards_.data(), work_->count, rewards);
  }

  // What these padded scores would mean at x.
  [[gnu::always_inline]] Predictions through_link(const Row& x, const float* scores) {
    FASTCB_KERNEL(apply_link(scores, work_->count, link(), rewards_.data()));
    return appraised(x, scores, rewards_.data());
  }

  // The same, with every score as high as the evidence at x allows.
  [[gnu::always_inline]] Predictions optimistic(const Row& x, Optimism optimism) {
    score(x, kRough);
    FASTCB_KERNEL(
        raise_scores(*work_, confidence(), optimism, link(), bounds_.data(), hopes_.data()));
    return appraised(x, bounds_.data(), hopes_.data());
  }

  // The scores and their variances, in rounds. Those are exact if the model has uncertainty.
  std::pair<const float*, const float*> beliefs(const Row& x) {
    const bool exact = model_->has_uncertainty();
    score(x, exact ? kExact : kRough);
    return {work_->scores.data(), (exact ? work_->exact_variances : work_->variances).data()};
  }

  // The scores, and by how much each may be too low, going by those variances.
  std::pair<const float*, const float*> margins(const Row& x, Optimism optimism) {
    const auto [scores, variances] = beliefs(x);
    FASTCB_KERNEL(find_margins(variances, work_->variances.data(), work_->count, confidence(),
                               optimism, bounds_.data()));
    return {scores, bounds_.data()};
  }

  [[gnu::always_inline]] void learn(const Row& x, int action, double reward, double weight = 1) {
    work_->count = n_actions_;
    model_->learn(x, action, reward, weight, *work_);
  }

  void observe(const Row& x) { model_->observe(x, *work_); }
  void serialize(Archive& archive) { model_->serialize(archive); }

  // The number of actions from now on: more than before or, with action features, any.
  void resize(int n_actions) {
    for (auto* each : {&work_->scores, &work_->variances, &work_->exact_variances, &rewards_,
                       &bounds_, &hopes_}) {
      each->resize(std::max(each->size(), padded(n_actions)));
    }
    if (!shape().n_action_features) model_->add_actions(n_actions);
    work_->count = n_actions_ = n_actions;
    version_ = 0;
  }

 private:
  // What is asked of the model: the scores alone, or variances too.
  enum Detail { kScores, kRough, kExact };

  [[gnu::always_inline]] Predictions appraised(const Row& x, const float* scores, float* rewards) {
    if (__builtin_expect(!x.worths(), 1)) return {scores, rewards};
    turn_into_worths(x, rewards);
    return {rewards, rewards};
  }

  // Only gaps matter, so the best action keeps its reward, by which a rule may scale them.
  [[gnu::noinline]] void turn_into_worths(const Row& x, float* rewards) const {
    const auto worth = [&](std::size_t a) {
      return x.worths()[a].slope * rewards[a] + x.worths()[a].offset;
    };
    double top = -HUGE_VAL, level = 0;
    for (std::size_t a = 0; a < work_->count; ++a) {
      if (is_offered(x.available(), a) && worth(a) > top) top = worth(a), level = rewards[a];
    }
    for (std::size_t a = 0; a < work_->count; ++a) {
      rewards[a] = level + std::min(std::max(-1e20, worth(a) - top), 0.0);
    }
  }

  [[gnu::always_inline]] void score(const Row& x, Detail detail) {
    score(x, x.shortlist(), detail);
  }

  // Each shortlist comes with a new stamp of the candidates.
  [[gnu::always_inline]] void score(const Row& x, Shortlist list, Detail detail) {
    const std::size_t count = list.size ? list.size : n_actions_;
    if (version_ == model_->version() && stamp_ == x.stamp() &&
        candidates_ == x.candidates().stamp && detail_ >= detail && work_->count == count) {
      return;
    }
    version_ = 0;  // in case it throws
    work_->count = n_actions_;
    work_->wants_variances = detail > kScores;
    if (__builtin_expect(list.size, 0)) {
      model_->score_listed(x, list, detail == kExact, *work_);
      work_->count = count;
    } else {
      model_->score(x, detail == kExact, *work_);
    }
    version_ = model_->version(), stamp_ = x.stamp(), candidates_ = x.candidates().stamp;
    detail_ = detail;
  }

  std::shared_ptr<Model> model_;
  std::unique_ptr<Workspace> work_;
  int n_actions_;
  Buffer<float> rewards_, bounds_, hopes_;
  // What the workspace holds.
  std::uint64_t version_ = 0, stamp_ = 0, candidates_ = 0;
  Detail detail_ = kScores;
};

}  // namespace fastcb
