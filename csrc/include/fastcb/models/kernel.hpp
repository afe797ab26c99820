// A sparse Gaussian process for each action's logit: the linear terms plus a kernel on landmarks.
//
// Good landmarks and widths depend on rewards not yet seen, and changing them voids what was
// learned. So the model keeps a sample of its rounds, and each time their number doubles it chooses
// both afresh and learns the sample again. The doubling starts over when the world changes. Such a
// Refit is spread over the next updates, and the model stays in use until it is done.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "fastcb/models/refit.hpp"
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
  static constexpr std::int64_t kFirstRefit = 16, kMostRounds = 4096;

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
    coreset_.offer(work.scratch.context.raw,
                   {action, round.reward, round.weight, lesson.rest, round.noise}, importance);
    if (refit_ || coreset_.time() >= next_refit_) work_on_refit(lesson.kept);
  }

  void on_serialize(Archive& archive) override {
    Regression::on_serialize(archive);
    archive.count("next_refit", next_refit_);
    archive.count("changed_at", changed_at_);
    archive.part("sample", coreset_, int(structure_.heads()), landmarks().columns());
    std::uint8_t refitting = refit_.has_value();
    archive.value("refitting", refitting, 0, 1);
    if (!refitting) return;
    if (archive.loading()) start_refit();
    archive.part("refit", *refit_, landmarks(), structure_.heads());
  }

  // A refit costs a few passes over the sample, so it waits for a good part of as many rounds.
  std::int64_t least_wait() const {
    return std::max<std::int64_t>(kFirstRefit, coreset_.size() / 4);
  }

  // `kept` is what this update has left of the past. A refit that runs out of memory is dropped.
  [[gnu::noinline]] void work_on_refit(double kept) {
    try {
      if (!refit_) {
        schedule_next_refit();
        if (coreset_.size() == 0) return;
        start_refit();
      }
      if (kept < 1) return refit_->fade(kept);  // which is work enough for one update
      const Refit::Present now{landmarks(), solver_, rewards_.scales(), pivot(),
                               confidence().width};
      if (!refit_->advance(now, coreset_)) return;
      adopt(*refit_);
    } catch (...) {
      end_refit();
      throw;
    }
    end_refit();
  }

  void schedule_next_refit() {
    const std::int64_t time = coreset_.time();
    const double wait = std::min<double>(time - changed_at_, 2 * updates_of(half_life()));
    next_refit_ = time + std::max<std::int64_t>(least_wait(), std::llround(wait));
  }

  void start_refit() {
    refit_.emplace(landmarks(), coreset_.time());
    landmarks().hold_frames(true);
  }

  void end_refit() {
    refit_.reset();
    landmarks().hold_frames(false);
  }

  void adopt(Refit& refit) {
    // Room is made around the new solver, since the old one would be copied to get it.
    std::swap(solver_, refit.solver());
    try {
      reserve(solver_.size());
    } catch (...) {
      std::swap(solver_, refit.solver());
      throw;
    }
    std::swap(landmarks().bumps(), refit.bumps());
    features_replaced();
  }

  Coreset coreset_;
  std::optional<Refit> refit_;
  std::int64_t next_refit_ = kFirstRefit, changed_at_ = 0;
};

}  // namespace fastcb
