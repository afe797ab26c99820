// Threads share one learner through every kind of call, while each also runs its own on
// shared policy classes. ThreadSanitizer watches.
#include <fastcb/learners/batch.hpp>
#include <fastcb/learners/c_table.hpp>
#include <fastcb/learners/exp4.hpp>
#include <fastcb/learners/iltcb.hpp>
#include <fastcb/learners/inverse_gap.hpp>
#include <fastcb/models/diagonal.hpp>
#include <fastcb/policies/advice.hpp>
#include <fastcb/policies/trees.hpp>
#include <initializer_list>
#include <thread>
#include <vector>

using namespace fastcb;

constexpr int kThreads = 4, kLaps = 200, kBatch = 50;

int main() {
  const Shape shape(3, 3);
  InverseGapWeighting shared({shape}, std::make_shared<DiagonalModel>(shape, Link::kLogistic),
                             {GapScale::kLoss, 50, 0.5});
  const fcb_learner table = c_table(shared);
  const auto experts = std::make_shared<policies::Advice>(shape, 3);
  const auto trees = std::make_shared<policies::Trees>(shape, 2);
  InverseGapWeighting growing({shape}, std::make_shared<DiagonalModel>(shape, Link::kLogistic),
                              {GapScale::kLoss, 50, 0.5});
  const fcb_learner catalogue = c_table(growing);
  const std::vector<double> ones(3 * kBatch, 1.0);
  const Context x = dense(ones.data(), 3);

  const auto work = [&] {
    Exp4 exp4({shape}, experts, {});
    ILTCB iltcb({shape}, trees, nullptr, {});
    std::int64_t actions[kBatch];
    double probs[kBatch], rewards[kBatch];
    for (int lap = 0; lap < kLaps; ++lap) {
      for (Learner* learner : std::initializer_list<Learner*>{&shared, &exp4, &iltcb}) {
        const auto [action, prob] = learner->choose(x);
        learner->update(x, action, 1, prob);
        learner->probabilities(x, probs, 3);
        learner->predict(x);
        learner->reseed(lap);
        Batch(*learner, {ones.data(), FCB_FLOAT64, kBatch, 3})
            .simulate({ones.data()}, {actions, probs, rewards});
      }
      if (table.update(table.self, &x, 0, 2, 0.5) != FCB_INVALID_ARGUMENT) std::abort();
      if (!*table.last_error()) std::abort();
      const int added = growing.add_action();
      if (catalogue.n_actions(catalogue.self) <= added) std::abort();
      growing.retire_action(added);
      growing.update(x, added, 1, growing.choose(x).prob);
    }
    FairLock::before_fork();
    FairLock::after_fork_in_parent();
  };
  std::vector<std::thread> threads;
  for (int i = 0; i < kThreads; ++i) threads.emplace_back(work);
  for (std::thread& thread : threads) thread.join();
  return shared.rounds() == kThreads * kLaps * (1 + kBatch) ? 0 : 1;
}
