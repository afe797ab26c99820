// What every kind of learner stands on: the lock, reading input, the random stream, the count of
// rounds, Ctrl-C and saving. It decides nothing.
//
// A kind of learner derives from this. Each of its public calls takes `lock()`, then `read`s the
// context, and checks every other argument before it changes anything.
//
// A call that learns nothing may take a Reader in place of the lock. That gives it the learner or a
// *twin*: one built alike over the same model, with its own row, buffers and random stream.
#pragma once

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "fastcb/base/archive.hpp"
#include "fastcb/base/random.hpp"
#include "fastcb/input/accounts.hpp"
#include "fastcb/input/catalogue.hpp"
#include "fastcb/runtime/fair_lock.hpp"
#include "fastcb/runtime/interrupts.hpp"

namespace fastcb {

// What every learner is built from.
struct Settings {
  Shape shape;
  std::uint64_t seed = 0;
  double reward_low = 0;
  double reward_high = 1;
  std::optional<double> budget = {};  // the most that a round may cost on average
};

class Runtime {
 public:
  virtual ~Runtime() = default;

  const Settings& settings() const { return settings_; }
  int n_features() const { return settings_.shape.n_features; }

  // The number of actions, or 0 where each round brings its own. Any thread may ask.
  int action_count() const { return action_count_.load(std::memory_order_relaxed); }

  // Returns the new action's index.
  int add_action() {
    const auto locked = lock();
    require_changing_catalogue("add_action");
    const int count = all_actions();
    if (count == kMaxActions) {
      refuse("the learner has ", kMaxActions, " actions, the limit; describe a catalogue this ",
             "large by action_features");
    }
    resize(count + 1);
    action_count_.store(count + 1, std::memory_order_relaxed);
    return count;
  }

  void retire_action(std::int64_t action) {
    const auto locked = lock();
    require_changing_catalogue("retire_action");
    catalogue_.retire(in_range("action", action, 0, all_actions() - 1), all_actions());
    plain_ = false;
  }

  std::vector<int> retired_actions() {
    return Reader(*this, Access::kGlance)->catalogue_.retired();
  }

  // The number of updates so far.
  std::int64_t rounds() { return Reader(*this, Access::kGlance)->rounds_; }

  // Of the choices so far, under a budget.
  double mean_cost() {
    const auto locked = lock();
    return accounts_.mean_cost();
  }

  void reseed(std::uint64_t seed) {
    const auto locked = lock();
    random_ = Random(seed);
    split_stream();
    on_reseed();
  }

  void serialize(Archive& archive) {
    serialize(archive, [] {});
  }

  // Then calls `use` under the same lock, for a store that borrows arrays.
  template <class Use>
  void serialize(Archive& archive, Use use) {
    const auto locked = lock();
    offer_all();
    archive.count("rounds", rounds_);
    archive.part("random", random_);
    if (archive.loading()) split_stream();
    if (changes_catalogue() && !settings_.shape.n_action_features) serialize_catalogue(archive);
    accounts_.serialize(archive);
    serialize_rule(archive);
    use();
  }

 protected:
  template <class Kind>
  class Reader {
   public:
    [[gnu::always_inline]] Reader(Kind& learner, Access access)
        : hold_(static_cast<Runtime&>(learner).lock_, access),
          reader_(static_cast<Kind&>(learner.behind(hold_))) {}

    Kind* operator->() const { return &reader_; }

   private:
    const FairLock::Hold hold_;
    Kind& reader_;
  };

  explicit Runtime(const Settings& settings)
      : random_(settings.seed),
        settings_(settings),
        n_actions_(all_actions()),
        reward_width_(settings.reward_high - settings.reward_low),
        unit_rewards_(settings.reward_low == 0 && settings.reward_high == 1),
        action_count_(settings.shape.varying ? 0 : n_actions()),
        plain_(!settings.shape.n_action_features && !settings.budget),
        catalogue_(settings.shape),
        accounts_(settings.reward_low, settings.reward_high, settings.budget),
        row_(n_features()) {
    if (!(reward_width_ > 0 && std::isfinite(reward_width_))) {
      refuse("reward_range is (", settings.reward_low, ", ", settings.reward_high,
             "); pass finite bounds (low, high) with low < high");
    }
    split_stream();
  }

