// Hand-over of work between the threads of a team.
#include "base/team.hpp"

#include <utility>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace tauboltz {
namespace {

// Decaying moments end as subnormal numbers, which x86 handles a hundred times slower.
#ifdef __x86_64__
unsigned flush_subnormals() {
  const unsigned mode = _mm_getcsr();
  _mm_setcsr(mode | 0x8040U);
  return mode;
}
void restore_float_mode(unsigned mode) { _mm_setcsr(mode); }
void spin() { _mm_pause(); }
#else
unsigned flush_subnormals() { return 0; }
void restore_float_mode(unsigned /*mode*/) {}
void spin() {}
#endif

// Gaps between regions are microseconds, so waiting spins first, then yields, then sleeps.
template <class IsReady, class Sleep>
void wait(const IsReady& is_ready, const Sleep& sleep) {
  using Clock = std::chrono::steady_clock;
  for (unsigned spins = 0; spins < 500; ++spins) {
    if (is_ready()) return;
    spin();
  }
  for (const auto end = Clock::now() + std::chrono::milliseconds(1); !is_ready();) {
    if (Clock::now() < end) {
      std::this_thread::yield();
    } else {
      sleep();
    }
  }
}

void nap() { std::this_thread::sleep_for(std::chrono::microseconds(50)); }

}  // namespace

Team::Team(size_t size, std::function<bool(Team&)> should_stop)
    : size_(std::max<size_t>(size, 1)),
      should_stop_(std::move(should_stop)),
      saved_float_mode_(flush_subnormals()),
      slots_(size_) {}

Team::~Team() {
  closing_ = true;
  ++generation_;
  generation_.notify_all();
  for (auto& worker : workers_) worker.join();
  restore_float_mode(saved_float_mode_);
}

void Team::poll() {
  if (failed_.load(std::memory_order_relaxed)) throw Interrupted{};
  if (!should_stop_ || std::this_thread::get_id() != owner_) return;
  const auto now = Clock::now();
  if (now - last_poll_ < std::chrono::milliseconds(50)) return;
  last_poll_ = now;
  if (should_stop_(*this)) throw Interrupted{};
}

void Team::wait_until(const std::function<bool()>& is_ready) {
  wait(is_ready, [&] {
    nap();
    poll();
  });
}

void Team::record_failure() {
  const std::scoped_lock lock(failure_mutex_);
  if (!failure_) failure_ = std::current_exception();
  failed_ = true;
}

void Team::claim(size_t part) {
  if (!slots_[part].open.exchange(false)) return;
  try {
    call_(job_, part);
  } catch (...) {
    record_failure();
  }
  --unfinished_;
}

void Team::serve(size_t part) {
  flush_subnormals();
  for (;;) {
    const unsigned seen = generation_;
    if (closing_) return;
    claim(part);
    wait([&] { return generation_ != seen; }, [&] { generation_.wait(seen); });
  }
}

void Team::dispatch(size_t parts, const void* job, void (*call)(const void*, size_t)) {
  while (workers_.size() + 1 < parts)
    workers_.emplace_back(&Team::serve, this, workers_.size() + 1);
  busy_ = true;
  job_ = job;
  call_ = call;
  unfinished_ = parts;
  for (size_t part = 0; part < parts; ++part) slots_[part].open = true;
  ++generation_;
  generation_.notify_all();
  // A part goes to the same worker each time, for its cache, unless that worker is not running.
  for (size_t part = 0; part < parts; ++part) claim(part);
  wait([&] { return unfinished_ == 0; },
       [&] {
         nap();
         try {
           if (may_stop_) poll();
         } catch (...) {
           record_failure();
         }
       });
  busy_ = false;
  if (failed_.exchange(false)) std::rethrow_exception(std::exchange(failure_, nullptr));
}

}  // namespace tauboltz
