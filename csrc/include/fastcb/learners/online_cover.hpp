// Online Cover (Agarwal, Hsu, Kale, Langford, Li and Schapire 2014).
//
// Each policy of the cover votes for the argmax of the model's prediction plus a linear correction
// of its own. The policies share the model's fit that way, and regress only what it leaves of
// their targets: the doubly robust term, and the bonus for actions that earlier policies neglect.
//
// That bonus is at most psi, which would never try a new or long unplayed action that is predicted
// further behind. So the last policy also gets a bonus that falls with each action's plays.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <string>
#include <utility>

#include "fastcb/features/standardizer.hpp"
#include "fastcb/learners/model_learner.hpp"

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
        novelty_(in_range("novelty", options.novelty, 0.0, 1e6) * (voters_ > 1)),
        kept_(model_->half_life().kept_after(1)),
        features_((n_features() + 3) / 4 * 4),
        standardizer_(narrow(n_features()), model_->half_life()) {
    if (settings.shape.n_action_features) {
      refuse("n_action_features was given, but OnlineCover's policies have weights for each ",
             "action; use FastCB");
    }
    OnlineCover::on_resize();
  }

 private:
  static constexpr std::int64_t kMaxCoverSize = 10'000;
  static constexpr int kMaxFeatures = 65'536;
  static constexpr int kFew = 4;
  static constexpr double kFirstRate = 0.1;
  // Rarer actions' estimates would drown the corrections in noise; the model speaks for them.
  static constexpr double kLeastProb = 0.25;

  static int narrow(int n_features) {
    if (n_features > kMaxFeatures) {
      refuse("n_features is ", n_features, ", but OnlineCover takes at most ", kMaxFeatures,
             ", since a round moves a weight for every feature and action; use FastCB");
    }
    return n_features;
  }

  double remembered(double rounds) const { return model_->half_life().remembered(rounds); }

  // min(1/K, 1/sqrt(K t)), scaled.
  double mu(double offered, double round) const {
    return mu_scale_ / std::sqrt(offered * std::max(offered, remembered(round)));
  }

  double novelty() const { return novelty_ * scale_.width(); }

  void set_bonus(int action) { bonuses_[action] = novelty() / std::sqrt(1 + plays_[action]); }

  void set_bonuses() {
    for (int a = 0; a < n_actions(); ++a) set_bonus(a);
  }

  void on_restart() override { std::fill(weights_.begin(), weights_.end(), 0.0f); }
  void on_rescale() override { set_bonuses(); }

  void count_play(int action) {
    plays_[action] += 1;
    set_bonus(action);
    if (kept_ == 1) return;
    for (int a = 0; a < n_actions(); ++a) {
      plays_[a] = std::max(kept_ * plays_[a], 1e-9);
      set_bonus(a);
    }
  }

  void vote(const Row& x) {
    const bool new_offer = x.available() || masked_;
    if (stamp_ == x.stamp() && !new_offer) return;
    if (new_offer) {
      for (int a = 0; a < n_actions(); ++a) offered_[a] = on_offer(x, a);
    }
    const float* z = standardizer_.transform(x);
    FASTCB_KERNEL(corrections(weights_.data(), size_, z, features_, corrections_.data()));
    const auto cast =
        width_ == kFew ? FASTCB_KERNEL(cast_votes<kFew>) : FASTCB_KERNEL(cast_votes<>);
    cast(model_->predict(x).rewards, corrections_.data(), bonuses_.data(), offered_.data(), width_,
         voters_, votes_.data(), total_.data());
    stamp_ = x.stamp();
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
    const double floor = mu(count_on_offer(x), rounds_);
    const float predicted = model_->predict(x).rewards[feedback.action];
    const CoverLesson lesson{feedback.action,
                             static_cast<float>((scale_.limited(feedback.reward) - predicted) /
                                                std::max(feedback.prob, kLeastProb)),
                             static_cast<float>(floor * voters_),
                             static_cast<float>(psi_ * floor * scale_.width()),
                             static_cast<float>(kFirstRate / std::sqrt(remembered(rounds_)))};
    const auto find_steps =
        width_ == kFew ? FASTCB_KERNEL(cover_steps<kFew>) : FASTCB_KERNEL(cover_steps<>);
    find_steps(lesson, corrections_.data(), votes_.data(), offered_.data(), width_, voters_,
               covered_.data(), steps_.data());
    const float* z = standardizer_.transform(x);
    FASTCB_KERNEL(move_corrections(weights_.data(), size_, z, features_, steps_.data()));
    standardizer_.learn(x);
    count_play(feedback.action);
    ModelLearner::learn(x, feedback);
    stamp_ = 0;
  }

  void on_resize() override {
    const std::size_t width = n_actions() <= kFew ? kFew : padded(n_actions());
    const std::size_t size = padded(voters_ * width);
    check_state_size("the cover", 4.0 * (features_ + 4) * size);
    Buffer<float> wider(width > width_ ? (features_ + 1) * size : 0);
    for (auto* each_voter : {&corrections_, &votes_, &steps_}) each_voter->resize(size);
    for (auto* each_action : {&offered_, &covered_}) each_action->resize(padded(width));
    bonuses_.resize(padded(width));
    plays_.resize(width);
    total_.resize(width);
    ModelLearner::on_resize();
    set_bonuses();
    stamp_ = 0;
    masked_ = true;
    if (wider.empty()) return;
    for (std::size_t j = 0; j <= features_; ++j) {
      for (int voter = 0; voter < voters_; ++voter) {
        std::copy_n(weights_.data() + j * size_ + voter * width_, width_,
                    &wider[j * size + voter * width]);
      }
    }
    weights_.swap(wider);
    std::fill(steps_.begin(), steps_.end(), 0.0f);
    width_ = width;
    size_ = size;
  }

  void serialize_rule(Archive& archive) override {
    ModelLearner::serialize_rule(archive);
    archive.part("standardizer", standardizer_);
    archive.array("plays", plays_.data(), n_actions());
    for (int a = 0; a < n_actions(); ++a) {
      archive.require(plays_[a] >= 0, "plays", "is negative");
      set_bonus(a);
    }
    for (int voter = 0; voter < voters_; ++voter) {
      archive.matrix("correction" + std::to_string(voter), &weights_[voter * width_],
                     n_features() + 1, n_actions(), size_);
    }
    stamp_ = 0;
  }

  int voters_;
  double psi_, mu_scale_;
  bool uniform_;
  double novelty_, kept_;
  std::size_t width_ = 0, size_ = 0, features_;  // as the kernels define them
  Standardizer standardizer_;
  Buffer<float> weights_;
  std::vector<double> plays_;  // faded by the half-life
  Buffer<float> bonuses_;

  // The vote on the last context.
  std::uint64_t stamp_ = 0;
  bool masked_ = true;  // whether `offered_` may hold anything but all the actions
  Buffer<float> offered_, corrections_, votes_, covered_, steps_;
  Buffer<double> total_;
};

}  // namespace fastcb
