// Many rounds of a continuous learner in one call. Each call but `update` equals the single calls
// in order.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <tuple>
#include <utility>

#include "fastcb/continuous/continuous_learner.hpp"
#include "fastcb/runtime/row_batch.hpp"

namespace fastcb::continuous {

// What happened in each round of a simulation.
struct Outcomes {
  double *actions, *densities, *rewards;
};

class ContinuousBatch : public RowBatch {
 public:
  ContinuousBatch(ContinuousLearner& learner, const Contexts& contexts, Poll poll = {})
      : RowBatch(learner, contexts, std::move(poll)), learner_(learner) {}

  void choose(double* actions, double* densities) {
    check_contexts();
    for_each_row([&](std::int64_t i, const Row& x) {
      const Draw draw = learner_.draw(x);
      actions[i] = draw.action, densities[i] = draw.density;
    });
  }

  void update(const double* actions, const double* rewards, const double* densities,
              BatchOptions options = {}) {
    check_contexts();
    check_rows(
        [&](std::int64_t i) { learner_.check_feedback(actions[i], rewards[i], densities[i]); });
    const auto describe = [&](std::int64_t i, Fingerprint& fingerprint) {
      // Rounded, so that the same rounds in other units come in the same order.
      fingerprint.add(static_cast<float>(learner_.unit_reward(rewards[i]) + 1));
      fingerprint.add(static_cast<float>(learner_.to_unit(actions[i]) + 1));
    };
    const auto details = [&](std::int64_t i) {
      return std::tuple(densities[i], actions[i], rewards[i]);
    };
    for_each_example(options, describe, details, [&](const auto& example) {
      const std::int64_t i = example.index;
      learner_.learn(learner_.read(example.x), actions[i], rewards[i], densities[i],
                     example.weight);
    });
  }

  // Each round chooses, and earns `reward(round, action)`. One that is out of range ends the run.
  template <class Reward>
  void simulate(Reward reward, Outcomes out, std::optional<Arrivals> late = {}) {
    check_contexts();
    std::int64_t next = 0;
    const auto learn = [&](std::int64_t i, const Row& x) {
      learner_.learn(x, out.actions[i], out.rewards[i], out.densities[i]);
    };
    for_each_row([&](std::int64_t now, const Row& x) {
      const Draw draw = learner_.draw(x);
      out.actions[now] = draw.action, out.densities[now] = draw.density;
      out.rewards[now] = reward(now, draw.action);
      naming_row(now, [&] { learner_.check_reward(out.rewards[now]); });
      if (!late) return learn(now, x);
      for_each_arrival(*late, now, next,
                       [&](std::int64_t i) { learn(i, learner_.read(contexts_[i])); });
    });
  }

  void predict(double* actions) {
    for_each_row([&](std::int64_t i, const Row& x) { actions[i] = learner_.best_action(x); });
  }

  // These two take `count` actions for each row, and give a value for each.
  void density(const double* actions, std::int64_t count, double* out) {
    for_each_action(
        count, [&](std::int64_t k, const Row& x) { out[k] = learner_.density_at(x, actions[k]); });
  }

  void scores(const double* actions, std::int64_t count, double* out) {
    for_each_action(
        count, [&](std::int64_t k, const Row& x) { out[k] = learner_.score_at(x, actions[k]); });
  }

  // The whole distribution of each row, in kStretches on the unit scale.
  void stretches(Stretch* out) {
    for_each_row([&](std::int64_t, const Row& x) {
      const auto all = learner_.stretches(x);
      out = std::copy(all.begin(), all.end(), out);
    });
  }

 private:
  template <class Visit>
  void for_each_action(std::int64_t count, Visit visit) {
    for_each_row([&](std::int64_t i, const Row& x) {
      naming_row(i, [&] {
        for (std::int64_t k = i * count; k < (i + 1) * count; ++k) visit(k, x);
      });
    });
  }

  ContinuousLearner& learner_;
};

}  // namespace fastcb::continuous
