#include "least_squares.hpp"

#include "convert.hpp"

namespace leastwise::bindings {
namespace {

void register_least_squares(py::module_& module) {
  Record<LeastSquaresFit, Solution>(module, "LeastSquaresSolution")
      .def_property_readonly(
          "solver", [](const LeastSquaresFit& fit) { return solvers[std::size_t(fit.solver)]; });
  module.def("least_squares", [](py::handle source, bool intercept, std::string_view solver,
                                 std::string_view aliasing) {
    LeastSquaresOptions options = options_of(intercept, solver, aliasing);
    options.eliminate = true;
    return on_source(source, [&](const auto& data) { return least_squares(data, options); });
  });
}

const Registration single(register_least_squares);

}  // namespace
}  // namespace leastwise::bindings
