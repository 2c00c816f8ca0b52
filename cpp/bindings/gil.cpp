#include "gil.hpp"

#include <pybind11/pybind11.h>

#include <chrono>
#include <thread>

namespace leastwise::bindings {
namespace {

// Once Python is exiting, it ends a daemon thread that asks for the GIL, by unwinding its stack.
// That would abort in a destructor, so the thread sleeps until the process ends, as it does from
// Python 3.14.
void acquire_gil(PyThreadState* thread) {
  try {
    PyEval_RestoreThread(thread);
  } catch (...) {
    for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
  }
}

}  // namespace

ReleasedGil::ReleasedGil()
    : interrupts_([this] { check_signals(); }), thread_(PyEval_SaveThread()) {}

ReleasedGil::~ReleasedGil() { acquire_gil(thread_); }

void ReleasedGil::check_signals() const {
  acquire_gil(thread_);
  struct Release {
    ~Release() { PyEval_SaveThread(); }
  } const release;
  if (PyErr_CheckSignals() != 0) throw pybind11::error_already_set();
}

}  // namespace leastwise::bindings
