// A fitted function: its record, and its values on rows.
#include "convert.hpp"
#include "leastwise/expansion.hpp"
#include "records.hpp"

namespace leastwise::bindings {
namespace {

void check(const Solution& s) {
  const Index terms = s.coefficients.rows(), bias = terms - std::ssize(s.center);
  const auto empty_or = [](const auto& values, Index size) {
    return values.empty() || std::ssize(values) == size;
  };
  const Index outputs = s.coefficients.columns(), width = s.root.columns();
  const bool consistent =
      (bias == 0 || bias == 1) && std::ssize(s.level) == outputs &&
      (width == 0 || (s.root.rows() == terms && width <= terms)) &&
      std::ssize(s.center_root) == width && empty_or(s.unit_errors, terms) &&
      empty_or(s.level_root, terms) && (s.level_root.empty() || s.root.rows() == terms) &&
      empty_or(s.residual_rms, outputs) && empty_or(s.total_rms, outputs) &&
      std::ranges::all_of(s.aliased, [&](Index j) { return j >= 0 && j < terms - bias; });
  if (!consistent) throw py::value_error("The shapes of the solution's parts do not match.");
}

py::object whole(py::handle self) {
  const auto& solution = self.cast<const Solution&>();
  if (solution.level_root.empty()) return py::reinterpret_borrow<py::object>(self);
  return py::cast(without_gil([&] { return expanded(solution); }));
}

/// Python sees the whole root, whether or not a factor was eliminated.
Record<Solution>::Getter when_expanded(const char* field) {
  return [=](const Solution&, py::handle self) -> py::object { return whole(self).attr(field); };
}

void register_solution(py::module_& module) {
  Record<Solution>(module, "Solution", check)
      .field("coef", &Solution::coefficients)
      .field("center", &Solution::center)
      .field("level", &Solution::level)
      .field("stored_root", &Solution::root)
      .field("stored_center_root", &Solution::center_root)
      .field("level_root", &Solution::level_root)
      .derived("root", when_expanded("stored_root"),
               [](Solution& s, py::handle given) {
                 s.root = matrix_of(given);
                 s.level_root.clear();
               })
      .derived("center_root", when_expanded("stored_center_root"),
               [](Solution& s, py::handle given) { s.center_root = vector_of(given); })
      .field("unit_errors", &Solution::unit_errors)
      .field("n", &Solution::rows)
      .field("rank", &Solution::rank)
      .field("aliased", &Solution::aliased)
      .field("min_norm", &Solution::min_norm)
      .field("null_space", &Solution::null_space)
      .field("residual_rms", &Solution::residual_rms)
      .field("total_rms", &Solution::total_rms)
      .field("root_weight", &Solution::root_weight)
      .field("log_weight", &Solution::log_weight)
      .field("digits", &Solution::digits)
      .def("expanded", whole)
      .def_property_readonly(
          "withholds", [](const Solution& s) { return s.null_space.size() > 0 && !s.min_norm; })
      .def_property_readonly("has_aliased", [](const Solution& s) { return !s.aliased.empty(); });
}

/// One output gives a 1-D array, unless there may be `many`.
Doubles array_of_outputs(Index rows, const Solution& solution, bool many) {
  const Index outputs = std::ssize(solution.level);
  return many || outputs != 1 ? new_array(rows, outputs) : new_array(rows);
}

template <Gaps gaps>
Doubles predictions(py::handle encoder, py::handle blocks, const Solution& solution, bool many) {
  const Table x = table_of(blocks);
  const LinearFunction h = function_of(solution, x.width());
  auto result = array_of_outputs(x.rows, solution, many);
  double* out = result.mutable_data();
  on_new_rows(encoder, [&] { predict(x, h, out, gaps); });
  return result;
}

void register_predict(py::module_& module) {
  module.def("predict", predictions<Gaps::allow>);
  module.def("predict_without_gaps", predictions<Gaps::refuse>);
  module.def("residuals", [](py::handle rows, const Solution& solution, bool many) {
    const Dataset shape = dataset_of(rows);
    const LinearFunction h = function_of(solution, shape);
    auto result = array_of_outputs(shape.rows(), solution, many);
    double* out = result.mutable_data();
    on_rows(rows, [&](const Dataset& data) { residuals(data, h, out); });
    return result;
  });
}

const Registration solution(register_solution, Registration::first), prediction(register_predict);

}  // namespace
}  // namespace leastwise::bindings
