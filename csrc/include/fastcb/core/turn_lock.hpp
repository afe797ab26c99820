// Makes calls on one learner take turns, for the price of one atomic operation when nobody waits.
#pragma once

#include <atomic>
#include <chrono>
#include <stdexcept>
#include <thread>

namespace fastcb {

inline void nap() { std::this_thread::sleep_for(std::chrono::microseconds(20)); }

// What a thread does between tries. A host with a global lock of its own must drop that lock here,
// since the thread whose turn it is may need it. The hook may throw to give up waiting.
inline void (*wait_for_turn)() = nap;

class TurnLock {
 public:
  void lock() {
    if (!try_lock()) wait();
  }
  void unlock() { holder_.store(std::thread::id(), std::memory_order_release); }

 private:
  bool try_lock() {
    std::thread::id nobody;
    return holder_.compare_exchange_strong(nobody, std::this_thread::get_id(),
                                           std::memory_order_acquire, std::memory_order_relaxed);
  }

  [[gnu::cold, gnu::noinline]] void wait() {
    if (holder_.load(std::memory_order_relaxed) == std::this_thread::get_id()) {
      throw std::runtime_error(
          "this learner was called from inside one of its own calls, by a callback or a signal "
          "handler; let that call return first");
    }
    while (!try_lock()) wait_for_turn();
  }

  std::atomic<std::thread::id> holder_{std::thread::id()};
};

}  // namespace fastcb
