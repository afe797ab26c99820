// The lock of one learner, which costs one atomic operation when nobody waits. A free lock goes to
// whoever asks first, which keeps short calls quick, until a waiter runs out of patience: it then
// claims the lock, and the oldest claim wins, so nobody starves.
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

namespace fastcb {

inline void nap() { std::this_thread::sleep_for(std::chrono::microseconds(20)); }

// What a thread does between tries. A host with a global lock of its own must drop that lock here,
// since the thread in the learner may need it. The hook may throw to give up waiting.
inline void (*pause_for_lock)() = nap;

class FairLock {
 public:
  FairLock() {
    const std::lock_guard guard(registry().mutex);
    registry().locks.insert(this);
  }
  ~FairLock() {
    const std::lock_guard guard(registry().mutex);
    registry().locks.erase(this);
  }

  void lock() {
    if (!try_lock(kNoClaim)) wait();
  }
  void unlock() { holder_.store(std::thread::id(), std::memory_order_release); }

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
      if (lock->holder_ != std::thread::id() && !lock->mine()) lock->orphaned_ = true;
    }
  }

 private:
  using Clock = std::chrono::steady_clock;

  // A claim is the time at which the wait began.
  using Claim = Clock::rep;
  static constexpr Claim kNoClaim = std::numeric_limits<Claim>::max();
  static constexpr Claim kForkClaim = std::numeric_limits<Claim>::min();
  static constexpr std::chrono::milliseconds kPatience{1};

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

  bool mine() const {
    return holder_.load(std::memory_order_relaxed) == std::this_thread::get_id();
  }

  bool try_lock(Claim claim) {
    std::thread::id nobody;
    return claim <= claim_.load(std::memory_order_relaxed) &&
           holder_.compare_exchange_strong(nobody, std::this_thread::get_id(),
                                           std::memory_order_acquire, std::memory_order_relaxed);
  }

  void stake(Claim claim) {
    Claim oldest = claim_;
    while (claim < oldest && !claim_.compare_exchange_weak(oldest, claim)) continue;
  }

  void withdraw(Claim claim) { claim_.compare_exchange_strong(claim, kNoClaim); }

  [[gnu::cold, gnu::noinline]] void wait() {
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
    while (!try_lock(waiter.claim)) {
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

  std::atomic<std::thread::id> holder_{std::thread::id()};
  std::atomic<Claim> claim_{kNoClaim};
  bool held_for_fork_ = false;
  bool orphaned_ = false;  // held by a thread that a fork left behind
};

}  // namespace fastcb
