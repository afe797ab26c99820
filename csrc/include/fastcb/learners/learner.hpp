// The contract that every learner keeps. Its public calls take the lock and check their arguments;
// a rule overrides the protected ones, which see only valid input and rewards in [0, 1].
#pragma once

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <mutex>
#include <utility>
#include <vector>

#include "fastcb/base/archive.hpp"
#include "fastcb/base/random.hpp"
#include "fastcb/input/catalogue.hpp"
#include "fastcb/input/contexts.hpp"
#include "fastcb/input/offers.hpp"
#include "fastcb/runtime/pulse.hpp"
#include "fastcb/runtime/turn_lock.hpp"

namespace fastcb {

// What every learner is built from.
struct Settings {
  Shape shape;
  std::uint64_t seed = 0;
  double reward_low = 0;
  double reward_high = 1;
};

struct Feedback {
  int action;     // 0 with action features, as the row then holds the chosen candidate alone
  double reward;  // in [0, 1]
  double prob;    // in [kMinProbability, 1]
};

class Learner {
 public:
  virtual ~Learner() = default;

  const Settings& settings() const { return settings_; }
  int n_features() const { return settings_.shape.n_features; }

  // The number of actions, or 0 where each round brings its own. Any thread may ask.
  int action_count() const { return action_count_.load(std::memory_order_relaxed); }

  Choice choose(const Context& x) {
    const auto turn = take_turn();
    return draw(read(x));
  }

  void update(const Context& x, std::int64_t action, double reward, double prob) {
    const auto turn = take_turn();
    const Row& row = read_played(x, action);
    teach(row, checked_feedback(action, reward, prob));
  }

  // `out` has room for `size` values, which must be the number of actions.
  void probabilities(const Context& x, double* out, std::int64_t size) {
    const auto turn = take_turn();
    const Row& row = read(x);
    check_room(size);
    write_probabilities(row, out);
  }

  int predict(const Context& x) {
    const auto turn = take_turn();
    return best_action(read(x));
  }

  // Returns the new action's index.
  int add_action() {
    const auto turn = take_turn();
    require_changing_catalogue("add_action");
    grow_to(n_actions() + 1);
    return n_actions() - 1;
  }

  void retire_action(std::int64_t action) {
    const auto turn = take_turn();
    require_changing_catalogue("retire_action");
    catalogue_.retire(in_range("action", action, 0, n_actions() - 1), n_actions());
    plain_ = false;
  }

  std::vector<int> retired_actions() {
    const auto turn = take_turn();
    return catalogue_.retired();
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
    if (changes_catalogue() && !settings_.shape.n_action_features) serialize_catalogue(archive);
    serialize_rule(archive);
  }

 protected:
  explicit Learner(const Settings& settings)
      : random_(settings.seed),
        settings_(settings),
        reward_width_(settings.reward_high - settings.reward_low),
        unit_rewards_(settings.reward_low == 0 && settings.reward_high == 1),
        action_count_(settings.shape.varying ? 0 : n_actions()),
        plain_(!settings.shape.n_action_features),
        catalogue_(settings.shape),
        row_(n_features()),
        p_(padded(n_actions())) {
    if (!(reward_width_ > 0 && std::isfinite(reward_width_))) {
      refuse("reward_range is (", settings.reward_low, ", ", settings.reward_high,
             "); pass finite bounds (low, high) with low < high");
    }
  }

  // In this round, for a learner whose rounds bring their own candidates.
  int n_actions() const { return settings_.shape.n_actions; }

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
  virtual const char* reason_against_available() const { return "its rule has no such form"; }

  // For a rule whose actions may be added, retired or brought by each round. `n_actions()` has
  // changed when `on_resize` is called. If that throws, the rule must still work at the old count.
  virtual bool changes_catalogue() const { return false; }
  virtual void check_action_count(std::int64_t) const {}
  virtual void on_resize() {}

  // For a rule that takes only some finite contexts: answer true, and refuse the others.
  virtual bool restricts_contexts() const { return false; }
  virtual void check_context(const Row&) const {}

  // For a rule that holds noise drawn ahead of time.
  virtual void on_reseed() {}

  // Lets Ctrl-C into long work inside a round. It may throw, so the state must be valid.
  void allow_interrupt() {
    if (pulse_) pulse_->poll_if_due();
  }

