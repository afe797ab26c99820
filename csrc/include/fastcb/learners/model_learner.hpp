// What the rules over a model share: training, ranking, ties, and the floors under probabilities.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "fastcb/learners/learner.hpp"
#include "fastcb/models/predictor.hpp"

namespace fastcb {

// The actions that tie for the largest value.
struct Leaders {
  int first;
  int count;
};

}  // namespace fastcb

#define FASTCB_KERNEL_FILE "fastcb/learners/leaders.inl"
#include "fastcb/simd/each_isa.inl"

namespace fastcb {

inline void check_floor(double min_prob, std::int64_t count) {
  if (min_prob > 1.0 / count) {
    refuse("min_prob is ", min_prob, ", more than each of ", count, " actions can have; ",
           "build the learner with a smaller one");
  }
}

// Each action's predicted reward, in the caller's units.
inline void write_rewards(Predictor& model, const Row& x, const Settings& settings, double* out) {
  model.predict_rewards(x, out);
  const double low = settings.reward_low, high = settings.reward_high;
  for (int a = 0; a < settings.shape.n_actions; ++a) {
    out[a] = std::min(low + (high - low) * out[a], high);
  }
}

// Infinite for an action on offer, and minus infinity for the others and the padding.
inline void write_ceilings(Offer offered, int n_actions, float* ceilings) {
  const std::size_t size = padded(n_actions);
  if (offered) {
    for (std::size_t a = 0; a < size; ++a) ceilings[a] = offered[a] ? HUGE_VALF : -HUGE_VALF;
  } else {
    std::fill(std::fill_n(ceilings, n_actions, HUGE_VALF), ceilings + size, -HUGE_VALF);
  }
}

class ModelLearner : public Learner {
 public:
  // Each action's predicted reward, in the caller's units.
  void scores(const Context& x, double* out, std::int64_t size) {
    const Reader reader(*this, Access::kGlance);
    const Row& row = reader->read(x);
    reader->check_room(size);
    reader->write_scores(row, out);
  }

  // The same, for the learner that a Batch holds.
  void write_scores(const Row& x, double* out) { write_rewards(*model_, x, settings(), out); }

  std::vector<CentredColumn> centred_columns() {
    return Reader(*this, Access::kGlance)->model_->model().centred_columns();
  }

 protected:
  // The learner trains `model`, so no other may hold it.
  ModelLearner(const Settings& settings, std::shared_ptr<Model> model, double min_prob)
      : Learner(settings),
        model_(std::make_unique<Predictor>(fitting(std::move(model), settings.shape))),
        min_prob_(in_range("min_prob", min_prob, 0.0, 1.0 / n_actions())) {
    ModelLearner::on_resize();
  }

  // For a rule whose constructor takes the settings, the model and these.
  template <class Rule, class Options>
  void allow_twins(const Options& options) {
    if (model_->model().scores_side_by_side()) Runtime::allow_twins<Rule>(model_->share(), options);
  }

  // The rule's own distribution, before the floor: 0 for an action that is not on offer.
  virtual void explore(const Row& x, double* p) = 0;

  static bool on_offer(const Row& x, int action) { return is_offered(x.available(), action); }

  int count_on_offer(const Row& x) const { return count_offered(x.available(), n_actions()); }

  const float* ceilings(const Row& x) {
    if (!x.available()) return all_on_offer_.data();
    write_ceilings(x.available(), n_actions(), some_on_offer_.data());
    return some_on_offer_.data();
  }

  // The actions on offer with the largest of `values`, which is padded.
  Leaders leaders(const Row& x, const float* values) {
    return FASTCB_KERNEL(find_leaders(values, ceilings(x), n_actions()));
  }

  int first_best(const Row& x, const float* values) { return leaders(x, values).first; }

  // What each leader gets when `epsilon` is spread over all the actions on offer.
  double leader_share(const Row& x, Leaders best, double epsilon) const {
    return std::min(epsilon / count_on_offer(x) + (1 - epsilon) / best.count, 1.0);
  }

  // Spreads `epsilon` over the actions on offer, and the rest over the leaders of `values`.
  void favor_best(const Row& x, const float* values, double epsilon, double* p) {
    const Leaders best = leaders(x, values);
    const double each = epsilon / count_on_offer(x), share = leader_share(x, best, epsilon);
    for (int a = 0; a < n_actions(); ++a) p[a] = on_offer(x, a) ? each : 0;
    give_to_leaders(x, values, best, share, p);
  }

  void give_to_leaders(const Row& x, const float* values, Leaders best, double share,
                       double* p) const {
    p[best.first] = share;
    for (int a = best.first + 1; best.count > 1 && a < n_actions(); ++a) {
      if (on_offer(x, a) && !(values[a] < values[best.first])) p[a] = share;
    }
  }

  // Whether `distribution` may differ from `explore`.
  bool has_floor() const { return min_prob_ > 0; }

  void distribution(const Row& x, double* p) final {
    explore(x, p);
    if (min_prob_ > 0) raise_to_floor(x, p);
  }

  void learn(const Row& x, const Feedback& feedback) override {
    model_->learn(x, feedback.action, feedback.reward, feedback.weight);
  }

  int best_action(const Row& x) override { return first_best(x, model_->scores(x)); }

  void serialize_rule(Archive& archive) override { archive.part("model", *model_); }

  bool accepts_available() const final { return true; }
  bool accepts_weights() const override { return true; }
  bool forgets() const final { return model_->half_life().forgets(); }
  bool changes_catalogue() const final { return true; }

  void check_action_count(std::int64_t count) const final { check_floor(min_prob_, count); }

  // A rule grows its own buffers, and then calls this.
  void on_resize() override {
    const std::size_t size = padded(n_actions());
    all_on_offer_.reserve(size);
    some_on_offer_.reserve(size);
    model_->resize(n_actions());
    some_on_offer_.resize(size);
    all_on_offer_.assign(size, -HUGE_VALF);
    std::fill_n(all_on_offer_.begin(), n_actions(), HUGE_VALF);
  }

  const std::unique_ptr<Predictor> model_;

 private:
  // Actions above the floor pay for those below it, each in proportion to its excess.
  void raise_to_floor(const Row& x, double* p) const {
    double excess = 0, lack = 0;
    for (int a = 0; a < n_actions(); ++a) {
      const double above = on_offer(x, a) ? p[a] - min_prob_ : 0;
      excess += std::max(above, 0.0);
      lack -= std::min(above, 0.0);
    }
    if (lack == 0) return;
    const double kept = excess > lack ? 1 - lack / excess : 0;
    for (int a = 0; a < n_actions(); ++a) {
      if (on_offer(x, a)) p[a] = min_prob_ + kept * std::max(p[a] - min_prob_, 0.0);
    }
  }

  double min_prob_;
  Buffer<float> all_on_offer_, some_on_offer_;
};

}  // namespace fastcb
