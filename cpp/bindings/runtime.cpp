// Threads, and the core's exceptions.
#include "convert.hpp"

namespace leastwise::bindings {
namespace {

void raise(const char* name, const std::exception& error) {
  py::set_error(py::module_::import("leastwise.errors").attr(name), error.what());
}

void register_runtime(py::module_& module) {
  module.def("thread_count", thread_count);
  module.def("set_thread_count", set_thread_count);
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(thrown);
    } catch (const TooLarge& error) {
      raise("TooLargeError", error);
    } catch (const NotConverged& error) {
      raise("ConvergenceError", error);
    }
  });
}

const Registration runtime(register_runtime);

}  // namespace
}  // namespace leastwise::bindings