  // Lets reading calls run side by side, each on a `Kind(settings, arguments...)`. For the
  // constructor of a final class, whose reading calls change nothing that those share.
  template <class Kind, class... Arguments>
  void allow_twins(Arguments... arguments) {
    static_assert(std::is_final_v<Kind>);
    if (accounts_.has_budget()) return;  // each choice then moves the price of the next
    make_twin_ = [=, settings = settings_] {
      return std::make_shared<Kind>(settings, arguments...);
    };
    lock_.allow_seats();
  }

  // For a twin, to take over what its original has learned outside their model. That may be in a
  // reading call.
  virtual void follow(const Runtime&) {}

  // In this round, where that brings its own candidates or is narrowed to a shortlist.
  int n_actions() const { return n_actions_; }

  // The same, but whatever the shortlist.
  int all_actions() const { return settings_.shape.n_actions; }

  // For the constructor of a rule that keeps nothing by action, and learns without the offer. It
  // may then be shown a round of only the actions on offer.
  void allow_shortlists() { catalogue_.allow_shortlists(); }

  // What the caller knows as the rule's action.
  int callers_action(int action) const {
    const Shortlist list = row_.shortlist();
    return __builtin_expect(list.size, 0) ? list.actions[action] : action;
  }

  // Moves the rule's probabilities to the places of the caller's actions.
  void spread_over_all(double* p) const {
    const Shortlist list = row_.shortlist();
    if (!list.size) return;
    std::fill(p + list.size, p + all_actions(), 0.0);
    for (int a = list.size; a--;) p[list.actions[a]] = std::exchange(p[a], 0.0);
  }

  virtual void serialize_rule(Archive& archive) = 0;

  // Whether a batch may give its rows weights.
  virtual bool accepts_weights() const { return false; }

  // Whether it has a half-life. It then learns the rows of every batch in their order.
  virtual bool forgets() const { return false; }

  virtual bool accepts_available() const { return false; }
  virtual const char* reason_against_available() const { return "its rule has no such form"; }

  // For a rule whose actions may be added, retired or brought by each round. `n_actions()` has
  // changed when `on_resize` is called. If that throws, the rule must still work at the old count.
  virtual bool changes_catalogue() const { return false; }
  virtual void check_action_count(std::int64_t) const {}
  virtual void on_resize() {}

  // The number of actions that a round plays.
  virtual int picks() const { return 1; }

  // For a kind of learner with buffers of its own, before the number of actions changes.
  virtual void reserve_actions(std::int64_t) {}

  // For a rule that takes only some finite contexts: answer true, and refuse the others.
  virtual bool restricts_contexts() const { return false; }
  virtual void check_context(const Row&) const {}

  // For a rule that holds noise drawn ahead of time.
  virtual void on_reseed() {}

  // Lets Ctrl-C into long work inside a round. It may throw, so the state must be valid.
  void allow_interrupt() {
    if (interrupts_) interrupts_->poll_if_due();
  }

  [[nodiscard]] std::lock_guard<FairLock> lock() { return std::lock_guard<FairLock>(lock_); }

  // The row is valid until the next read.
  [[gnu::always_inline]] const Row& read(const Context& x) {
    row_.read(x);
    Accounts::clear(row_);
    if (is_plain(x) && !x.n_terms) {
      offer_all();
    } else {
      read_offer(x);
    }
    check_context(row_);
    return row_;
  }

  // As `read`, for an update.
  [[gnu::always_inline]] const Row& read_played(const Context& x, std::int64_t action) {
    row_.read(x);
    Accounts::clear(row_);
    offer_all();
    if (is_plain(x)) {
      in_range("action", action, 0, n_actions() - 1);
    } else {
      check_available(x);
      catalogue_.offer_played(x, action, n_actions(), row_);
    }
    check_context(row_);
    return row_;
  }

  // A single choice calls this between `read` and its draw. A batch checks all its rows at once.
  [[gnu::always_inline]] void check_budget() const {
    if (__builtin_expect(row_.worths() && accounts_.has_budget(), 0))
      accounts_.check_budget(accounts_.cheapest(), 1);
  }

  // Every draw ends with this, and the row then has no more values or costs.
  template <class Index>
  [[gnu::always_inline]] void pay_for(const Index* actions) {
    if (__builtin_expect(!row_.worths(), 1)) return;
    if (accounts_.has_budget()) accounts_.spend(actions, picks());
    Accounts::clear(row_);
  }

