#include "leastwise/glm.hpp"

#include "convert.hpp"
#include "records.hpp"

namespace leastwise::bindings {
namespace {

using namespace std::literals;

constexpr std::array families = {"logistic"sv, "poisson"sv};
constexpr std::array figures = {"mean"sv, "variance"sv, "residual"sv, "deviance"sv};
constexpr std::array query_kinds = {"start"sv,   "likelihood"sv, "firth"sv,
                                    "margins"sv, "overlap"sv,    "information"sv};

std::optional<Column> offset_of(py::handle rows) {
  const py::object offset = rows.attr("numbers").attr("get")("offset");
  if (offset.is_none()) return {};
  return column_of(offset, py::len(rows.attr("y")));
}

GlmSums answer(const GlmQuery& query, py::handle rows) {
  const auto offset = offset_of(rows);
  return on_rows(rows, [&](const Dataset& data) { return glm_pass(data, offset, query); });
}

void register_passes(py::module_& module) {
  Record<Basis>(module, "Basis")
      .field("intercept", &Basis::intercept)
      .field("predictors", &Basis::predictors)
      .field("kept", &Basis::kept)
      .field("center", &Basis::center)
      .field("scale", &Basis::scale)
      .field("whitening", &Basis::whitening);
  Record<GlmQuery>(module, "GlmQuery")
      .field("kind", &GlmQuery::kind, query_kinds)
      .field("family", &GlmQuery::family, families)
      .field("basis", &GlmQuery::basis)
      .field("theta", &GlmQuery::theta)
      .field("curvature", &GlmQuery::curvature)
      .field("survey", &GlmQuery::survey)
      .field("level", &GlmQuery::level)
      .field("root", &GlmQuery::root)
      .def("answer", answer);
  Record<Sums>(module, "Sums")
      .field("loss", &Sums::loss)
      .field("score", &Sums::score)
      .field("curvature", &Sums::curvature)
      .field("reach", &Sums::reach);
  Record<GlmTotals>(module, "GlmTotals")
      .field("rows", &GlmTotals::rows)
      .field("offsets", &GlmTotals::offsets)
      .field("weight", &GlmTotals::weight)
      .field("response", &GlmTotals::response)
      .field("entropy", &GlmTotals::entropy)
      .field("saturated", &GlmTotals::saturated);
  Record<GlmSums>(module, "GlmSums")
      .field("sums", &GlmSums::sums)
      .field("totals", &GlmSums::totals)
      .field("least_margin", &GlmSums::least_margin)
      .field("greatest_margin", &GlmSums::greatest_margin)
      .field("moments", &GlmSums::moments)
      .def("__add__", [](GlmSums total, const GlmSums& other) {
        total.add(other);
        return total;
      });
}

/// One table can be sampled for a start. Other sources give their moments, and answer queries.
GlmFit fit_source(py::handle source, const GlmOptions& options) {
  if (const py::object rows = source.attr("table"); !rows.is_none()) {
    const auto offset = offset_of(rows);
    return on_rows(rows, [&](const Dataset& data) { return glm(data, offset, options); });
  }
  const GlmPass pass = [&](const GlmQuery& query) {
    return source.attr("reduce")(py::cast(query).attr("answer")).cast<GlmSums>();
  };
  return glm(source.attr("moments")().cast<ExtendedMoments>(), pass, options);
}

void register_glm(py::module_& module) {
  Record<GlmFit>(module, "GlmResult")
      .field("solution", &GlmFit::solution)
      .field("deviance", &GlmFit::deviance)
      .field("null_deviance", &GlmFit::null_deviance)
      .field("loglik", &GlmFit::log_likelihood)
      .field("weight", &GlmFit::weight)
      .field("iterations", &GlmFit::iterations);
  py::class_<Separated>(module, "Separation", py::module_local())
      .def_property_readonly("columns", [](const Separated& s) { return to_python(s.columns); })
      .def_readonly("complete", &Separated::complete);
  module.def("glm", [](py::handle source, std::string_view family, bool intercept, bool firth) {
    try {
      return py::cast(fit_source(source, {choice_of<Family>(family, families), intercept, firth}));
    } catch (const Separated& fault) {
      return py::cast(fault, py::return_value_policy::copy);
    }
  });
  module.def("glm_figures", [](std::string_view family, std::string_view figure,
                               const Doubles& linear, py::handle response) {
    const Doubles y = response.is_none() ? linear : response.cast<Doubles>();
    const double* responses = per_row(y, linear.size());
    const auto which = choice_of<RowFigure>(figure, figures);
    const auto law = choice_of<Family>(family, families);
    auto result = new_array(linear.size());
    double* const out = result.mutable_data();
    without_gil([&] { glm_figures(law, which, responses, linear.data(), out, linear.size()); });
    return result;
  });
}

const Registration passes(register_passes), fits(register_glm);

}  // namespace
}  // namespace leastwise::bindings
