#include <string_view>

#include "arguments.hpp"
#include "leastwise/glm.hpp"
#include "leastwise/quantile.hpp"
#include "leastwise/robust.hpp"

namespace leastwise::bindings {
namespace {

using namespace py::literals;

py::dict fields_of(Solution&& estimate) {
  return py::dict("coef"_a = to_python({estimate.coefficients.data(),
                                        static_cast<std::size_t>(estimate.coefficients.size())}),
                  "n"_a = estimate.rows, "digits"_a = estimate.digits,
                  "rank"_a = estimate.root.columns(), "_center"_a = to_python(estimate.center),
                  "_level"_a = to_python(estimate.level),
                  "_root"_a = to_python(std::move(estimate.root)),
                  "_center_root"_a = to_python(estimate.center_root),
                  "_unit_errors"_a = to_python(estimate.unit_errors),
                  "_aliased"_a = to_python(estimate.aliased));
}

py::dict fields_of(GlmFit&& fit) {
  py::dict fields = fields_of(std::move(fit.solution));
  fields["deviance"] = fit.deviance;
  fields["null_deviance"] = fit.null_deviance;
  fields["loglik"] = fit.log_likelihood;
  fields["iterations"] = fit.iterations;
  fields["_weight"] = fit.weight;
  return fields;
}

/// Runs a fit. Under separation it returns the columns at fault, for Python to name.
template <class Fit>
py::dict fit_or_separation(const Fit& fit) {
  try {
    return fields_of(fit());
  } catch (const Separated& fault) {
    return py::dict("separated"_a = to_python(fault.columns), "complete"_a = fault.complete);
  }
}

Family family_of(std::string_view name) {
  return name == "logistic" ? Family::logistic : Family::poisson;
}
Loss loss_of(std::string_view name) { return name == "huber" ? Loss::huber : Loss::tukey; }

std::optional<Column> offset_of(py::handle rows) {
  const py::object offset = rows.attr("numbers").attr("get")("offset");
  if (offset.is_none()) return {};
  return column_of(offset, py::len(rows.attr("y")));
}

// Queries and sums travel as tuples of numbers and arrays, which pickle.

py::tuple packed(GlmQuery query) {
  Basis& basis = query.basis;
  return py::make_tuple(
      static_cast<int>(query.kind), static_cast<int>(query.family), basis.intercept,
      basis.predictors, to_python(basis.kept), to_python(basis.center), to_python(basis.scale),
      to_python(std::move(basis.whitening)), to_python(query.theta), query.curvature, query.survey,
      query.level, to_python(std::move(query.root)));
}

GlmQuery query_of(const py::tuple& t) {
  std::vector<Index> kept;
  for (const py::handle j : t[4]) kept.push_back(j.cast<Index>());
  return {static_cast<GlmQuery::Kind>(t[0].cast<int>()),
          static_cast<Family>(t[1].cast<int>()),
          {t[2].cast<bool>(), t[3].cast<Index>(), kept, vector_of(t[5]), vector_of(t[6]),
           matrix_of(t[7])},
          vector_of(t[8]),
          t[9].cast<bool>(),
          t[10].cast<bool>(),
          t[11].cast<double>(),
          matrix_of(t[12])};
}

py::tuple packed(GlmSums answer) {
  const GlmTotals& totals = answer.totals;
  const double numbers[] = {answer.sums.loss, totals.rows,         totals.offsets,
                            totals.weight,    totals.response,     totals.entropy,
                            totals.saturated, answer.least_margin, answer.greatest_margin};
  return py::make_tuple(to_python(numbers), to_python(answer.sums.score),
                        to_python(std::move(answer.sums.curvature)), to_python(answer.sums.reach),
                        answer.moments.rows ? py::object(to_python(answer.moments)) : py::none());
}

GlmSums sums_of(const py::tuple& t) {
  const std::vector<double> v = vector_of(t[0]);
  return {{v.at(0), vector_of(t[1]), matrix_of(t[2]), {}, vector_of(t[3])},
          {v.at(1), v.at(2), v.at(3), v.at(4), v.at(5), v.at(6)},
          v.at(7),
          v.at(8),
          t[4].is_none() ? ExtendedMoments{} : moments_of(t[4])};
}

void register_glm(py::module_& module) {
  module.def("glm", [](py::handle rows, std::string_view family, bool intercept, bool firth) {
    const auto offset = offset_of(rows);
    const GlmOptions options{family_of(family), intercept, firth};
    return fit_or_separation([&] {
      return on_rows(rows, [&](const Dataset& data) { return glm(data, offset, options); });
    });
  });
  module.def("glm_from_passes", [](const py::dict& moments, py::handle run_pass,
                                   std::string_view family, bool intercept, bool firth) {
    const GlmPass pass = [&](const GlmQuery& query) { return sums_of(run_pass(packed(query))); };
    return fit_or_separation(
        [&] { return glm(moments_of(moments), pass, {family_of(family), intercept, firth}); });
  });
  module.def("glm_pass", [](py::handle rows, const py::tuple& asked) {
    const auto offset = offset_of(rows);
    const GlmQuery query = query_of(asked);
    return packed(
        on_rows(rows, [&](const Dataset& data) { return glm_pass(data, offset, query); }));
  });
  module.def("merge_glm_sums", [](const py::tuple& first, const py::tuple& second) {
    GlmSums total = sums_of(first);
    total.add(sums_of(second));
    return packed(std::move(total));
  });
  module.def("glm_figures", [](std::string_view family, std::string_view name,
                               const Doubles& linear, py::handle response) {
    const RowFigure figure = name == "mean"       ? RowFigure::mean
                             : name == "variance" ? RowFigure::variance
                             : name == "residual" ? RowFigure::residual
                                                  : RowFigure::deviance;
    const Doubles y = response.is_none() ? linear : response.cast<Doubles>();
    if (y.size() != linear.size()) throw py::value_error("The responses do not match the rows.");
    auto result = new_array(linear.size());
    double* const out = result.mutable_data();
    without_gil([&] {
      glm_figures(family_of(family), figure, y.data(), linear.data(), out, linear.size());
    });
    return result;
  });
}

void register_robust(py::module_& module) {
  module.def("robust", [](py::handle rows, std::string_view loss, double tuning, bool intercept) {
    const RobustOptions options{loss_of(loss), tuning, intercept};
    RobustFit fit = on_rows(rows, [&](const Dataset& data) { return robust(data, options); });
    py::dict fields = fields_of(std::move(fit.solution));
    fields["scale"] = fit.scale;
    fields["iterations"] = fit.iterations;
    fields["_deviation"] = fit.deviation;
    fields["_resolution"] = fit.resolution;
    fields["_residual_rms"] = fit.solution.residual_rms[0];
    return fields;
  });
  module.def("robust_weights", [](std::string_view loss, double tuning, const Doubles& residuals) {
    auto result = new_array(residuals.size());
    robust_weights(loss_of(loss), tuning, residuals.data(), result.mutable_data(),
                   residuals.size());
    return result;
  });
}

void register_quantile(py::module_& module) {
  module.def("quantile", [](py::handle rows, py::handle quantiles, bool intercept, bool errors) {
    const QuantileOptions options{vector_of(quantiles), intercept, errors};
    py::list results;
    for (QuantileFit& fit :
         on_rows(rows, [&](const Dataset& data) { return quantile(data, options); })) {
      py::dict fields = fields_of(std::move(fit.solution));
      fields["check_loss"] = fit.check_loss;
      fields["_residual_rms"] = fit.solution.residual_rms[0];
      fields["_meat"] = to_python(std::move(fit.meat));
      results.append(fields);
    }
    return results;
  });
}

void register_reweighted(py::module_& module) {
  register_glm(module);
  register_robust(module);
  register_quantile(module);
  py::register_local_exception_translator([](std::exception_ptr error) {
    try {
      std::rethrow_exception(error);
    } catch (const NotConverged& fault) {
      py::set_error(py::module_::import("leastwise.errors").attr("ConvergenceError"), fault.what());
    }
  });
}

const Registration registration(register_reweighted);

}  // namespace
}  // namespace leastwise::bindings
