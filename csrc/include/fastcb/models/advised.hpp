// The default model with Advisers. It goes on as it would alone, so the whole follows change, reads
// rare columns and explores as it does, and falls back on it wherever the advice is no better.
#pragma once

#include <memory>

#include "fastcb/models/advisers.hpp"
#include "fastcb/models/regression.hpp"

namespace fastcb {

template <class Structure>
class Advised final : public Regression<Structure, DiagonalSolver> {
  using Linear = Regression<Structure, DiagonalSolver>;

 public:
  Advised(Shape shape, HalfLife half_life, const Advisers::Options& options)
      : Linear(shape, Link::kLogistic, half_life), advisers_(shape, half_life, options) {}

  std::unique_ptr<Workspace> workspace() const override { return std::make_unique<Work>(); }
  bool has_uncertainty() const override { return true; }

  void score(const Row& x, bool exact, Workspace& workspace) const override {
    Work& work = static_cast<Work&>(workspace);
    work.advised_version = 0;  // in case it throws
    work.wants_variances = true;
    Linear::score(x, false, work);
    advisers_.consult(x, work.count, background(), work.advice);
    advisers_.amend(work.scores.data(), work.variances.data(), work.count, background(),
                    work.advice);
    if (exact) std::copy_n(work.variances.data(), work.count, work.exact_variances.data());
    work.advised_stamp = x.stamp(), work.advised_version = this->version();
  }

  // The advisers score all the actions at once.
  void score_listed(const Row& x, Shortlist list, bool exact, Workspace& work) const override {
    Model::score_listed(x, list, exact, work);
  }

 private:
  struct Work : Linear::Work {
    Advisers::Work advice;
    std::uint64_t advised_stamp = 0, advised_version = 0;
  };

  Background background() const {
    return {this->rewards_.scales(), this->confidence().width, this->offset(),
            this->confidence().usual_variance, this->steady_rounds()};
  }

  void on_learn(const Row& x, int action, double reward, double weight,
                Workspace& workspace) override {
    Work& work = static_cast<Work&>(workspace);
    const Background before = background();
    if (this->shape().n_action_features) {
      // An update brings only the chosen candidate, not its place among those that were scored.
      advisers_.consult(x, 1, before, work.advice);
    } else if (work.advised_stamp != x.stamp() || work.advised_version != this->version()) {
      score(x, false, work);
    }
    const auto lesson = this->teach(x, action, reward, weight, work);
    advisers_.judge(action, lesson.round, lesson.kept, before, work.advice);
    advisers_.learn(x, action, lesson.round, background(), work.advice);
  }

  void on_add_actions(int n_actions) override {
    const Insertion outputs = advisers_.reserve_actions(n_actions);
    Linear::on_add_actions(n_actions);
    advisers_.add_actions(n_actions, outputs);
  }

  void on_serialize(Archive& archive) override {
    Linear::on_serialize(archive);
    archive.part("advisers", advisers_);
  }

  Advisers advisers_;
};

inline std::shared_ptr<Model> make_advised(Shape shape, HalfLife half_life,
                                           const Advisers::Options& options) {
  if (shape.n_action_features)
    return std::make_shared<Advised<ActionFeatures>>(shape, half_life, options);
  return std::make_shared<Advised<PerAction<>>>(shape, half_life, options);
}

}  // namespace fastcb
