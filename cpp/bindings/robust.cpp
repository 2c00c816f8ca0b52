// M-estimates and quantiles.
#include "leastwise/robust.hpp"

#include "convert.hpp"
#include "leastwise/quantile.hpp"
#include "records.hpp"

namespace leastwise::bindings {
namespace {

using namespace std::literals;

constexpr std::array losses = {"huber"sv, "tukey"sv};

void register_robust(py::module_& module) {
  Record<RobustFit>(module, "RobustResult")
      .field("solution", &RobustFit::solution)
      .field("deviation", &RobustFit::deviation)
      .field("scale", &RobustFit::scale)
      .field("resolution", &RobustFit::resolution)
      .field("iterations", &RobustFit::iterations);
  module.def("robust", [](py::handle rows, std::string_view loss, double tuning, bool intercept) {
    const RobustOptions options{choice_of<Loss>(loss, losses), tuning, intercept};
    return on_rows(rows, [&](const Dataset& data) { return robust(data, options); });
  });
  module.def("robust_weights", [](std::string_view loss, double tuning, const Doubles& residuals) {
    auto result = new_array(residuals.size());
    robust_weights(choice_of<Loss>(loss, losses), tuning, residuals.data(), result.mutable_data(),
                   residuals.size());
    return result;
  });
}

void register_quantile(py::module_& module) {
  Record<QuantileFit>(module, "QuantileResult")
      .field("solution", &QuantileFit::solution)
      .field("meat", &QuantileFit::meat)
      .field("unknown", &QuantileFit::unknown)
      .field("check_loss", &QuantileFit::check_loss);
  module.def("quantile", [](py::handle rows, py::handle quantiles, bool intercept, bool errors) {
    const QuantileOptions options{vector_of(quantiles), intercept, errors};
    return list_of(on_rows(rows, [&](const Dataset& data) { return quantile(data, options); }));
  });
}

const Registration m_estimates(register_robust), quantiles(register_quantile);

}  // namespace
}  // namespace leastwise::bindings
