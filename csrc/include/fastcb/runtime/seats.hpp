// Where calls that only read a learner run while another has the learner itself. A seat is open
// from its first use until the learner next changes. Taking an open one writes to no memory that
// other threads use, which is what lets calls of a hundred nanoseconds run side by side.
#pragma once

#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <new>

namespace fastcb {

class Runtime;

// Processors fetch cache lines in pairs.
inline constexpr std::size_t kApart = 128;

// An address, so its lowest two bits are free.
inline std::uintptr_t this_thread() { return (std::uintptr_t)pthread_self(); }

class alignas(kApart) Seat {
 public:
  void leave() { state_.store(kFree, std::memory_order_release); }

  std::shared_ptr<Runtime> twin;
  bool stale = true;   // whether the learner may have changed since the twin last followed it
  bool drawn = false;  // whether a choice has been made here since it opened

 private:
  friend class Seats;
  static constexpr std::uintptr_t kClosed = 0, kFree = 1;

  bool change(std::uintptr_t from, std::uintptr_t to) {
    return state_.compare_exchange_strong(from, to);
  }

  std::atomic<std::uintptr_t> state_{kClosed};  // or the thread that is in it
};

class Seats {
 public:
  ~Seats() { delete all_.load(); }

  // False only if all are closed.
  bool in_use() const { return in_use_; }

  // The seat that this thread had last, if that is open and free.
  Seat* take_usual() {
    if (usual_ == kNone || !in_use()) return nullptr;
    Seat& seat = (*all_)[usual_];
    return seat.change(Seat::kFree, this_thread()) ? &seat : nullptr;
  }

  static void forget_usual() { usual_ = kNone; }

  // The first that is free, so that there are no more twins than calls at one time. A writer marks
  // its lock and then asks `in_use`, and this does the reverse, so one of them sees the other.
  template <class HasWriter>
  Seat* take_any(HasWriter has_writer) {
    All& seats = all();
    for (int i = 0; i < kCount; ++i) {
      Seat& seat = seats[i];
      if (seat.change(Seat::kClosed, this_thread())) {
        in_use_ = true;
        if (has_writer()) return seat.state_ = Seat::kClosed, nullptr;
        seat.stale = true, seat.drawn = false;
      } else if (!seat.change(Seat::kFree, this_thread())) {
        continue;
      }
      usual_ = i;
      return &seat;
    }
    return nullptr;
  }

  // For a writer that has marked its lock. Returns false if a thread is still in one.
  [[gnu::noinline]] bool close() {
    in_use_ = false;
    for (Seat& seat : *all_) {
      if (seat.state_ == Seat::kClosed || seat.change(Seat::kFree, Seat::kClosed)) continue;
      in_use_ = true;
      return false;
    }
    return true;
  }

  bool holds_this_thread() const {
    const auto is_mine = [](const Seat& seat) { return seat.state_ == this_thread(); };
    return all_ && std::any_of((*all_).begin(), (*all_).end(), is_mine);
  }

  // In the child of a fork. Their twins may be in mid-round, and so are abandoned.
  void evict_other_threads() {
    if (!all_) return;
    for (Seat& seat : *all_) {
      if (seat.state_ > Seat::kFree && seat.state_ != this_thread()) new (&seat) Seat;
    }
  }

 private:
  static constexpr int kCount = 64, kNone = -1;
  using All = std::array<Seat, kCount>;

  All& all() {
    if (!all_) {
      auto made = std::make_unique<All>();
      if (All* none = nullptr; all_.compare_exchange_strong(none, made.get())) made.release();
    }
    return *all_;
  }

  static inline thread_local int usual_ = kNone;
  std::atomic<All*> all_{nullptr};
  std::atomic<bool> in_use_{false};
};

}  // namespace fastcb
