#include "leastwise/quantile.hpp"

#include "models/reweighted/digits.hpp"
#include "models/reweighted/newton.hpp"
#include "models/reweighted/quantile/sandwich.hpp"
#include "models/reweighted/start.hpp"

namespace leastwise {

using namespace reweighted;

std::vector<QuantileFit> quantile(const Dataset& data, const QuantileOptions& options) {
  for (const double q : options.quantiles)
    if (!(q > 0 && q < 1))
      throw std::invalid_argument("A quantile must lie strictly between 0 and 1.");
  const auto [pilot, basis, units, start] = Start(data, options.intercept);
  const Design design(data, basis, units);
  QuantileSolver solver(design, start);
  const Matrix<double> root = Inverse(solver.gram()).root;
  std::optional<Sandwich> sandwich;
  if (options.errors) sandwich.emplace(design, solver, root);
  Matrix<double> no_meat(root.columns(), root.columns());
  std::fill_n(no_meat.data(), no_meat.size(), NAN);

  std::vector<QuantileFit> fits;
  for (const double q : options.quantiles) {
    const QuantileSolution solution = solver.solve(q);
    fits.push_back({solution_of(basis, solution.vertex.theta, root, units), no_meat,
                    Matrix<double>(root.columns(), 0),
                    solution.check_loss / solver.weight() / units.scale});
    if (sandwich) sandwich->estimate(solution, fits.back());
    Solution& found = fits.back().solution;
    found.rows = data.rows();
    found.null_space = pilot.null_space;
    found.residual_rms = {std::sqrt(solution.squares / solver.weight()) / units.scale};
    // The vertex's edges carry the rounding of its own rows to θ.
    const Vertex& vertex = solution.vertex;
    const double error =
        predictor_rounding(basis, vertex.theta) * norm(vertex.normals) * norm(vertex.edges);
    found.digits = correct_digits(basis, vertex.theta, error, units);
  }
  return fits;
}

}  // namespace leastwise
