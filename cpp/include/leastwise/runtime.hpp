// Threads and cancellation. No result depends on the number of threads.
#pragma once

#include <functional>

namespace leastwise {

/// The most threads that one call uses, its caller included.
int thread_count();

/// Zero restores the default: the CPUs that the process may run on, or fewer if its container's
/// quota or `OMP_NUM_THREADS` says so.
void set_thread_count(int count);

/// While this lives, long calls on its thread run `poll` about every 50 ms. An exception from
/// `poll` cancels the call and reaches its caller.
class InterruptScope {
 public:
  explicit InterruptScope(std::function<void()> poll);
  ~InterruptScope();
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;

 private:
  friend void check_interrupt();
  std::function<void()> poll_;
  InterruptScope* outer_;
  double next_poll_ = 0;
};

}  // namespace leastwise
