// A least-squares fit for each group of rows.
#include "leastwise/grouped.hpp"

#include "convert.hpp"
#include "least_squares.hpp"
#include "timeline.hpp"

namespace leastwise::bindings {
namespace {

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
  consistent &=
      std::ssize(fit.null_groups) == fit.null_space.size() &&
      std::ranges::is_sorted(fit.null_groups) &&
      std::ranges::all_of(fit.null_space.columns, [&](Index j) { return j < fit.center.rows(); });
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
      .field("digits", &GroupedFit::digits)
      .field("null_space", &GroupedFit::null_space)
      .field("null_groups", &GroupedFit::null_groups);
  Record<GroupRoots>(module, "GroupRoots").field("values", &GroupRoots::values);
  module.def("least_squares_by_group",
             [](py::handle rows, const Codes& groups, Index count, bool intercept,
                std::string_view solver, std::string_view aliasing, GroupRoots* roots) {
               const LeastSquaresOptions options = options_of(intercept, solver, aliasing);
               const auto codes = view_of(groups);
               return on_rows(rows, [&](const Dataset& data) {
                 return least_squares_by_group(data, codes, count, options, roots);
               });
             });
  module.def("least_squares_of_each", [](const py::list& list, bool intercept,
                                         std::string_view aliasing, GroupRoots* roots) {
    const LeastSquaresOptions options = options_of(intercept, "auto", aliasing);
    std::vector<const ExtendedMoments*> groups;
    for (const py::handle moments : list) groups.push_back(&moments.cast<const ExtendedMoments&>());
    return without_gil([&] { return least_squares_by_group(groups, options, roots); });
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

void register_inference(py::module_& module) {
  module.def("estimable_by_group",
             [](py::handle blocks, const Codes& groups, const GroupedFit& fit) {
               const Table x = table_of(blocks);
               const auto codes = view_of(groups);
               py::array_t<bool> result(x.rows);
               bool* out = result.mutable_data();
               without_gil([&] { estimable_by_group(x, codes, fit, out); });
               return result;
             });
  module.def("influence_sums", [](py::handle rows, const Codes& groups, const GroupedFit& fit,
                                  const GroupRoots& roots, const Codes& cells, Index count,
                                  const py::object& leverage_power, const py::object& frequency) {
    const Dataset data = dataset_of(rows);
    const std::optional repeats =
        frequency.is_none() ? std::optional<Doubles>() : Doubles(frequency);
    const bool squared = !leverage_power.is_none();
    const InfluenceOptions options{squared, squared ? leverage_power.cast<int>() : 0,
                                   repeats ? per_row(*repeats, data.rows()) : nullptr};
    const std::int32_t *own = per_row(groups, data.rows()), *to = per_row(cells, data.rows());
    return to_python(
        without_gil([&] { return influence_sums(data, own, fit, roots, to, count, options); }));
  });
  module.def("bartlett_squares",
             [](const Doubles& terms, py::handle timeline, const ArrayOf<Index>& lags) {
               if (terms.ndim() != 2) throw py::value_error("The terms must be a matrix.");
               const Index height = terms.shape(0);
               const TimelineArgument order(timeline, terms.shape(1));
               const Index* const own = per_row(lags, std::ssize(order.view.ends));
               const double* const values = terms.data();
               return to_python(
                   without_gil([&] { return bartlett_squares(values, height, order.view, own); }));
             });
}

const Registration groups(register_groups), inference(register_inference);

}  // namespace
}  // namespace leastwise::bindings
