#include "runtime/parallel.hpp"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <exception>
#include <memory>
#include <thread>

#include "runtime/memory.hpp"
#include "runtime/system.hpp"

namespace leastwise {
namespace {

constexpr double poll_seconds = 0.05;
// Waking a sleeping thread costs tens of microseconds, so waiters stay awake between the steps of
// one fit.
constexpr double spin_seconds = 200e-6;

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

template <class Condition>
bool spin_until(const Condition& ready) {
  const double deadline = now() + spin_seconds;
  while (!ready()) {
    if (now() > deadline) return false;
    std::this_thread::yield();
  }
  return true;
}

/// Unwinds a task whose sibling has failed.
struct Abandoned {};

struct Loop;
thread_local Loop* current_loop = nullptr;
thread_local InterruptScope* current_scope = nullptr;

// The C library allocates a thread's variables at their first use, and aborts if it cannot. Those
// that exceptions need would otherwise be first used just when memory has run out.
void allocate_thread_variables() {
  [[maybe_unused]] const volatile int in_flight = std::uncaught_exceptions();
  Scratch::prepare_thread();
}

bool has_memory_to_start() {
  void* volatile room = std::malloc(1 << 20);
  const bool found = room != nullptr;
  std::free(room);
  return found;
}

struct Loop {
  Index count;
  void (*task)(const void*, Index);
  const void* context;
  std::atomic<Index> next{0};
  std::atomic<int> helpers{0};
  std::atomic<bool> failed{false};
  std::exception_ptr error{};

  template <class Step>
  void guard(const Step& step) noexcept {
    try {
      step();
    } catch (...) {
      if (!failed.exchange(true)) error = std::current_exception();
    }
  }

  void work() noexcept {
    current_loop = this;
    guard([&] {
      for (Index i; (i = next.fetch_add(1)) < count;) {
        check_interrupt();
        task(context, i);
      }
    });
    current_loop = nullptr;
  }
};

/// Workers that serve one loop at a time. Pools are never destroyed, so their threads can outlive
/// `main`.
class Pool {
 public:
  /// Returns false, having done nothing, if another caller has the workers.
  bool try_run(Loop& loop, int helpers) {
    {
      const std::lock_guard lock(mutex_);
      if (loop_) return false;
      grow_to(helpers);
      loop_ = &loop;
      vacancies_ = helpers;
    }
    wake_.notify_all();
    loop.work();

    const auto alone = [&] { return loop.helpers == 0; };
    std::unique_lock lock(mutex_);
    vacancies_ = 0;
    loop_ = nullptr;
    lock.unlock();
    while (!spin_until(alone)) {
      loop.guard(check_interrupt);
      lock.lock();
      done_.wait_for(lock, std::chrono::duration<double>(poll_seconds), alone);
      lock.unlock();
    }
    return true;
  }

 private:
  void grow_to(int workers) {
    while (workers_ < workers && start_worker()) ++workers_;
  }

  /// Waits for the worker, so that nothing of ours takes the memory that it has found. When threads
  /// or memory run short, the workers that exist do the work.
  bool start_worker() {
    enum class State { starting, serving, gave_up };
    std::atomic<State> state = State::starting;
    try {
      std::thread([this, &state] {
        if (!has_memory_to_start()) return state.store(State::gave_up);
        allocate_thread_variables();
        state = State::serving;
        serve();
      }).detach();
    } catch (const std::exception&) {
      return false;
    }
    while (state == State::starting) std::this_thread::yield();
    return state == State::serving;
  }

  void serve() {
    const auto wanted = [&] { return vacancies_ > 0; };
    for (;;) {
      spin_until(wanted);
      std::unique_lock lock(mutex_);
      wake_.wait(lock, wanted);
      Loop& loop = *loop_;
      --vacancies_;
      ++loop.helpers;
      lock.unlock();
      loop.work();
      lock.lock();
      if (--loop.helpers == 0) done_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable wake_;
  std::condition_variable done_;
  Loop* loop_ = nullptr;
  std::atomic<int> vacancies_{0};
  int workers_ = 0;
};

// A forked child has none of the parent's threads and may hold its locks, so it starts a new pool.
Pool* const pool = [] {
  allocate_thread_variables();
  os::on_fork_in_child([] { std::construct_at(pool); });
  return new Pool;
}();

int default_thread_count() {
  int count = os::usable_cpus();
  if (const char* limit = std::getenv("OMP_NUM_THREADS"); limit && std::atoi(limit) > 0)
    count = std::min(count, std::atoi(limit));
  return count;
}

std::atomic<int> threads{default_thread_count()};

}  // namespace

int thread_count() { return threads; }

void set_thread_count(int count) { threads = count > 0 ? count : default_thread_count(); }

InterruptScope::InterruptScope(std::function<void()> poll)
    : poll_(std::move(poll)), outer_(current_scope) {
  allocate_thread_variables();
  current_scope = this;
}

InterruptScope::~InterruptScope() { current_scope = outer_; }

void check_interrupt() {
  if (current_loop && current_loop->failed) throw Abandoned{};
  InterruptScope* scope = current_scope;
  if (!scope) return;
  const double time = now();
  if (time < scope->next_poll_) return;
  const bool due = scope->next_poll_ > 0;
  scope->next_poll_ = time + poll_seconds;
  if (due) scope->poll_();
}

void wait_for_sibling() {
  check_interrupt();
  std::this_thread::sleep_for(std::chrono::microseconds(20));
}

void detail::run_tasks(Index count, void (*task)(const void*, Index), const void* context) {
  const int helpers = static_cast<int>(std::min<Index>(count, thread_count())) - 1;
  if (current_loop || helpers < 1) {
    for (Index i = 0; i < count; ++i) {
      check_interrupt();
      task(context, i);
    }
    return;
  }
  Loop loop{count, task, context};
  if (!pool->try_run(loop, helpers)) loop.work();
  if (loop.error) std::rethrow_exception(loop.error);
}

}  // namespace leastwise
