// A sparse Gaussian process for each action's logit: the linear terms plus a kernel on landmarks.
//
// Good landmarks and widths depend on rewards not yet seen, and changing them voids what was
// learned. So the model keeps a sample of its rounds, and each time their number doubles it chooses
// both afresh and learns the sample again. The doubling starts over when the world changes.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "fastcb/features/landmarks.hpp"
#include "fastcb/models/coreset.hpp"
#include "fastcb/models/full_solver.hpp"
#include "fastcb/models/regression.hpp"

namespace fastcb {

class KernelModel final : public Regression<PerAction<Landmarks>, FullSolver> {
 public:
  static constexpr std::int64_t kMaxLandmarks = 2048;

  explicit KernelModel(Shape shape, std::int64_t n_landmarks = 256, HalfLife half_life = {})
      : Regression(shape, Link::kLogistic, half_life, std::nullopt, guesses(),
                   in_range("n_landmarks", n_landmarks, std::int64_t{1}, kMaxLandmarks)),
        coreset_(sample_size(half_life), half_life) {}

 private:
  using Rounds = std::vector<Coreset::Round>;

  static constexpr std::int64_t kFirstRefit = 16, kMostRounds = 4096;
  // The kernel's prior variance, as a share of the rewards' spread, and what it is instead where
  // that lowers the log loss by this much.
  static constexpr double kKernelShare = 100, kFaintShare = 0.3, kDecisiveEvidence = 10;
  // Two rows at the mean squared distance have a kernel of exp(-kSharpness).
  static constexpr double kSharpness = 2;
  // What every feature weighs, beside a relevance that averages 1.
  static constexpr double kBaseRelevance = 0.1;
  // What every round weighs as a candidate for a landmark, beside its squared error.
  static constexpr double kBaseNeed = 0.003;
  // The share of a landmark's variance that the earlier ones must leave unexplained.
  static constexpr double kMinNovelty = 0.003;
  // The rounds that tell the features' relevance and spread.
  static constexpr std::size_t kSample = 512;

  // The kernel takes over much of the linear terms' work.
  static Guesses guesses() {
    Guesses guesses = FullSolver::guesses();
    guesses.own_slopes.share /= 3;
    return guesses;
  }

  static double updates_of(HalfLife half_life) { return M_LN2 * half_life.remembered(HUGE_VAL); }

  static std::size_t sample_size(HalfLife half_life) {
    return std::clamp<double>(4 * updates_of(half_life), 64, kMostRounds);
  }

  Landmarks& landmarks() { return structure_.contexts(); }

  void on_learn(const Row& x, int action, double reward, double weight, Workspace& base) override {
    Work& work = static_cast<Work&>(base);
    const Lesson lesson = teach(x, action, reward, weight, work);
    const Round& round = lesson.round;
    coreset_.follow(landmarks().columns());
    if (lesson.kept < 1) {
      coreset_.fade(lesson.kept);
      changed_at_ = coreset_.time();
      next_refit_ = std::min(next_refit_, changed_at_ + least_wait());
    }
    // The rounds that moved the model most are the ones to learn again.
    const double error = std::fabs(round.reward - round.predicted) / confidence().width;
    const double importance =
        std::sqrt(std::clamp<double>(lesson.step.variance, 1e-9, 3)) * (error + 0.1);
    coreset_.offer({work.scratch.context.raw, action, round.reward, round.weight, lesson.rest},
                   importance);
    if (coreset_.time() >= next_refit_) refit(work.solver);
  }

  void on_serialize(Archive& archive) override {
    Regression::on_serialize(archive);
    archive.count("next_refit", next_refit_);
    archive.count("changed_at", changed_at_);
    archive.part("sample", coreset_, int(structure_.heads()), landmarks().columns());
  }

  // A refit costs a few passes over the sample, so it waits for a good part of as many rounds.
  std::int64_t least_wait() const {
    return std::max<std::int64_t>(kFirstRefit, coreset_.size() / 4);
  }

  [[gnu::noinline]] void refit(FullSolver::Work& work) {
    const std::int64_t time = coreset_.time();
    const double wait = std::min<double>(time - changed_at_, 2 * updates_of(half_life()));
    next_refit_ = time + std::max<std::int64_t>(least_wait(), std::llround(wait));
    Rounds rounds = coreset_.rounds();
    if (rounds.empty()) return;
    reserve(landmarks().linear() + landmarks().capacity());
    work.reserve(1 + landmarks().linear() + landmarks().capacity());
    z_.assign(landmarks().room_needed(), 0.0f);
    std::vector<double> needs;  // for a landmark
    for (Coreset::Round& round : rounds) {
      const double error = round.reward - see(round).predicted, width = confidence().width;
      needs.push_back(round.weight * (error * error + kBaseNeed * width * width));
      // The rounds that were dropped speak through the predictions that they taught.
      round.reward -= round.borrowed / round.weight * error;
    }
    Covariance prior = choose_landmarks(rounds, needs, work);
    // Where rewards are noisy or linear, a freer kernel would only chase the noise.
    double share = 1;
    const auto replay_with = [&](double wanted) {
      const double variance = 1 / rewards_.scales().precision(wanted);
      for (std::size_t i = landmarks().linear() + 1; i < prior.size(); ++i)
        prior.diagonal()[i] *= variance / share;
      share = variance;
      return replay(rounds, prior, work) / rewards_.scales().noise;
    };
    const double faint_loss = replay_with(kFaintShare);
    if (faint_loss + kDecisiveEvidence < replay_with(kKernelShare)) replay_with(kFaintShare);
    features_replaced();
  }

