// What a solution can estimate, and which of its variances are only rounding.
#include "convert.hpp"
#include "leastwise/limits.hpp"
#include "records.hpp"

namespace leastwise::bindings {
namespace {

void check(const NullSpace& s) {
  const std::size_t entries = s.columns.size();
  const bool consistent =
      s.tolerances.size() == s.ends.size() && std::ranges::is_sorted(s.ends) &&
      (s.ends.empty() || s.ends[0] >= 0) && s.begin(s.size()) == std::ssize(s.columns) &&
      s.values.size() == entries && s.errors.size() == entries && s.centers.size() == entries &&
      std::ranges::all_of(s.columns, [](Index j) { return j >= 0; });
  if (!consistent) throw py::value_error("The shapes of the null space's parts do not match.");
}

py::array_t<bool> estimable_in(const Solution& solution, const Table& x) {
  function_of(solution, x.width());
  py::array_t<bool> result(x.rows);
  bool* out = result.mutable_data();
  without_gil([&] { estimable_rows(x, solution.null_space, out); });
  return result;
}

void register_null_space(py::module_& module) {
  Record<NullSpace>(module, "NullSpace", check)
      .field("ends", &NullSpace::ends)
      .field("tolerances", &NullSpace::tolerances)
      .field("columns", &NullSpace::columns)
      .field("values", &NullSpace::values)
      .field("errors", &NullSpace::errors)
      .field("centers", &NullSpace::centers);
  module.def("estimable_new_rows", [](const Solution& solution, py::handle blocks) {
    return estimable_in(solution, table_of(blocks));
  });
  module.def("estimable_rows", [](const Solution& solution, py::handle rows) {
    return estimable_in(solution, predictors_of(rows));
  });
  module.def("estimable", [](const Solution& solution, py::handle matrix) {
    const Matrix<double> functions = matrix_of(matrix.attr("T"));
    if (functions.rows() != solution.coefficients.rows())
      throw py::value_error("A function needs a multiplier for each coefficient.");
    py::array_t<bool> result(functions.columns());
    estimable_functions(functions, functions.rows() > std::ssize(solution.center),
                        solution.null_space, result.mutable_data());
    return result;
  });
}

void register_limits(py::module_& module) {
  module.def("level_rounding", [](const Solution& solution, std::size_t response) {
    return level_rounding(solution, static_cast<Index>(response));
  });
  module.def("exceeds",
             [](py::handle matrix, double least) { return exceeds(matrix_of(matrix), least); });
}

const Registration null_space(register_null_space), limits(register_limits);

}  // namespace
}  // namespace leastwise::bindings
