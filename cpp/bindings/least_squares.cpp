#include "convert.hpp"
#include "leastwise/grouped.hpp"
#include "records.hpp"

namespace leastwise::bindings {
namespace {

using namespace std::literals;

constexpr std::array solvers = {"auto"sv, "ldlt"sv, "extended ldlt"sv, "qr"sv};
constexpr std::array aliasings = {"auto"sv, "drop"sv, "min_norm"sv};

LeastSquaresOptions options_of(bool intercept, std::string_view solver, std::string_view aliasing) {
  return {intercept, choice_of<Solver>(solver, solvers), choice_of<Aliasing>(aliasing, aliasings)};
}

void register_least_squares(py::module_& module) {
  Record<LeastSquaresFit, Solution>(module, "LeastSquaresSolution")
      .def_property_readonly(
          "solver", [](const LeastSquaresFit& fit) { return solvers[std::size_t(fit.solver)]; });
  module.def("least_squares", [](py::handle source, bool intercept, std::string_view solver,
                                 std::string_view aliasing) {
    const LeastSquaresOptions options = options_of(intercept, solver, aliasing);
    return on_source(source, [&](const auto& data) { return least_squares(data, options); });
  });
}

void check(const GroupedFit& fit) {
  const Index count = fit.coefficients.columns(), terms = fit.coefficients.rows();
  const auto empty_or = [](const auto& values, Index size) {
    return values.size() == 0 || static_cast<Index>(values.size()) == size;
  };
  bool consistent = fit.center.columns() == count && fit.center.rows() <= terms &&
                    std::ssize(fit.level) == count && empty_or(fit.unit_errors, terms * count) &&
                    empty_or(fit.rows, count) && empty_or(fit.rank, count);
  for (const auto* values : {&fit.residual_rms, &fit.total_rms, &fit.root_weight, &fit.digits})
    consistent &= empty_or(*values, count);
  if (!consistent) throw py::value_error("The shapes of the groups' parts do not match.");
}

void register_groups(py::module_& module) {
  Record<GroupedFit>(module, "GroupedSolution", check)
      .field("coef", &GroupedFit::coefficients)
      .field("center", &GroupedFit::center)
      .field("level", &GroupedFit::level)
      .field("unit_errors", &GroupedFit::unit_errors)
      .field("n", &GroupedFit::rows)
      .field("rank", &GroupedFit::rank)
      .field("residual_rms", &GroupedFit::residual_rms)
      .field("total_rms", &GroupedFit::total_rms)
      .field("root_weight", &GroupedFit::root_weight)
      .field("digits", &GroupedFit::digits);
  module.def("least_squares_by_group",
             [](py::handle rows, const Codes& groups, Index count, bool intercept,
                std::string_view solver, std::string_view aliasing) {
               const LeastSquaresOptions options = options_of(intercept, solver, aliasing);
               const auto codes = view_of(groups);
               return on_rows(rows, [&](const Dataset& data) {
                 return least_squares_by_group(data, codes, count, options);
               });
             });
  module.def("predict_by_group",
             [](py::handle encoder, py::handle blocks, const Codes& groups, const GroupedFit& fit) {
               const Table x = table_of(blocks);
               if (fit.center.rows() != x.width())
                 throw py::value_error("The coefficients do not match the columns.");
               const auto codes = view_of(groups);
               auto result = new_array(x.rows);
               double* out = result.mutable_data();
               on_new_rows(encoder, [&] { predict_by_group(x, codes, fit.function(), out); });
               return result;
             });
}

const Registration single(register_least_squares), grouped(register_groups);

}  // namespace
}  // namespace leastwise::bindings
