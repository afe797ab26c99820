// Learners built from the headers alone: one over a model, a finite class and an oracle.
#include <fastcb/base/fill_blas.hpp>
#include <fastcb/learners/exp4.hpp>
#include <fastcb/learners/explore_first.hpp>
#include <fastcb/learners/inverse_gap.hpp>
#include <fastcb/models/diagonal.hpp>
#include <fastcb/policies/advice.hpp>
#include <fastcb/policies/linear.hpp>
#include <memory>
#include <string>

using namespace fastcb;

static std::unique_ptr<Learner> make(const std::string& name, Shape shape) {
  const Settings settings{shape, 7};
  if (name == "Exp4") {
    return std::make_unique<Exp4>(
        settings, std::make_shared<policies::Advice>(shape, shape.n_features), Exp4::Options{});
  }
  if (name == "ExploreFirst") {
    return std::make_unique<ExploreFirst>(settings, std::make_shared<policies::Linear>(shape, 10),
                                          ExploreFirst::Options{});
  }
  return std::make_unique<InverseGapWeighting>(
      settings, std::make_shared<DiagonalModel>(shape, Link::kLogistic),
      InverseGapWeighting::Options{GapScale::kLoss, 50, 0.5});
}

extern "C" [[gnu::visibility("default")]] void play(const char* name, const char* isa,
                                                    void* (*find_routine)(const char*),
                                                    int n_actions, int n_features, int rounds,
                                                    const double* X, const double* rewards,
                                                    std::int64_t* actions, double* probs) {
  force_isa(isa);
  fill_blas(find_routine);
  const auto learner = make(name, Shape(n_actions, n_features));
  for (std::int64_t t = 0; t < rounds; ++t) {
    const Context x = dense(X + t * n_features, n_features);
    const auto [action, prob] = learner->choose(x);
    learner->update(x, action, rewards[t * n_actions + action], prob);
    actions[t] = action;
    probs[t] = prob;
  }
}
