// Polls the host now and then during a long call, for Ctrl-C and progress bars.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <utility>

namespace fastcb {

// Receives the number of rows done. It stops the call by throwing.
using Poll = std::function<void(std::int64_t)>;

class Interrupts {
 public:
  explicit Interrupts(Poll poll) : poll_(std::move(poll)) {}

  void before_row(std::int64_t row) {
    row_ = row;
    if (row >= next_look_) look_at_clock();
  }

  void poll_if_due() {
    if (!poll_ || Clock::now() - last_poll_ < std::chrono::milliseconds(50)) return;
    poll_(row_);
    last_poll_ = Clock::now();
  }

 private:
  using Clock = std::chrono::steady_clock;

  // Reading the clock can cost as much as a round, so the stride adapts to the rounds' speed.
  [[gnu::noinline]] void look_at_clock() {
    const Clock::time_point now = Clock::now();
    const bool quick = now - last_look_ < std::chrono::milliseconds(1);
    stride_ = std::clamp(quick ? stride_ * 2 : stride_ / 2, 1, 256);
    next_look_ = row_ + stride_;
    last_look_ = now;
    poll_if_due();
  }

  Poll poll_;
  Clock::time_point last_poll_ = Clock::now();
  Clock::time_point last_look_ = last_poll_;
  std::int64_t row_ = 0;
  std::int64_t next_look_ = 1;
  int stride_ = 1;
};

}  // namespace fastcb