  // Leaves the round's features in `z_`.
  Round see(const Coreset::Round& round) {
    landmarks().transform(round.context, z_.data());
    const Belief belief = solver_.believe(round.action, z_.data(), round.rest);
    const float score = belief.score;
    return {link(),
            score,
            through_link(tempered(score, solver_.temper(round.action), pivot()), link()),
            float(round.reward),
            float(round.weight),
            belief.variance,
            0,
            float(rewards_.scales().noise),
            pivot()};
  }

  // Learns the rounds from scratch. Returns the log loss of predicting each one before learning it.
  double replay(const Rounds& rounds, const Covariance& prior, FullSolver::Work& work) {
    solver_.restart(prior, landmarks().linear());
    double loss = 0;
    for (const Coreset::Round& each : rounds) {
      const Round round = see(each);
      const Step step = solver_.learn(each.action, z_.data(), round, work);
      const double score = std::clamp(
          tempered(round.score, temper(round.noise * step.variance), round.pivot), -30.0f, 30.0f);
      loss += each.weight * (std::log1p(std::exp(score)) - each.reward * score);
    }
    return loss;
  }

  // A feature weighs in the distance by the root mean square of the logit's slope along it: the
  // diagonal of the average gradient outer product.
  std::vector<double> learned_scales(const Rounds& rounds) {
    const std::size_t d = landmarks().linear(), count = std::min(rounds.size(), kSample);
    std::vector<double> weights(d), slopes(d), means(d), squares(d);
    for (std::size_t k = 0; k < count; ++k) {
      const Coreset::Round& round = rounds[k * rounds.size() / count];
      landmarks().transform(round.context, z_.data());
      const float* mean = solver_.weights(round.action);
      landmarks().gradient(z_.data(), mean, slopes.data());
      for (std::size_t j = 0; j < d; ++j) {
        weights[j] += (mean[j] + slopes[j]) * (mean[j] + slopes[j]);
        means[j] += z_[j] / static_cast<double>(count);
        squares[j] += z_[j] * z_[j] / static_cast<double>(count);
      }
    }
    for (double& weight : weights) weight = std::sqrt(weight);
    const double total = std::accumulate(weights.begin(), weights.end(), 1e-30);
    double varying = 0, mean_squared_distance = 0;
    for (std::size_t j = 0; j < d; ++j) varying += landmarks().frames().varies(j);
    for (std::size_t j = 0; j < d; ++j) {
      weights[j] = kBaseRelevance + varying * weights[j] / total;
      mean_squared_distance += 2 * weights[j] * (squares[j] - means[j] * means[j]);
    }
    const double factor = kSharpness / std::max(mean_squared_distance, kBaseRelevance);
    for (double& weight : weights) weight = std::sqrt(factor * weight);
    return weights;
  }

  // The rounds in a random order, those predicted worst tending to come first.
  std::vector<std::pair<double, std::size_t>> candidates(const std::vector<double>& needs) {
    Random random(coreset_.time());
    std::vector<std::pair<double, std::size_t>> order;
    for (std::size_t i = 0; i < needs.size(); ++i) {
      // A damaged state can make a need NaN, which would derail the sort.
      if (needs[i] > 0) order.emplace_back(-std::log1p(-random.uniform()) / needs[i], i);
    }
    std::sort(order.begin(), order.end());
    order.resize(std::min(order.size(), 4 * landmarks().capacity()));
    return order;
  }

  // Returns the prior, for a kernel of variance 1. Its weights have the inverse of the landmarks'
  // Gram matrix for their covariance, which equals Nystroem features and spares each round their
  // whitening.
  Covariance choose_landmarks(const Rounds& rounds, const std::vector<double>& needs,
                              Covariance::Work& work) {
    const std::size_t d = landmarks().linear();
    Covariance prior = solver_.independent_prior(d);
    prior.reserve(1 + d + landmarks().capacity());
    const auto order = candidates(needs);
    // Until the replay the landmarks do not fit the solver, so nothing may allocate.
    landmarks().restart(learned_scales(rounds));
    std::fill(work.x.begin(), work.x.end(), 0.0f);
    for (const auto& [key, i] : order) {
      if (landmarks().count() == landmarks().capacity()) break;
      landmarks().transform(rounds[i].context, z_.data());
      std::copy_n(&z_[d], landmarks().count(), &work.x[1 + d]);
      const double pivot = 1 - prior.project(work.x.data(), work);
      if (!(pivot > kMinNovelty)) continue;
      prior.append_precision(pivot, work);
      landmarks().add(z_.data());
    }
    return prior;
  }

  Coreset coreset_;
  Buffer<float> z_;
  std::int64_t next_refit_ = kFirstRefit, changed_at_ = 0;
};

}  // namespace fastcb
