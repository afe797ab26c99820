// The contract that every bandit keeps. Its public calls take the lock and check their arguments;
// a rule overrides the protected ones, which see only valid input and rewards in [0, 1].
#pragma once

#include <algorithm>
#include <cstdint>

#include "fastcb/input/contexts.hpp"
#include "fastcb/input/offers.hpp"
#include "fastcb/runtime/runtime.hpp"

namespace fastcb {

struct Feedback {
  int action;         // 0 with action features, as the row then holds the chosen candidate alone
  double reward;      // in [0, 1]
  double prob;        // in [kMinProbability, 1]
  double weight = 1;  // positive, and 1 unless the rule `accepts_weights`
};

class Learner : public Runtime {
 public:
  Choice choose(const Context& x) {
    const Reader reader(*this, Access::kDraw);
    const Row& row = reader->read(x);
    reader->check_budget();
    return reader->play(row);
  }

  void update(const Context& x, std::int64_t action, double reward, double prob) {
    const auto locked = lock();
    const Row& row = read_played(x, action);
    check_feedback(reward, prob);
    teach(row, feedback(action, reward, prob));
  }

  // `out` has room for `size` values, which must be the number of actions.
  void probabilities(const Context& x, double* out, std::int64_t size) {
    const Reader reader(*this, Access::kGlance);
    const Row& row = reader->read(x);
    reader->check_room(size);
    reader->write_probabilities(row, out);
  }

  int predict(const Context& x) {
    const Reader reader(*this, Access::kGlance);
    return reader->predict_row(reader->read(x));
  }

 protected:
  explicit Learner(const Settings& settings) : Runtime(settings), p_(padded(n_actions())) {}

  // Fills `p`, which is padded, and changes nothing that a later call could notice.
  virtual void distribution(const Row& x, double* p) = 0;

  // `rounds_` already counts this update.
  virtual void learn(const Row& x, const Feedback& feedback) = 0;

  virtual int best_action(const Row& x) = 0;

  // For a rule that can sample without forming the whole distribution.
  virtual Choice draw(const Row& x) {
    distribution(x, p_.data());
    const int action = random_.draw(p_.data(), n_actions());
    return {action, p_[action]};
  }

  // For a rule that knows one action's probability cheaply, and mostly plays that action.
  Choice draw_favorite_first(const Row& x, Choice favorite) {
    const double left = random_.uniform() - favorite.prob;
    return __builtin_expect(left < 0, 1) ? favorite : draw_other(x, favorite.action, left);
  }

 private:
  friend class Batch;

  [[gnu::noinline]] Choice draw_other(const Row& x, int favorite, double left) {
    distribution(x, p_.data());
    p_[favorite] = 0;
    const int action = Random::locate(left, p_.data(), n_actions());
    return {action, p_[action]};
  }

  void reserve_actions(std::int64_t count) final { p_.resize(std::max(p_.size(), padded(count))); }

  [[gnu::always_inline]] void check_feedback(double reward, double prob) const {
    check_reward(reward);
    check_prob(prob, "choose");
  }

  [[gnu::always_inline]] Feedback feedback(std::int64_t action, double reward, double prob) const {
    return {settings().shape.n_action_features ? 0 : static_cast<int>(action), unit_reward(reward),
            std::max(kMinProbability, prob)};
  }

  [[gnu::always_inline]] Choice play(const Row& x) {
    const Choice choice = draw(x);
    pay_for(&choice.action);
    return {callers_action(choice.action), choice.prob};
  }

  int predict_row(const Row& x) { return callers_action(best_action(x)); }

  void teach(const Row& x, const Feedback& feedback) {
    ++rounds_;
    learn(x, feedback);
  }

  void write_probabilities(const Row& x, double* out) {
    distribution(x, p_.data());
    std::copy_n(p_.data(), n_actions(), out);
    spread_over_all(out);
  }

  Buffer<double> p_;
};

}  // namespace fastcb
