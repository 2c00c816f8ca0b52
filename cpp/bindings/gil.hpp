// Running the core without Python's global interpreter lock.
#pragma once

#include <Python.h>

#include "leastwise/runtime.hpp"

namespace leastwise::bindings {

/// While this lives, its thread does not hold the GIL, and a signal handler's exception, such as
/// `KeyboardInterrupt`, cancels the core's work.
class ReleasedGil {
 public:
  ReleasedGil();
  ~ReleasedGil();

 private:
  void check_signals() const;

  InterruptScope interrupts_;
  PyThreadState* thread_;
};

/// Runs `work` without the GIL, and lets Ctrl-C stop it. `work` must touch no Python object.
template <class Work>
auto without_gil(const Work& work) {
  const ReleasedGil released;
  return work();
}

}  // namespace leastwise::bindings
