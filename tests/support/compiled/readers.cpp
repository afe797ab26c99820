// Threads read a learner while another trains it, and ThreadSanitizer watches. Each answer must be,
// bit for bit, that of a lone copy after one of the steps that the call overlapped.
#include <cstdio>
#include <fastcb/learners/batch.hpp>
#include <fastcb/learners/inverse_gap.hpp>
#include <fastcb/learners/online_cover.hpp>
#include <fastcb/models/diagonal.hpp>
#include <fastcb/pages/ranker.hpp>
#include <thread>
#include <vector>

using namespace fastcb;

namespace {

constexpr int kSteps = 120, kActions = 24, kSlots = 2;
const Shape kShape(kActions, 3);
constexpr double kFeatures[] = {1, -2, 0.5};
constexpr std::int64_t kFew[] = {20, 3, 11};

void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "%s\n", what);
  std::abort();
}

Context context(bool few) {
  return few ? fcb_with_offered(dense(kFeatures, 3), kFew, 3) : dense(kFeatures, 3);
}

std::shared_ptr<Model> model() { return std::make_shared<DiagonalModel>(kShape, Link::kLogistic); }

// A bandit is a page of one slot.
int slots(Learner&) { return 1; }
int slots(pages::Ranker&) { return kSlots; }

Choice choose(Learner& learner, const Context& x) { return learner.choose(x); }

Choice choose(pages::Ranker& ranker, const Context& x) {
  std::int64_t actions[kSlots];
  double probs[kSlots];
  ranker.choose(x, actions, probs, kSlots);
  return {static_cast<int>(actions[0]), probs[0]};
}

void update(Learner& learner, const Context& x, int action, double reward) {
  learner.update(x, action, reward, 0.5);
}

void update(pages::Ranker& ranker, const Context& x, int action, double reward) {
  const std::int64_t actions[] = {action, (action + 1) % kActions};
  const double rewards[] = {reward, 1 - reward};
  ranker.update(x, {actions, rewards, nullptr}, kSlots);
}

template <class Kind>
void step(Kind& learner, int t) {
  if (t == kSteps / 2) return learner.retire_action(kFew[0]);
  const double features[] = {t % 3 - 1.0, t % 5 - 2.0, t % 2 * 1.0};
  update(learner, dense(features, 3), t * 7 % kActions, t % 3 == 0);
}

template <class Kind>
std::vector<double> probabilities(Kind& learner, bool few) {
  std::vector<double> p(slots(learner) * kActions);
  learner.probabilities(context(few), p.data(), p.size());
  return p;
}

std::vector<double> in_a_batch(Learner& learner, bool few) {
  const std::int64_t starts[] = {0, 3};
  Contexts rows{kFeatures, FCB_FLOAT64, 1, 3};
  if (few) rows.offered = kFew, rows.offer_starts = starts;
  std::vector<double> p(kActions);
  Batch(learner, rows, {}, Access::kSurvey).probabilities(p.data());
  return p;
}

std::vector<double> in_a_batch(pages::Ranker& ranker, bool few) {
  return probabilities(ranker, few);
}

template <class Kind, class... Options>
void read_while_training(Options... options) {
  Kind lone({kShape}, model(), options...), shared({kShape}, model(), options...);
  std::vector<std::vector<double>> expected[2];
  for (int t = 0; t <= kSteps; ++t) {
    for (const bool few : {false, true}) expected[few].push_back(probabilities(lone, few));
    if (t < kSteps) step(lone, t);
  }

  // Relaxed, so that only the learner's own lock orders the threads.
  std::atomic<int> begun{0}, done{0}, reads{0};
  constexpr auto relaxed = std::memory_order_relaxed;
  const auto read = [&] {
    for (int i = 0; done.load(relaxed) < kSteps; ++i, reads.fetch_add(1, relaxed)) {
      const bool few = i % 2;
      const int first = done.load(relaxed);
      const Choice choice = choose(shared, context(few));
      const auto single = probabilities(shared, few), batch = in_a_batch(shared, few);
      const auto from = expected[few].begin() + first;
      const auto to = expected[few].begin() + begun.load(relaxed) + 1;
      const auto gives_choice = [&](const auto& p) {
        return std::fabs(p[choice.action] - choice.prob) < 1e-12;
      };
      require(std::any_of(from, to, gives_choice), "a choice has a probability of no step");
      require(std::find(from, to, single) != to, "a call has the probabilities of no step");
      require(std::find(from, to, batch) != to, "a batch has the probabilities of no step");
    }
  };
  std::thread readers[] = {std::thread(read), std::thread(read), std::thread(read)};
  for (int t = 0; t < kSteps; ++t) {
    while (reads.load(relaxed) < 4 * t) std::this_thread::yield();
    begun.store(t + 1, relaxed);
    step(shared, t);
    done.store(t + 1, relaxed);
  }
  for (std::thread& reader : readers) reader.join();
}

// A batch holds its learner for as long as it lives, so these calls would hang if they waited.
void choose_beside_a_batch() {
  InverseGapWeighting learner({kShape}, model(), {});
  for (int added = 0; added < 3; ++added, learner.add_action()) {
    const Batch batch(learner, {kFeatures, FCB_FLOAT64, 1, 3}, {}, Access::kDraw);
    const auto beside = [&] {
      for (int i = 0; i < 100; ++i) {
        const double prob = learner.choose(context(false)).prob;
        require(std::fabs(prob * (kActions + added) - 1) < 1e-6, "a twin lacks an action");
      }
    };
    std::thread one(beside), other(beside);
    one.join(), other.join();
  }
}

}  // namespace

int main() {
  read_while_training<InverseGapWeighting>(InverseGapWeighting::Options{});
  read_while_training<OnlineCover>(OnlineCover::Options{});
  read_while_training<pages::Ranker>(kSlots);
  choose_beside_a_batch();
}
