// Rows in time order, and rolling fits.
#include <cmath>

#include "leastwise/rolling.hpp"
#include "timeline.hpp"

namespace leastwise::bindings {
namespace {

/// The entries of an array that may be None. `holder` keeps them alive.
template <class T>
const T* optional_rows(const py::object& values, Index rows, std::optional<ArrayOf<T>>& holder) {
  return values.is_none() ? nullptr : per_row(holder.emplace(values), rows);
}

void register_order(py::module_& module) {
  const auto view = [](Matrix<Index> TimeOrder::* member) {
    return [member](py::handle self) -> py::object {
      const Matrix<Index>& values = self.cast<const TimeOrder&>().*member;
      if (values.size() == 0) return py::none();
      return ArrayOf<Index>(values.size(), values.data(), self);
    };
  };
  py::class_<TimeOrder>(module, "TimeOrder", py::module_local())
      .def_property_readonly("rows", view(&TimeOrder::rows))
      .def_property_readonly("times", view(&TimeOrder::times))
      .def_property_readonly("ends", [](const TimeOrder& order) { return to_python(order.ends); })
      .def_readonly("repeat", &TimeOrder::repeat);
  module.def("order_in_time",
             [](const py::object& series, Index count, const py::object& times, Index rows) {
               std::optional<Codes> codes;
               std::optional<ArrayOf<Index>> ticks;
               const std::int32_t* own = optional_rows(series, rows, codes);
               const Index* when = optional_rows(times, rows, ticks);
               return without_gil([&] { return order_in_time(own, count, when, rows); });
             });
  module.def("find_earlier", [](py::handle timeline, Index steps) {
    const auto rows = timeline.attr("size").cast<Index>();
    const TimelineArgument order(timeline, rows);
    ArrayOf<Index> found(rows);
    Index* out = found.mutable_data();
    without_gil([&] { find_earlier(order.view, steps, out); });
    return found;
  });
}

/// The arrays of a rolling fit, with an entry or a row for each row given.
struct RollingArrays {
  RollingArrays(Index length, Index terms)
      : coef({length, terms}), se({length, terms}), r2(length), forecast(length), n(length) {}

  void blank() {
    for (py::array_t<double>* values : {&coef, &se, &r2, &forecast})
      std::fill_n(values->mutable_data(), values->size(), NAN);
    std::fill_n(n.mutable_data(), n.size(), 0);
  }

  py::array_t<double> coef, se, r2, forecast;
  py::array_t<Index> n;
  Index n_singular = 0;
};

RollingArrays fit_windows(py::handle rows, py::handle windows, bool intercept, Index least_rows,
                          double penalty, bool standardize) {
  const Dataset data = dataset_of(rows);
  const TimelineArgument order(windows.attr("timeline"), data.rows());
  std::optional<ArrayOf<Index>> cutoffs;
  const Windows view{order.view, windows.attr("length").cast<Index>(),
                     optional_rows(windows.attr("cutoffs"), data.rows(), cutoffs),
                     windows.attr("halflife").cast<double>(),
                     windows.attr("halflife_in_rows").cast<bool>()};
  const auto length = static_cast<Index>(py::len(rows.attr("y")));
  RollingArrays arrays(length, data.predictors() + intercept);
  if (data.rows() < length) arrays.blank();
  const RollingResults out{arrays.coef.mutable_data(), arrays.se.mutable_data(),
                           arrays.r2.mutable_data(), arrays.forecast.mutable_data(),
                           arrays.n.mutable_data()};
  arrays.n_singular = on_rows(rows, [&](const Dataset& own) {
    return rolling_least_squares(own, view, {intercept, least_rows, penalty, standardize}, out);
  });
  return arrays;
}

void register_rolling(py::module_& module) {
  py::class_<RollingArrays>(module, "RollingArrays", py::module_local())
      .def_readonly("coef", &RollingArrays::coef)
      .def_readonly("se", &RollingArrays::se)
      .def_readonly("r2", &RollingArrays::r2)
      .def_readonly("forecast", &RollingArrays::forecast)
      .def_readonly("n", &RollingArrays::n)
      .def_readonly("n_singular", &RollingArrays::n_singular);
  module.def("rolling_least_squares", fit_windows);
}

const Registration order(register_order), rolling(register_rolling);

}  // namespace
}  // namespace leastwise::bindings