  // Turns the row that `read` returned into the one that `read_played` would.
  void keep_chosen(int action) {
    catalogue_.keep_chosen(action, row_);
    n_actions_ = all_actions();
  }

  void check_room(std::int64_t size) const {
    if (size != all_actions()) {
      refuse("out has room for ", size, " values; pass one of length ", all_actions());
    }
  }

  void check_reward(double reward) const {
    if (!(reward >= settings_.reward_low && reward <= settings_.reward_high)) {
      refuse("reward is ", reward, ", outside reward_range=(", settings_.reward_low, ", ",
             settings_.reward_high, "); pass a finite reward, and build the learner with a ",
             "reward_range that holds it");
    }
  }

  // A checked reward, moved to [0, 1].
  [[gnu::always_inline]] double unit_reward(double reward) const {
    // The next round waits for this reward, so the usual range is spared its division.
    if (__builtin_expect(unit_rewards_, 1)) return reward;
    return (reward - settings_.reward_low) / reward_width_;
  }

  // `source` names the call that gave the probability.
  static void check_prob(double prob, const char* source) {
    if (!(prob > 0 && prob <= 1)) {
      refuse("prob is ", prob, "; pass the probability in (0, 1] that ", source, " returned");
    }
  }

  Random random_;
  std::int64_t rounds_ = 0;

 private:
  friend class RowBatch;

  [[gnu::always_inline]] Runtime& behind(const FairLock::Hold& hold) {
    Seat* const seat = hold.seat();
    if (__builtin_expect(!seat, 1)) return *this;
    if (seat->stale) refresh(*seat);
    return *seat->twin;
  }

  [[gnu::noinline]] void refresh(Seat& seat) {
    if (!seat.twin) seat.twin = make_twin_();
    Runtime& twin = *seat.twin;
    if (!twin.settings_.shape.n_action_features && twin.all_actions() < action_count())
      twin.resize(action_count());
    twin.catalogue_.follow(catalogue_);
    twin.plain_ = plain_;
    twin.rounds_ = rounds_;
    twin.random_ = Random(next_twin_seed_++);
    twin.follow(*this);
    seat.stale = false;
  }

  // The twins' streams depend on the learner's, and leave it where it is.
  void split_stream() { next_twin_seed_ = Random(random_).bits(); }

  bool is_plain(const Context& x) const { return plain_ && !has_offer(x) && !x.action_features; }

  [[gnu::always_inline]] void offer_all() {
    Catalogue::offer_all(row_);
    n_actions_ = all_actions();
  }

  [[gnu::noinline]] void read_offer(const Context& x) {
    check_available(x);
    catalogue_.offer(x, all_actions(), row_);
    if (x.action_features && x.n_candidates != all_actions()) resize(x.n_candidates);
    n_actions_ = row_.shortlist().size ? row_.shortlist().size : all_actions();
    if (!x.n_terms && !accounts_.has_budget()) return;
    if (!changes_catalogue()) {
      refuse("values or costs was given, but this learner predicts no rewards to weigh them ",
             "against; use a learner over a model, such as FastCB");
    }
    accounts_.read(x, all_actions(), picks(), row_);
  }

  void check_available(const Context& x) const {
    if (has_offer(x) && !accepts_available()) {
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
    reserve_actions(count);
    const int before = std::exchange(settings_.shape.n_actions, count);
    n_actions_ = count;
    try {
      on_resize();
    } catch (...) {
      n_actions_ = settings_.shape.n_actions = before;
      throw;
    }
  }

  // The count is saved too, for a host to build with: another thread may be adding actions.
  void serialize_catalogue(Archive& archive) {
    std::int64_t count = n_actions();
    archive.count("n_actions", count);
    archive.require(count == n_actions(), "n_actions", "disagrees with the learner");
    catalogue_.serialize(archive, n_actions());
    plain_ = catalogue_.retired().empty() && !accounts_.has_budget();
  }

  Settings settings_;
  int n_actions_;
  double reward_width_;
  bool unit_rewards_;
  std::atomic<int> action_count_;
  bool plain_;  // whether there are no action features, retired actions or budget
  Catalogue catalogue_;
  Accounts accounts_;
  Row row_;
  Interrupts* interrupts_ = nullptr;
  std::function<std::shared_ptr<Runtime>()> make_twin_;
  std::atomic<std::uint64_t> next_twin_seed_{0};
  FairLock lock_;
};

}  // namespace fastcb
