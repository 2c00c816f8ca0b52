// Leverages, the sums behind sandwich covariances, and correlated errors.
#include <cmath>

#include "convert.hpp"
#include "leastwise/correlation.hpp"
#include "leastwise/serial.hpp"
#include "records.hpp"
#include "timeline.hpp"

namespace leastwise::bindings {
namespace {

/// An array argument that may be None, and otherwise must have `size` entries.
class OptionalValues {
 public:
  OptionalValues(const py::object& values, Index size) {
    if (!values.is_none()) data_ = per_row(array_.emplace(values), size);
  }

  const double* data() const { return data_; }

 private:
  std::optional<Doubles> array_;
  const double* data_ = nullptr;
};

py::array variances_of(const Table& x, const Solution& solution, const py::object& meat) {
  const Whitening whitening = whitening_of(solution, x.width());
  const OptionalValues middle(meat, whitening.rank() * whitening.rank());
  auto result = new_array(x.rows);
  double* out = result.mutable_data();
  without_gil([&] { row_variances(x, whitening, middle.data(), out); });
  return result;
}

/// Runs `compute(whitening, scores)` without the GIL.
template <class Compute>
py::array sums_of(const Table& x, const Solution& solution, const Doubles& scores,
                  const Compute& compute) {
  const Whitening whitening = whitening_of(solution, x.width());
  const double* values = per_row(scores, x.rows);
  return to_python(without_gil([&] { return compute(whitening, values); }));
}

const std::int32_t* clusters_of(const Codes& clusters, Index rows, Index count) {
  if (std::ranges::any_of(view_of(clusters), [=](auto g) { return g < 0 || g >= count; }))
    throw py::value_error("A row's cluster is out of range.");
  return per_row(clusters, rows);
}

void register_covariances(py::module_& module) {
  module.def("row_variances", [](py::handle rows, const Solution& solution) {
    return variances_of(predictors_of(rows), solution, py::none());
  });
  module.def("new_row_variances",
             [](py::handle blocks, const Solution& solution, const py::object& meat) {
               return variances_of(table_of(blocks), solution, meat);
             });
  module.def("row_meat", [](py::handle rows, const Solution& solution, const Doubles& scores,
                            int power, const py::object& weights, const py::object& frequency) {
    const Table x = predictors_of(rows);
    const OptionalValues w(weights, x.rows), f(frequency, x.rows);
    return sums_of(x, solution, scores, [&](const Whitening& whitening, const double* s) {
      return row_meat(x, whitening, s, {power, w.data(), f.data()});
    });
  });
  module.def("bartlett_meat", [](py::handle rows, const Solution& solution, const Doubles& scores,
                                 py::handle timeline, Index lags) {
    const Table x = predictors_of(rows);
    const TimelineArgument order(timeline, x.rows);
    return sums_of(x, solution, scores, [&](const Whitening& whitening, const double* s) {
      return bartlett_meat(x, whitening, s, order.view, lags);
    });
  });
  module.def("cluster_meat", [](py::handle rows, const Solution& solution, const Doubles& scores,
                                const Codes& clusters, Index count) {
    const Table x = predictors_of(rows);
    const std::int32_t* codes = clusters_of(clusters, x.rows, count);
    return sums_of(x, solution, scores, [&](const Whitening& whitening, const double* s) {
      return cluster_meat(x, whitening, s, codes, count);
    });
  });
  module.def("cluster_sums", [](py::handle rows, const Solution& solution, const Doubles& scores,
                                const Codes& clusters, Index count) {
    const Table x = predictors_of(rows);
    const std::int32_t* codes = clusters_of(clusters, x.rows, count);
    return sums_of(x, solution, scores, [&](const Whitening& whitening, const double* s) {
      return cluster_sums(x, whitening.center, s, codes, count);
    });
  });
}

void register_correlated(py::module_& module) {
  Record<CorrelationCheck>(module, "CorrelationCheck")
      .field("norm", &CorrelationCheck::norm)
      .field("row", &CorrelationCheck::row)
      .field("column", &CorrelationCheck::column);
  module.def("to_correlations", [](const Doubles& covariance, const Doubles& scale,
                                   double tolerance, Doubles out) {
    const Index n = scale.size();
    const double* given = per_row(covariance, n * n);
    per_row(out, n * n);
    double* to = out.mutable_data();
    return without_gil([&] { return to_correlations(given, n, scale.data(), tolerance, to); });
  });
  py::class_<SerialSums>(module, "SerialSums", py::module_local())
      .def_property_readonly("gaps", [](const SerialSums& sums) { return to_python(sums.gaps); })
      .def("gram", [](const SerialSums& sums, double rho) { return to_python(sums.gram(rho)); })
      .def("log_determinant", &SerialSums::log_determinant)
      .def("estimate_rho", [](const SerialSums& sums, bool reml) {
        return without_gil([&] { return estimate_rho(sums, reml); });
      });
  module.def("serial_sums", [](py::handle rows, py::handle timeline, const Solution& solution,
                               double scale) {
    const Dataset data = dataset_of(rows);
    const TimelineArgument order(timeline, data.rows());
    const Whitening whitening = whitening_of(solution, data.predictors());
    const LinearFunction h = function_of(solution, data);
    return without_gil([&] { return serial_sums(data, order.view, whitening, h, scale); });
  });
}

const Registration covariances(register_covariances), correlated(register_correlated);

}  // namespace
}  // namespace leastwise::bindings
