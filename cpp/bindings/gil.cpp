#include "gil.hpp"

#include <atomic>
#include <chrono>
#include <thread>

#include "convert.hpp"

namespace leastwise::bindings {
namespace {

// Once Python is exiting, it ends a daemon thread that asks for the GIL. On Linux that unwinds the
// stack, which would abort in a destructor, so the thread sleeps instead, as it does from 3.14.
void acquire_gil(PyThreadState* thread) {
  try {
    PyEval_RestoreThread(thread);
  } catch (...) {
    for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
  }
}

std::atomic<unsigned long> main_thread;

void track_main_thread(py::module_&) {
  const py::object main = py::module_::import("threading").attr("main_thread")();
  main_thread = main.attr("native_id").cast<unsigned long>();
  const py::module_ os = py::module_::import("os");
  if (py::hasattr(os, "register_at_fork"))
    os.attr("register_at_fork")(py::arg("after_in_child") = py::cpp_function(
                                    [] { main_thread = PyThread_get_thread_native_id(); }));
}

const Registration tracking(track_main_thread);

}  // namespace

ReleasedGil::ReleasedGil()
    : interrupts_([this] { check_signals(); }), thread_(PyEval_SaveThread()) {}

ReleasedGil::~ReleasedGil() { acquire_gil(thread_); }

void ReleasedGil::check_signals() const {
  // Only the main thread runs handlers. Python could end another one here, while workers use its
  // stack.
  if (PyThread_get_thread_native_id() != main_thread) return;
  acquire_gil(thread_);
  struct Release {
    ~Release() { PyEval_SaveThread(); }
  } const release;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

}  // namespace leastwise::bindings
