// The lock of one learner, which costs one atomic operation when nobody waits. A free lock goes to
// whoever asks first, which keeps short calls quick, until a waiter runs out of patience: it then
// claims the lock, and the oldest claim wins, so nobody starves.
//
// A call that only reads may get a Seat in place of the lock. A writer needs both the lock and all
// the seats closed, and holds nothing while it waits for that.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <limits>
#include <mutex>
#include <new>
#include <stdexcept>
#include <thread>
#include <unordered_set>
#include <utility>

#include "fastcb/runtime/seats.hpp"

namespace fastcb {

inline void nap() { std::this_thread::sleep_for(std::chrono::microseconds(20)); }

// What a thread does between tries. A host with a global lock of its own must drop that lock here,
// since the thread in the learner may need it. The hook may throw to give up waiting.
inline void (*pause_for_lock)() = nap;

// What a call does to its learner. Only a draw ever moves a draw to a seat, where the random stream
// is another. So a lone thread that chooses gets its seed's actions, whoever looks on.
enum class Access {
  kWrite,
  kDraw,    // moves the random stream, and nothing else
  kGlance,  // changes nothing, and is so short that a draw can wait for it
  kSurvey,  // changes nothing, and may be long
};

class FairLock {
 public:
  // The lock or a seat, for as long as this lives.
  class Hold {
   public:
    [[gnu::always_inline]] Hold(FairLock& lock, Access access)
        : lock_(lock), seat_(lock.enter(access)) {}
    Hold(const Hold&) = delete;
    [[gnu::always_inline]] ~Hold() { seat_ ? seat_->leave() : lock_.unlock(); }

    Seat* seat() const { return seat_; }

   private:
    FairLock& lock_;
    Seat* const seat_;
  };

  FairLock() {
    const std::lock_guard guard(registry().mutex);
    registry().locks.insert(this);
  }
  ~FairLock() {
    const std::lock_guard guard(registry().mutex);
    registry().locks.erase(this);
  }

  // Before any other thread has the lock's address.
  void allow_seats() { allows_seats_ = true; }

  void lock() {
    if (!try_lock(kNoClaim)) wait([&](Claim claim) { return try_lock(claim); });
  }
  void unlock() { holder_.store(kNobody, std::memory_order_release); }

  // A host calls these three around a fork, during which it builds and destroys no learner. The
  // fork takes every lock, so that the child gets no learner in mid-round. It may have nothing to
  // do with them, so it gives up on a long call, whose learner the child then cannot use.
  static void before_fork() {
    const Clock::time_point deadline = Clock::now() + std::chrono::seconds(1);
    while (!hold_all_for_fork() && Clock::now() < deadline) nap();
  }

  static void after_fork_in_parent() {
    const std::lock_guard guard(registry().mutex);
    for (FairLock* lock : registry().locks) {
      lock->withdraw(kForkClaim);
      if (lock->mine() && std::exchange(lock->held_for_fork_, false)) lock->unlock();
    }
  }

  static void after_fork_in_child() {
    new (&registry().mutex) std::mutex;  // another thread may have been forking too
    for (FairLock* lock : registry().locks) {
      lock->claim_ = kNoClaim;
      if (std::exchange(lock->held_for_fork_, false)) lock->unlock();
      lock->seats_.evict_other_threads();
      const std::uintptr_t holder = lock->holder();
      if (holder != kNobody && holder != this_thread()) lock->orphaned_ = true;
    }
  }

 private:
  using Clock = std::chrono::steady_clock;

  // A claim is the time at which the wait began.
  using Claim = Clock::rep;
  static constexpr Claim kNoClaim = std::numeric_limits<Claim>::max();
  static constexpr Claim kForkClaim = std::numeric_limits<Claim>::min();
  static constexpr std::chrono::milliseconds kPatience{1};

  // The holder is a thread plus its Access.
  static constexpr std::uintptr_t kNobody = 0, kAccessBits = 3;

  struct Registry {
    std::mutex mutex;
    std::unordered_set<FairLock*> locks;
  };

  // Never destroyed, since a learner may outlive any static object.
  static Registry& registry() {
    static Registry& all = *new Registry;
    return all;
  }

  static bool hold_all_for_fork() {
    const std::lock_guard guard(registry().mutex);
    bool all = true;
    for (FairLock* lock : registry().locks) {
      if (lock->mine() || lock->orphaned_) continue;
      lock->stake(kForkClaim);
      if (lock->try_lock(kForkClaim)) {
        lock->held_for_fork_ = true;
      } else {
        all = false;
      }
    }
    return all;
  }

