// The threads of one call, and the way to interrupt them.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "base/view.hpp"

namespace tauboltz {

struct Interrupted : std::exception {
  const char* what() const noexcept override { return "interrupted"; }
};

// Threads start on first use and end with the team, so none is alive across a fork. Work must not
// depend on how it is divided. A parallel region inside another runs on the calling thread.
class Team {
 public:
  // The owning thread calls `should_stop` every 50 ms or so; it may throw.
  explicit Team(size_t size, std::function<bool(Team&)> should_stop = {});
  ~Team();
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;

  size_t size() const { return size_; }

  // Throws if the call is to end. Every loop of unknown length calls this.
  void poll();

  // Counts sweeps, states or rows as done, for a progress bar. Any thread may call it.
  void count(size_t amount) {
    if (is_counting) counted.fetch_add(amount, std::memory_order_relaxed);
  }
  bool is_counting = false;
  std::atomic<size_t> counted{0};

  // Waits for another thread of the team, and throws if the call is to end.
  void wait_until(const std::function<bool()>& is_ready);

  // Runs body(first, last) over even parts of [0, n), if the work is worth a hand-over. Only
  // the body can interrupt it.
  template <class Body>
  void split(size_t n, double nanoseconds, Body&& body) {
    const size_t parts = std::min(n, useful_threads(nanoseconds));
    if (parts <= 1) return body(size_t{0}, n);
    run(parts, false, [&](size_t part) { body(n * part / parts, n * (part + 1) / parts); });
  }

  // Runs body(i) for each i in [0, n); whichever thread is free takes the next.
  template <class Body>
  void each(size_t n, double nanoseconds, Body&& body) {
    std::atomic<size_t> next{0};
    const auto work = [&](size_t /*part*/) {
      for (size_t i = next++; i < n; i = next++) {
        poll();
        body(i);
      }
    };
    const size_t parts = std::min(n, useful_threads(nanoseconds));
    if (parts <= 1) return work(0);
    run(parts, true, work);
  }

  size_t useful_threads(double nanoseconds) const {
    if (busy_ || nanoseconds < 2 * smallest_part) return 1;
    return static_cast<size_t>(std::min(static_cast<double>(size_), nanoseconds / smallest_part));
  }

 private:
  using Clock = std::chrono::steady_clock;
  struct alignas(64) Slot {
    std::atomic<bool> open{false};
  };
  static constexpr double smallest_part = 10000;  // Nanoseconds.

  template <class Job>
  void run(size_t parts, bool may_stop, const Job& job) {
    may_stop_ = may_stop;
    dispatch(parts, &job, [](const void* f, size_t part) { (*static_cast<const Job*>(f))(part); });
  }
  void dispatch(size_t parts, const void* job, void (*call)(const void*, size_t));
  void claim(size_t part);
  void serve(size_t part);
  void record_failure();

  size_t size_;
  std::function<bool(Team&)> should_stop_;
  std::thread::id owner_ = std::this_thread::get_id();
  Clock::time_point last_poll_ = Clock::now();
  unsigned saved_float_mode_;
  bool busy_ = false, may_stop_ = false;
  const void* job_ = nullptr;
  void (*call_)(const void*, size_t) = nullptr;
  std::vector<Slot> slots_;
  std::vector<std::thread> workers_;
  std::atomic<unsigned> generation_{0};
  std::atomic<size_t> unfinished_{0};
  std::atomic<bool> failed_{false}, closing_{false};
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
};

}  // namespace tauboltz
