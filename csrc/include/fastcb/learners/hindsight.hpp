// The policy that a run is measured against: the best of its class, with every reward known.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "fastcb/input/catalogue.hpp"
#include "fastcb/input/contexts.hpp"
#include "fastcb/policies/policy_class.hpp"
#include "fastcb/runtime/interrupts.hpp"

namespace fastcb {

// Writes that policy's action in each round. Only a class that ranks actions heeds the offers, and
// one that is built on a model needs rewards in [0, 1].
inline void best_in_hindsight(const PolicyClass& policies, const Contexts& contexts,
                              const RewardMatrix& table, std::int64_t* actions, Poll poll = {}) {
  const int n_actions = policies.shape().n_actions, n_features = policies.shape().n_features;
  const std::unique_ptr<Oracle> oracle = policies.make_oracle();
  Row x(n_features);
  Catalogue catalogue(policies.shape());
  const auto read = [&](std::int64_t i) {
    x.read(contexts[i]);
    catalogue.offer(contexts[i], n_actions, x);
    policies.check_context(x);
  };
  std::vector<double> rewards(n_actions);
  Interrupts adding(poll), acting(poll);
  for (std::int64_t i = 0; i < contexts.rows; ++i) {
    adding.before_row(i);
    read(i);
    for (int a = 0; a < n_actions; ++a) rewards[a] = table[i * n_actions + a];
    oracle->add(x, rewards.data());
    for (int a = 0; oracle->model() && a < n_actions; ++a) {
      if (is_offered(x.available(), a))
        oracle->model()->learn(x, a, std::clamp(rewards[a], 0.0, 1.0));
    }
  }
  oracle->deploy({oracle->best()});
  for (std::int64_t i = 0; i < contexts.rows; ++i) {
    acting.before_row(i);
    read(i);
    actions[i] = oracle->act(x)[0];
  }
}

}  // namespace fastcb
