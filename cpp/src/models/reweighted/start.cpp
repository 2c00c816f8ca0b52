#include "models/reweighted/start.hpp"

#include "kernels/double_double.hpp"
#include "kernels/reader.hpp"
#include "models/reweighted/order_statistics.hpp"
#include "models/reweighted/sampling.hpp"

namespace leastwise::reweighted {
namespace {

/// Units in which a typical response is near 1, whatever its outliers.
ResponseUnits typical_units(const Dataset& data, const LeastSquaresFit& pilot, bool centred) {
  const std::vector<Index> rows = stored_sample(data.table, 127);
  const Index count = std::ssize(rows);
  Vector y(padded(count));
  read_column({count, {}, rows.data()}, data.table.columns.back(), 0, count, y.data());
  y.resize(count);
  const double shift = centred ? select(y, count / 2) : 0;
  for (double& value : y) value = std::abs(value - shift);
  std::erase(y, 0.0);
  const double spread = y.empty() ? pilot.total_rms[0] : select(y, (std::ssize(y) - 1) / 2);
  return {shift, spread > 0 ? unit_scale(spread) : 1};
}

}  // namespace

Start::Start(const Dataset& data, bool intercept)
    : pilot(pilot_fit(data, intercept, false)),
      basis(basis_of(pilot)),
      units(typical_units(data, pilot, intercept)),
      theta(coordinates_of(basis, pilot.function(), units)) {
  // An outlier can carry least squares so far that nothing of the other rows survives rounding.
  if (!(norm(theta) < 1e20)) theta = Vector(basis.rank());
}

}  // namespace leastwise::reweighted
