#include "leastwise/limits.hpp"

#include <limits>

#include "linalg/ldlt.hpp"

namespace leastwise {

double level_rounding(const Solution& solution, Index response) {
  if (response >= std::ssize(solution.residual_rms) || !(solution.residual_rms[response] > 0))
    return 0;
  const double size = std::abs(solution.level[response]) +
                      (solution.total_rms.empty() ? 0 : solution.total_rms[response]);
  const double error =
      8 * std::numeric_limits<double>::epsilon() * size / solution.residual_rms[response];
  return static_cast<double>(solution.rows) * error * error;
}

bool exceeds(Matrix<double> matrix, double least) {
  const Index size = matrix.rows();
  if (matrix.columns() != size) throw std::invalid_argument("The matrix is not square.");
  for (Index j = 0; j < size; ++j) matrix(j, j) -= least;
  return factorize(std::move(matrix), size, std::vector<double>(size), size).aliased.empty();
}

}  // namespace leastwise
