// The caller's own rule: a function from the predicted rewards to probabilities.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "fastcb/learners/model_learner.hpp"

namespace fastcb {

class OwnRule final : public ModelLearner {
 public:
  // It sees the actions on offer alone, so it need know nothing of the others. Rounds count from 1.
  using Function =
      std::function<void(const double* scores, std::int64_t size, std::int64_t round, double* p)>;

  OwnRule(const Settings& settings, std::shared_ptr<Model> model, Function function,
          double min_prob)
      : ModelLearner(settings, std::move(model), min_prob),
        function_(std::move(function)),
        scores_(n_actions()),
        answer_(n_actions()) {
    allow_shortlists();
  }

 private:
  static constexpr double kRounding = 1e-4;  // passes a long sum in float32

  void explore(const Row& x, double* p) override {
    const float* rewards = model_->predict(x).rewards;
    int size = 0;
    for (int a = 0; a < n_actions(); ++a) {
      if (on_offer(x, a)) scores_[size++] = rewards[a];
    }
    function_(scores_.data(), size, rounds_ + 1, answer_.data());
    const double total = checked_total(size);
    for (int a = 0, i = 0; a < n_actions(); ++a) p[a] = on_offer(x, a) ? answer_[i++] / total : 0;
  }

  double checked_total(int size) const {
    double total = 0;
    for (int i = 0; i < size; ++i) {
      if (!(answer_[i] >= 0)) {
        refuse("fn(scores, ", rounds_ + 1, ")[", i, "] is ", answer_[i],
               "; return probabilities, from 0 to 1");
      }
      total += answer_[i];
    }
    if (std::fabs(total - 1) > kRounding) {
      refuse("fn(scores, ", rounds_ + 1, ") sums to ", total,
             "; return probabilities that sum to 1, such as weights / weights.sum()");
    }
    return total;
  }

  void on_resize() override {
    for (auto* each : {&scores_, &answer_}) {
      each->resize(std::max<std::size_t>(each->size(), n_actions()));
    }
    ModelLearner::on_resize();
  }

  Function function_;
  std::vector<double> scores_, answer_;
};

}  // namespace fastcb