  // With `read`, the start of any public call that a rule adds.
  [[nodiscard]] std::lock_guard<TurnLock> take_turn() { return std::lock_guard<TurnLock>(lock_); }

  [[gnu::always_inline]] const Row& read(const Context& x) {
    row_.read(x);
    if (is_plain(x)) {
      Catalogue::offer_all(row_);
    } else {
      read_offer(x);
    }
    check_context(row_);
    return row_;
  }

  void check_room(std::int64_t size) const {
    if (size != n_actions()) {
      refuse("out has room for ", size, " values; pass one of length ", n_actions());
    }
  }

  Random random_;
  std::int64_t rounds_ = 0;

 private:
  friend class Batch;

  bool is_plain(const Context& x) const { return plain_ && !x.available && !x.action_features; }

  [[gnu::noinline]] void read_offer(const Context& x) {
    check_available(x);
    catalogue_.offer(x, n_actions(), row_);
    if (x.action_features && x.n_candidates != n_actions()) resize(x.n_candidates);
  }

  // As `read`, for an update.
  [[gnu::always_inline]] const Row& read_played(const Context& x, std::int64_t action) {
    row_.read(x);
    if (is_plain(x)) {
      in_range("action", action, 0, n_actions() - 1);
      Catalogue::offer_all(row_);
    } else {
      check_available(x);
      catalogue_.offer_played(x, action, n_actions(), row_);
    }
    check_context(row_);
    return row_;
  }

  void check_available(const Context& x) const {
    if (x.available && !accepts_available()) {
      refuse("available was given, but this learner cannot restrict its actions: ",
             reason_against_available());
    }
  }

  void require_changing_catalogue(const char* call) const {
    if (!changes_catalogue()) {
      refuse(call, " needs a learner over a model, such as FastCB; this one's actions are fixed");
    }
    if (settings_.shape.n_action_features) {
      refuse(call, " was called on a learner with action features; add or drop rows of ",
             "action_features instead");
    }
  }

  void resize(std::int64_t count) {
    check_action_count(count);
    p_.resize(std::max(p_.size(), padded(count)));
    const int before = std::exchange(settings_.shape.n_actions, count);
    try {
      on_resize();
    } catch (...) {
      settings_.shape.n_actions = before;
      throw;
    }
  }

  void grow_to(std::int64_t count) {
    if (count > kMaxActions) {
      refuse("the learner has ", kMaxActions, " actions, the limit; describe a catalogue this ",
             "large by action_features");
    }
    resize(count);
    action_count_.store(count, std::memory_order_relaxed);
  }

  // The count is saved too, for a host to build with: another thread may be adding actions.
  void serialize_catalogue(Archive& archive) {
    std::int64_t count = n_actions();
    archive.count("n_actions", count);
    archive.require(count == n_actions(), "n_actions", "disagrees with the learner");
    catalogue_.serialize(archive, n_actions());
    plain_ = catalogue_.retired().empty();
  }

  void check_reward(double reward) const {
    if (!(reward >= settings_.reward_low && reward <= settings_.reward_high)) {
      refuse("reward is ", reward, ", outside reward_range=(", settings_.reward_low, ", ",
             settings_.reward_high, "); pass a finite reward, and build the learner with a ",
             "reward_range that holds it");
    }
  }

  [[gnu::always_inline]] Feedback checked_feedback(std::int64_t action, double reward,
                                                   double prob) const {
    check_reward(reward);
    if (!(prob > 0 && prob <= 1)) {
      refuse("prob is ", prob, "; pass the probability in (0, 1] that choose returned");
    }
    return feedback(action, reward, prob);
  }

  [[gnu::always_inline]] Feedback feedback(std::int64_t action, double reward, double prob) const {
    // The next round waits for this reward, so the usual range is spared its division.
    if (__builtin_expect(!unit_rewards_, 0)) {
      reward = (reward - settings_.reward_low) / reward_width_;
    }
    return {settings_.shape.n_action_features ? 0 : static_cast<int>(action), reward,
            std::max(kMinProbability, prob)};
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
  bool unit_rewards_;
  std::atomic<int> action_count_;
  bool plain_;  // whether there are neither action features nor retired actions
  Catalogue catalogue_;
  Row row_;
  Buffer<double> p_;
  TurnLock lock_;
  Pulse* pulse_ = nullptr;
};

}  // namespace fastcb
