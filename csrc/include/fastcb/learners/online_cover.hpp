// Online Cover (Agarwal, Hsu, Kale, Langford, Li and Schapire 2014).
//
// Each policy of the cover votes for the argmax of the model's prediction plus a linear correction
// of its own. The policies share the model's fit that way, and regress only what it leaves of
// their targets: the doubly robust term, and the bonus for actions that earlier policies neglect.
// Corrections count in widths of the rewards.
//
// That bonus is at most psi, which would never try a new or long unplayed action that is predicted
// further behind. So the last policy is also optimistic, as far as the model's evidence allows.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "fastcb/learners/model_learner.hpp"
#include "fastcb/models/corrections.hpp"

namespace fastcb {

// What one update teaches every policy of the cover.
struct CoverLesson {
  int action;
  float surprise;  // (r - y(a)) / p(a), the doubly robust estimate less the prediction
  float floor;     // mu, counted in votes
  float psi_mu;
  float rate;
};

}  // namespace fastcb

#define FASTCB_KERNEL_FILE "fastcb/learners/cover.inl"
#include "fastcb/simd/each_isa.inl"

namespace fastcb {

class OnlineCover final : public ModelLearner {
 public:
  struct Options {
    std::int64_t cover_size = 4;
    double psi = 0.01;
    double novelty = 1;
    double mu_scale = 0.05;
    bool uniform = true;  // whether every action is played with probability at least mu
    double min_prob = 0;
  };

  OnlineCover(const Settings& settings, std::shared_ptr<Model> model, const Options& options)
      : ModelLearner(settings, std::move(model), options.min_prob),
        voters_(in_range("cover_size", options.cover_size, std::int64_t{1}, kMaxCoverSize)),
        psi_(in_range("psi", options.psi, 0.0, 1e6)),
        mu_scale_(in_range("mu_scale", options.mu_scale, 1e-6, 1.0)),
        uniform_(options.uniform),
        optimism_(Optimism::usual(in_range("novelty", options.novelty, 0.0, 1e6) * (voters_ > 1))),
        policies_(n_features(), model_->half_life()) {
    if (settings.shape.n_action_features) {
      refuse("n_action_features was given, but OnlineCover's policies have weights for each ",
             "action; use FastCB");
    }
    OnlineCover::on_resize();
    allow_twins<OnlineCover>(options);
  }

 private:
  static constexpr std::int64_t kMaxCoverSize = 10'000;
  static constexpr int kFew = 4;
  static constexpr double kRate = 0.1, kWarmUp = 300;  // the latter in rounds for each action
  // Rarer actions' estimates would drown the corrections in noise; the model speaks for them.
  static constexpr double kLeastProb = 0.25;

  double remembered(double rounds) const { return model_->half_life().remembered(rounds); }

  // min(1/K, 1/sqrt(K t)), scaled.
  double mu(double offered, double round) const {
    return mu_scale_ / std::sqrt(offered * std::max(offered, remembered(round)));
  }

  // The first errors are the model's to learn. A correction that took them too would favour the
  // first actions long after, since its later steps are too small to undo that.
  double rate(double offered) const {
    return kRate / std::sqrt(remembered(rounds_)) * rounds_ / (rounds_ + kWarmUp * offered);
  }

  // A linear score is not cut off at the best reward, or an untried action could at most tie with a
  // perfect one.
  const float* hopes_at(const Row& x) {
    const Predictions hopes = model_->optimistic(x, optimism_);
    return model_->link() == Link::kIdentity ? hopes.scores : hopes.rewards;
  }

  bool accepts_weights() const override { return false; }

  void follow(const Runtime& original) override {
    policies_.follow(static_cast<const OnlineCover&>(original).policies_);
    stamp_ = 0;
  }

  void vote(const Row& x) {
    const bool new_offer = x.available() || masked_;
    if (stamp_ == x.stamp() && !new_offer && !x.worths()) return;
    if (new_offer) {
      for (int a = 0; a < n_actions(); ++a) offered_[a] = on_offer(x, a);
    }
    policies_.score(x, corrections_.data());
    for (int i = 0; x.worths() && i < voters_ * n_actions(); ++i) {
      corrections_[i / n_actions() * width_ + i % n_actions()] *= x.worths()[i % n_actions()].slope;
    }
    const float* rewards = model_->predict(x).rewards;
    const float* hopes = optimism_.base > 0 ? hopes_at(x) : rewards;
    const auto cast =
        width_ == kFew ? FASTCB_KERNEL(cast_votes<kFew>) : FASTCB_KERNEL(cast_votes<>);
    cast(rewards, corrections_.data(), hopes, model_->confidence().width, offered_.data(), width_,
         voters_, votes_.data(), total_.data());
    stamp_ = x.worths() ? 0 : x.stamp();
    masked_ = x.available();
  }

  void explore(const Row& x, double* p) override {
    vote(x);
    for (int a = 0; a < n_actions(); ++a) p[a] = total_[a] / voters_;
    if (!uniform_) return;
    const double offered = count_on_offer(x), floor = mu(offered, rounds_ + 1);
    for (int a = 0; a < n_actions(); ++a) p[a] += floor * (offered_[a] - offered * p[a]);
  }

  void learn(const Row& x, const Feedback& feedback) override {
    vote(x);
    const double offered = count_on_offer(x), floor = mu(offered, rounds_);
    const float predicted = model_->predict(x).rewards[feedback.action];
    const double width = model_->confidence().width;
    const double error = std::clamp((feedback.reward - predicted) / width, -1.0, 1.0);
    const CoverLesson lesson{feedback.action,
                             static_cast<float>(error / std::max(feedback.prob, kLeastProb)),
                             static_cast<float>(floor * voters_), static_cast<float>(psi_ * floor),
                             static_cast<float>(rate(offered))};
    const auto find_steps =
        width_ == kFew ? FASTCB_KERNEL(cover_steps<kFew>) : FASTCB_KERNEL(cover_steps<>);
    find_steps(lesson, corrections_.data(), votes_.data(), offered_.data(), width_, voters_,
               covered_.data(), steps_.data());
    stamp_ = 0;
    policies_.move(x, steps_.data());
    ModelLearner::learn(x, feedback);
  }

  void on_resize() override {
    const std::size_t width = n_actions() <= kFew ? kFew : padded(n_actions());
    const std::size_t size = padded(voters_ * width);
    Insertion wider{{}, voters_ * width};
    for (std::size_t i = 0; i < voters_ * width_; ++i)
      wider.places.push_back(i / width_ * width + i % width_);
    policies_.reserve(size);
    for (auto* each_voter : {&corrections_, &votes_, &steps_}) each_voter->resize(size);
    for (auto* each_action : {&offered_, &covered_}) each_action->resize(padded(width));
    total_.resize(width);
    ModelLearner::on_resize();
    if (width > width_) policies_.spread(wider);
    std::fill(steps_.begin(), steps_.end(), 0.0f);
    width_ = width;
    stamp_ = 0;
    masked_ = true;
  }

  void serialize_rule(Archive& archive) override {
    ModelLearner::serialize_rule(archive);
    archive.part("cover", policies_);
    stamp_ = 0;
  }

  int voters_;
  double psi_, mu_scale_;
  bool uniform_;
  Optimism optimism_;
  std::size_t width_ = 0;  // as the kernels define it
  Corrections policies_;

  // The vote on the last context.
  std::uint64_t stamp_ = 0;
  bool masked_ = true;  // whether `offered_` may hold anything but all the actions
  Buffer<float> offered_, corrections_, votes_, covered_, steps_;
  Buffer<double> total_;
};

}  // namespace fastcb
