// The contract that every learner keeps. Its public calls take the lock and check their arguments;
// a rule overrides the protected ones, which see only valid input and rewards in [0, 1].
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <mutex>

#include "fastcb/core/archive.hpp"
#include "fastcb/core/context.hpp"
#include "fastcb/core/pulse.hpp"
#include "fastcb/core/random.hpp"
#include "fastcb/core/turn_lock.hpp"

namespace fastcb {

// The sizes of a problem, known to be within the limits.
struct Shape {
  Shape(std::int64_t actions, std::int64_t features)
      : n_actions(in_range("n_actions", actions, std::int64_t{1}, kMaxActions)),
        n_features(in_range("n_features", features, std::int64_t{1}, kMaxFeatures)) {}

  int n_actions;
  int n_features;
};

// What every learner is built from.
struct Settings {
  Shape shape;
  std::uint64_t seed = 0;
  double reward_low = 0;
  double reward_high = 1;
};

struct Choice {
  int action;
  double prob;
};

struct Feedback {
  int action;
  double reward;  // in [0, 1]
  double prob;    // in [kMinProbability, 1]
};

class Learner {
 public:
  virtual ~Learner() = default;

  const Settings& settings() const { return settings_; }
  int n_actions() const { return settings_.shape.n_actions; }
  int n_features() const { return settings_.shape.n_features; }

  Choice choose(const Context& x) {
    const auto turn = take_turn();
    return draw(read(x));
  }

  void update(const Context& x, std::int64_t action, double reward, double prob) {
    const auto turn = take_turn();
    const Row& row = read(x);
    teach(row, checked_feedback(row.available(), action, reward, prob));
  }

  void probabilities(const Context& x, double* out) {
    const auto turn = take_turn();
    write_probabilities(read(x), out);
  }

  int predict(const Context& x) {
    const auto turn = take_turn();
    return best_action(read(x));
  }

  // The number of updates so far.
  std::int64_t rounds() {
    const auto turn = take_turn();
    return rounds_;
  }

  void reseed(std::uint64_t seed) {
    const auto turn = take_turn();
    random_ = Random(seed);
    on_reseed();
  }

  void serialize(Archive& archive) {
    const auto turn = take_turn();
    archive.count("rounds", rounds_);
    archive.part("random", random_);
    serialize_rule(archive);
  }

 protected:
  explicit Learner(const Settings& settings)
      : random_(settings.seed),
        settings_(settings),
        reward_width_(settings.reward_high - settings.reward_low),
        row_(n_actions(), n_features()),
        p_(padded(n_actions())) {
    if (!(reward_width_ > 0 && std::isfinite(reward_width_))) {
      refuse("reward_range is (", settings.reward_low, ", ", settings.reward_high,
             "); pass finite bounds (low, high) with low < high");
    }
  }

  // Fills `p`, which is padded, and changes nothing that a later call could notice.
  virtual void distribution(const Row& x, double* p) = 0;

  // `rounds_` already counts this update.
  virtual void learn(const Row& x, const Feedback& feedback) = 0;

  virtual int best_action(const Row& x) = 0;
  virtual void serialize_rule(Archive& archive) = 0;

  // For a rule that can sample without forming the whole distribution.
  virtual Choice draw(const Row& x) {
    distribution(x, p_.data());
    const int action = random_.draw(p_.data(), n_actions());
    return {action, p_[action]};
  }

  // For a rule that knows one action's probability cheaply, and mostly plays that action.
  Choice draw_favorite_first(const Row& x, Choice favorite) {
    const double left = random_.uniform() - favorite.prob;
    if (__builtin_expect(left < 0, 1)) return favorite;
    distribution(x, p_.data());
    p_[favorite.action] = 0;
    const int action = Random::locate(left, p_.data(), n_actions());
    return {action, p_[action]};
  }

  virtual bool accepts_available() const { return false; }

  // For a rule that takes only some finite contexts: answer true, and refuse the others.
  virtual bool restricts_contexts() const { return false; }
  virtual void check_context(const Row&) const {}

  // For a rule that holds noise drawn ahead of time.
  virtual void on_reseed() {}

  // Given the contexts as a batch call begins, and null as it ends. It must not throw.
  virtual void on_batch(const Contexts*) {}

  // Lets Ctrl-C into long work inside a round. It may throw, so the state must be valid.
  void allow_interrupt() {
    if (pulse_) pulse_->poll_if_due();
  }

  // With `read`, the start of any public call that a rule adds.
  [[nodiscard]] std::lock_guard<TurnLock> take_turn() { return std::lock_guard<TurnLock>(lock_); }

  [[gnu::always_inline]] const Row& read(const Context& x) {
    if (x.available && !accepts_available()) {
      refuse(
          "available was given, but this learner cannot restrict its actions: a policy names "
          "one action, on offer or not; use a learner over a model");
    }
    row_.read(x);
    check_context(row_);
    return row_;
  }

  Random random_;
  std::int64_t rounds_ = 0;

 private:
  friend class Batch;

  void check_reward(double reward) const {
    if (!(reward >= settings_.reward_low && reward <= settings_.reward_high)) {
      refuse("reward is ", reward, ", outside reward_range=(", settings_.reward_low, ", ",
             settings_.reward_high, "); pass a finite reward, and build the learner with a ",
             "reward_range that holds it");
    }
  }

  [[gnu::always_inline]] Feedback checked_feedback(const std::uint8_t* available,
                                                   std::int64_t action, double reward,
                                                   double prob) const {
    in_range("action", action, 0, n_actions() - 1);
    if (available && !available[action]) {
      refuse("action is ", action, ", which available does not offer; pass the same available ",
             "as when the action was chosen");
    }
    check_reward(reward);
    if (!(prob > 0 && prob <= 1)) {
      refuse("prob is ", prob, "; pass the probability in (0, 1] that choose returned");
    }
    return {static_cast<int>(action), (reward - settings_.reward_low) / reward_width_,
            std::max(prob, kMinProbability)};
  }

  void teach(const Row& x, const Feedback& feedback) {
    ++rounds_;
    learn(x, feedback);
  }

  void write_probabilities(const Row& x, double* out) {
    distribution(x, p_.data());
    std::copy_n(p_.data(), n_actions(), out);
  }

  Settings settings_;
  double reward_width_;
  Row row_;
  Buffer<double> p_;
  TurnLock lock_;
  Pulse* pulse_ = nullptr;
};

}  // namespace fastcb
