// Many examples in one call. Each call but `update` equals the single calls in order.
#pragma once

#include <cstdint>
#include <utility>

#include "fastcb/active/active_learner.hpp"
#include "fastcb/runtime/row_batch.hpp"

namespace fastcb::active {

class ActiveBatch : public RowBatch {
 public:
  ActiveBatch(ActiveLearner& learner, const Contexts& contexts, Poll poll = {})
      : RowBatch(learner, contexts, std::move(poll)), learner_(learner) {}

  // With `labels`, it learns each one that it asks for at once, and reads no other.
  void query(bool* asked, double* probs, const bool* labels = nullptr) {
    check_contexts();
    for_each_row([&](std::int64_t i, const Row& x) {
      const Query query = learner_.decide(x);
      asked[i] = query.ask;
      probs[i] = query.prob;
      if (labels && query.ask) learner_.learn(x, labels[i], query.prob);
    });
  }

  void update(const bool* labels, const double* probs, BatchOptions options = {}) {
    check_contexts();
    check_rows([&](std::int64_t i) { learner_.check_prob(probs[i], "query"); });
    const auto describe = [&](std::int64_t i, Fingerprint& fingerprint) {
      fingerprint.add(labels[i]);
    };
    const auto details = [&](std::int64_t i) { return probs[i]; };
    for_each_example(options, describe, details, [&](const Example& example) {
      learner_.learn(learner_.read(example.x), labels[example.index], probs[example.index],
                     example.weight);
    });
  }

  void predict(std::int64_t* labels) {
    for_each_row([&](std::int64_t i, const Row& x) { labels[i] = learner_.classify(x); });
  }

  void scores(double* out) {
    for_each_row([&](std::int64_t i, const Row& x) { out[i] = learner_.chance_of_one(x); });
  }

  void query_probability(double* out) {
    for_each_row([&](std::int64_t i, const Row& x) { out[i] = learner_.chance_of_asking(x); });
  }

 private:
  ActiveLearner& learner_;
};

}  // namespace fastcb::active