  std::uintptr_t holder() const { return holder_ & ~kAccessBits; }
  bool mine() const { return holder() == this_thread() || seats_.holds_this_thread(); }

  bool is_held_for(Access access) const {
    const std::uintptr_t holder = holder_;
    return holder != kNobody && static_cast<Access>(holder & kAccessBits) == access;
  }

  bool is_next(Claim claim) const { return claim <= claim_.load(std::memory_order_relaxed); }

  bool try_hold(Access access) {
    std::uintptr_t nobody = kNobody;
    return holder_.compare_exchange_strong(nobody, this_thread() | std::uintptr_t(access));
  }

  bool try_lock(Claim claim) {
    if (!is_next(claim) || !try_hold(Access::kWrite)) return false;
    if (__builtin_expect(!seats_.in_use(), 1) || seats_.close()) return true;
    unlock();
    return false;
  }

  // Returns null for the lock itself.
  [[gnu::always_inline]] Seat* enter(Access access) {
    if (access == Access::kWrite) return lock(), nullptr;
    const bool alone = access != Access::kSurvey && !seats_.in_use() && is_next(kNoClaim);
    return __builtin_expect(alone && try_hold(access), 1) ? nullptr : join(access);
  }

  [[gnu::noinline]] Seat* join(Access access) {
    Seat* seat = nullptr;
    const auto attempt = [&](Claim claim) { return is_next(claim) && try_join(access, seat); };
    if (!attempt(kNoClaim)) wait(attempt);
    if (seat) seat->drawn |= access == Access::kDraw;
    return seat;
  }

  bool try_join(Access access, Seat*& seat) {
    if ((seat = seats_.take_usual())) {
      if (access != Access::kDraw || seat->drawn) return true;
      std::exchange(seat, nullptr)->leave();
    }
    Seats::forget_usual();
    if (access == Access::kSurvey) return (seat = try_seat()) || try_hold(access);
    if (try_hold(access)) return true;
    return (access != Access::kDraw || is_held_for(Access::kDraw)) && (seat = try_seat());
  }

  Seat* try_seat() {
    const auto has_writer = [&] { return is_held_for(Access::kWrite); };
    return allows_seats_ && !has_writer() && !mine() ? seats_.take_any(has_writer) : nullptr;
  }

  void stake(Claim claim) {
    Claim oldest = claim_;
    while (claim < oldest && !claim_.compare_exchange_weak(oldest, claim)) continue;
  }

  void withdraw(Claim claim) { claim_.compare_exchange_strong(claim, kNoClaim); }

  template <class Attempt>
  [[gnu::cold, gnu::noinline]] void wait(Attempt attempt) {
    if (orphaned_) {
      throw std::runtime_error(
          "this process was forked while another thread was in a long call on this learner, so "
          "this copy may be half updated; fork between calls, or send the learner by pickle");
    }
    if (mine()) {
      throw std::runtime_error(
          "this learner was called from inside one of its own calls, by a callback or a signal "
          "handler; let that call return first");
    }
    const Clock::time_point start = Clock::now();
    const Waiter waiter(*this, start.time_since_epoch().count());
    while (!attempt(waiter.claim)) {
      if (Clock::now() - start > kPatience) stake(waiter.claim);
      pause_for_lock();
    }
  }

  // A signal handler that runs during a wait inherits its claim, or would queue behind it for ever.
  struct Waiter {
    Waiter(FairLock& awaited, Claim now) : lock(awaited), claim(outer == kNoClaim ? now : outer) {
      of_thread = claim;
    }
    ~Waiter() {
      lock.withdraw(claim);
      of_thread = outer;
    }

    static inline thread_local Claim of_thread = kNoClaim;
    FairLock& lock;
    const Claim outer = of_thread;
    const Claim claim;
  };

  std::atomic<std::uintptr_t> holder_{kNobody};
  // A thread in its usual seat reads only what follows, which seldom changes.
  alignas(kApart) std::atomic<Claim> claim_{kNoClaim};
  Seats seats_;
  bool allows_seats_ = false;
  bool held_for_fork_ = false;
  bool orphaned_ = false;  // held by a thread that a fork left behind
};

}  // namespace fastcb
