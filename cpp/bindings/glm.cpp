#include "factors.hpp"
#include "leastwise/absorbed_glm.hpp"
#include "leastwise/glm_path.hpp"
#include "records.hpp"

namespace leastwise::bindings {
namespace {

using namespace std::literals;

constexpr std::array figures = {"mean"sv,  "slope"sv,   "working_weight"sv, "residual"sv,
                                "score"sv, "pearson"sv, "deviance"sv,       "margin"sv};
constexpr std::array query_kinds = {"start"sv, "likelihood"sv, "firth"sv,   "levers"sv,
                                    "shape"sv, "margins"sv,    "overlap"sv, "information"sv};
constexpr std::array informations = {"observed"sv, "expected"sv, "diagonal"sv};

/// Runs `work(glm_rows)` as `on_rows` does.
template <class Work>
auto on_glm_rows(py::handle rows, const Work& work) {
  const auto option = [&](const char* name) -> std::optional<Column> {
    const py::object values = rows.attr("numbers").attr("get")(name);
    if (values.is_none()) return {};
    return column_of(values, py::len(rows.attr("y")));
  };
  const auto offset = option("offset"),
             copies = option("copies") ? option("copies") : option("frequency");
  return on_rows(rows, [&](const Dataset& data) { return work(GlmRows{data, offset, copies}); });
}

/// Runs `fit(rows)` on one table, which can be sampled for a start, and otherwise `fit(moments,
/// pass)`. Under separation it returns the reason, for Python to word.
template <class Fit>
py::object fit_source(py::handle source, const Fit& fit) {
  const GlmPass pass = [&](const GlmQuery& query) {
    return source.attr("reduce")(py::cast(query).attr("answer")).cast<GlmSums>();
  };
  try {
    if (const py::object rows = source.attr("table"); !rows.is_none())
      return py::cast(on_glm_rows(rows, fit));
    return py::cast(fit(source.attr("moments")().cast<ExtendedMoments>(), pass));
  } catch (const Separated& fault) {
    return py::cast(Separation(fault));
  }
}

void register_passes(py::module_& module) {
  Record<Family>(module, "Family")
      .field("name", &Family::name)
      .field("link", &Family::link)
      .field("parameter", &Family::parameter);
  Record<Basis>(module, "Basis")
      .field("intercept", &Basis::intercept)
      .field("predictors", &Basis::predictors)
      .field("kept", &Basis::kept)
      .field("center", &Basis::center)
      .field("scale", &Basis::scale)
      .field("whitening", &Basis::whitening)
      .field("whitened", &Basis::whitened);
  Record<Gram>(module, "Gram")
      .field("others", &Gram::others)
      .field("first_level", &Gram::first_level)
      .field("by_level", &Gram::by_level)
      .field("center", &Gram::center);
  Record<GlmQuery>(module, "GlmQuery")
      .field("kind", &GlmQuery::kind, query_kinds)
      .field("family", &GlmQuery::family)
      .field("basis", &GlmQuery::basis)
      .field("theta", &GlmQuery::theta)
      .field("points", &GlmQuery::points)
      .field("curved", &GlmQuery::curved)
      .field("information", &GlmQuery::information, informations)
      .field("survey", &GlmQuery::survey)
      .field("level", &GlmQuery::level)
      .field("reference", &GlmQuery::reference)
      .field("root", &GlmQuery::root)
      .def("answer", [](const GlmQuery& query, py::handle given) {
        return on_glm_rows(given, [&](const GlmRows& rows) { return glm_pass(rows, query); });
      });
  Record<SeveralSums>(module, "Sums")
      .field("totals", &SeveralSums::totals)
      .field("scores", &SeveralSums::scores)
      .field("reach", &SeveralSums::reach)
      .field(
          "curvatures",
          [](const SeveralSums& sums, py::handle owner) {
            py::list list;
            for (const auto& gram : sums.curvatures) list.append(field_to_python(gram, owner));
            return list;
          },
          [](SeveralSums& sums, py::handle list) {
            for (const py::handle gram : list)
              field_from_python(sums.curvatures.emplace_back(), gram);
          });
  Record<GlmTotals>(module, "GlmTotals")
      .field("rows", &GlmTotals::rows)
      .field("copies", &GlmTotals::copies)
      .field("offsets", &GlmTotals::offsets)
      .field("weight", &GlmTotals::weight)
      .field("response", &GlmTotals::response)
      .field("reference_loss", &GlmTotals::reference_loss)
      .field("constant", &GlmTotals::constant);
  Record<ShapeSums>(module, "ShapeSums")
      .field("score", &ShapeSums::score)
      .field("information", &ShapeSums::information)
      .field("excess", &ShapeSums::excess)
      .field("squares", &ShapeSums::squares);
  Record<GlmSums>(module, "GlmSums")
      .field("sums", &GlmSums::sums)
      .field("totals", &GlmSums::totals)
      .field("least_margin", &GlmSums::least_margin)
      .field("greatest_margin", &GlmSums::greatest_margin)
      .field("moments", &GlmSums::moments)
      .field("shape", &GlmSums::shape)
      .field("levers", &GlmSums::levers)
      .def("__add__", [](GlmSums total, const GlmSums& other) {
        total.add(other);
        return total;
      });
}

Doubles figures_of(const Family& family, std::string_view name, const Doubles& linear,
                   py::handle response) {
  const auto figure = choice_of<RowFigure>(name, figures);
  const Index rows = linear.shape(0), width = linear_predictors(family);
  if (linear.size() != rows * width)
    throw py::value_error("The predictors do not suit the family.");
  const Doubles y = response.is_none() ? linear : response.cast<Doubles>();
  const double* responses = response.is_none() ? y.data() : per_row(y, rows);
  const bool one =
      linear.ndim() == 1 || figure == RowFigure::deviance || figure == RowFigure::margin;
  auto result = one ? new_array(rows) : new_array(rows, width);
  double* const out = result.mutable_data();
  without_gil([&] { glm_figures(family, figure, responses, linear.data(), out, rows); });
  return result;
}

void register_glm(py::module_& module) {
  Record<Separation>(module, "Separation")
      .field("columns", &Separation::columns)
      .field("complete", &Separation::complete)
      .field("direction", &Separation::direction)
      .field("threshold", &Separation::threshold);
  Record<GlmOptions>(module, "GlmOptions")
      .field("family", &GlmOptions::family)
      .field("intercept", &GlmOptions::intercept)
      .field("firth", &GlmOptions::firth)
      .field("estimate_theta", &GlmOptions::estimate_theta);
  Record<GlmFit>(module, "GlmResult")
      .field("solution", &GlmFit::solution)
      .field("family", &GlmFit::family)
      .field("deviance", &GlmFit::deviance)
      .field("null_deviance", &GlmFit::null_deviance)
      .field("loglik", &GlmFit::log_likelihood)
      .field("pearson", &GlmFit::pearson)
      .field("weight", &GlmFit::weight)
      .field("theta_error", &GlmFit::theta_error)
      .field("iterations", &GlmFit::iterations);
  module.def("glm", [](py::handle source, const GlmOptions& options) {
    return fit_source(source, [&](const auto&... rows) { return glm(rows..., options); });
  });
  module.def("glm_figures", figures_of);
}

void register_absorbed(py::module_& module) {
  Record<AbsorbedGlmFit>(module, "AbsorbedGlmResult")
      .field("fit", &AbsorbedGlmFit::fit)
      .field("effects", &AbsorbedGlmFit::effects)
      .field("absorption", &AbsorbedGlmFit::absorption)
      .field("connections", &AbsorbedGlmFit::connections)
      .field("rows", &AbsorbedGlmFit::rows)
      .field("singletons", &AbsorbedGlmFit::singletons)
      .field("perfect", &AbsorbedGlmFit::perfect)
      .field("separated", &AbsorbedGlmFit::separated)
      .field("separating", &AbsorbedGlmFit::separating);
  module.def("absorbed_glm", [](py::handle rows, py::handle labels, const GlmOptions& options,
                                bool drop_separated) {
    const std::vector<CodedFactor> factors = factors_of(rows, labels);
    try {
      return py::cast(on_glm_rows(
          rows, [&](const GlmRows& own) { return glm(own, factors, options, drop_separated); }));
    } catch (const Separated& fault) {
      return py::cast(Separation(fault));
    }
  });
}

void register_path(py::module_& module) {
  Record<GlmPathOptions>(module, "GlmPathOptions")
      .field("family", &GlmPathOptions::family)
      .field("scaling", &GlmPathOptions::scaling)
      .field("l1_ratio", &GlmPathOptions::l1_ratio)
      .field("penalties", &GlmPathOptions::penalties)
      .field("bounds", &GlmPathOptions::bounds)
      .field("estimate_theta", &GlmPathOptions::estimate_theta);
  Record<GlmPath>(module, "GlmPath")
      .field("penalties", &GlmPath::penalties)
      .field("path", &GlmPath::path)
      .field("deviances", &GlmPath::deviances)
      .field("logliks", &GlmPath::log_likelihoods)
      .field("constant", &GlmPath::constant)
      .field("family", &GlmPath::family)
      .field("null_deviance", &GlmPath::null_deviance)
      .field("weight", &GlmPath::weight)
      .field("n", &GlmPath::rows)
      .field("passes", &GlmPath::passes);
  module.def("glm_path", [](py::handle source, const GlmPathOptions& options) {
    return fit_source(source, [&](const auto&... rows) { return glm_path(rows..., options); });
  });
  module.def("path_deviances", [](py::handle given, const Family& family, const Path& path) {
    return to_python(on_glm_rows(
        given, [&](const GlmRows& rows) { return path_deviances(rows, family, path); }));
  });
}

const Registration absorbed(register_absorbed);
const Registration passes(register_passes), fits(register_glm), paths(register_path);

}  // namespace
}  // namespace leastwise::bindings
