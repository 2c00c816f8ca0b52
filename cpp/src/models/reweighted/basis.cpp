#include "models/reweighted/basis.hpp"

#include "kernels/double_double.hpp"

namespace leastwise {

Basis basis_of(const LeastSquaresFit& fit) {
  Basis basis;
  basis.predictors = std::ssize(fit.center);
  basis.intercept = fit.coefficients.rows() > basis.predictors;
  const Index bias = basis.intercept;
  for (Index j = 0; j < basis.predictors; ++j) {
    if (std::binary_search(fit.aliased.begin(), fit.aliased.end(), j)) continue;
    const double spread = 1 / (fit.root(bias + j, bias + basis.width()) * fit.root_weight);
    basis.scale.push_back(unit_scale(spread));
    basis.center.push_back(fit.center[j]);
    basis.kept.push_back(j);
  }

  // Whitening a panel costs as much as its Gram, so it is kept for columns that need it.
  constexpr double most_inflation = 2000;
  Matrix<double> whitening(basis.width(), basis.width());
  double inflation = 0;
  for (Index i = 0; i < basis.width(); ++i) {
    double squares = 0;
    for (Index k = i; k < basis.width(); ++k) {
      whitening(i, k) = fit.root(bias + basis.kept[i], bias + k) * fit.root_weight / basis.scale[i];
      squares += whitening(i, k) * whitening(i, k);
    }
    inflation = std::max(inflation, squares);
  }
  // The scaled columns are orthonormal ones times the inverse of the whitening.
  for (Index j = 0; j < basis.width(); ++j) {
    reweighted::Vector column(j + 1);
    column[j] = 1;
    for (Index k = j; k >= 0; --k) {
      const double share = column[k] /= whitening(k, k);
      for (Index i = 0; i < k; ++i) column[i] -= share * whitening(i, k);
    }
    basis.deviation.push_back(reweighted::norm(column));
  }
  if (inflation > most_inflation) basis.whitening = std::move(whitening);
  return basis;
}

namespace reweighted {
namespace {

/// Writes the coefficients of zᵀθ / `unit`, where the bias is the value at x = 0.
void write_terms(const Basis& basis, const double* theta, double unit, double shift,
                 double* terms) {
  const Index bias = basis.intercept;
  DoubleDouble at_origin = bias ? DoubleDouble(theta[0] / unit) + shift : 0;
  for (Index i = 0; i < basis.width(); ++i) {
    double slope = theta[bias + i];
    if (basis.whitening.size()) {
      slope = 0;
      for (Index k = i; k < basis.width(); ++k) slope += basis.whitening(i, k) * theta[bias + k];
    }
    slope *= basis.scale[i] / unit;
    terms[bias + basis.kept[i]] = slope;
    at_origin -= DoubleDouble(slope) * basis.center[i];
  }
  if (bias) terms[0] = at_origin.high;
}

}  // namespace

LeastSquaresFit pilot_fit(const Dataset& data, bool intercept) {
  if (data.responses != 1) throw std::invalid_argument("This model takes exactly one response.");
  return least_squares(data, {intercept, Solver::automatic, Aliasing::drop});
}

LeastSquaresFit pilot_fit(ExtendedMoments moments, bool intercept) {
  return least_squares(std::move(moments), {intercept, Solver::automatic, Aliasing::drop});
}

Solution solution_of(const Basis& basis, const Vector& theta, const Matrix<double>& root,
                     ResponseUnits units) {
  const Index terms = basis.intercept + basis.predictors;
  Solution solution;
  solution.coefficients = {terms, 1};
  solution.rank = basis.rank();
  write_terms(basis, theta.data(), units.scale, units.shift, solution.coefficients.data());
  solution.level = {basis.intercept ? theta[0] / units.scale + units.shift : 0};
  solution.center.resize(basis.predictors);
  for (Index j = 0, i = 0; j < basis.predictors; ++j) {
    if (i < basis.width() && basis.kept[i] == j)
      solution.center[j] = basis.center[i++];
    else
      solution.aliased.push_back(j);
  }
  solution.root = {terms, root.columns()};
  for (Index k = 0; k < root.columns(); ++k) {
    write_terms(basis, root.column(k), units.scale, 0, solution.root.column(k));
    solution.center_root.push_back(basis.intercept ? root(0, k) / units.scale : 0);
  }
  solution.unit_errors.assign(terms, not_a_number);
  for (Index i = 0; i < basis.rank(); ++i) {
    const Index term = i < basis.intercept ? 0 : basis.intercept + basis.kept[i - basis.intercept];
    double& error = solution.unit_errors[term] = 0;
    for (Index k = 0; k < root.columns(); ++k) error = std::hypot(error, solution.root(term, k));
  }
  return solution;
}

Vector coordinates_of(const Basis& basis, const LinearFunction& h, ResponseUnits units) {
  const Index bias = basis.intercept;
  Vector theta(basis.rank());
  double level = h.level[0] - units.shift;
  for (Index i = basis.width() - 1; i >= 0; --i) {
    const Index j = basis.kept[i];
    level += (basis.center[i] - h.center[j]) * h.slopes[j];
    double& coordinate = theta[bias + i];
    coordinate = h.slopes[j] * (units.scale / basis.scale[i]);
    if (!basis.whitening.size()) continue;
    for (Index k = i + 1; k < basis.width(); ++k)
      coordinate -= basis.whitening(i, k) * theta[bias + k];
    coordinate /= basis.whitening(i, i);
  }
  if (bias) theta[0] = level * units.scale;
  return theta;
}

Basis narrowed(const Basis& basis, const std::vector<Index>& positions) {
  Basis part{basis.intercept, basis.predictors, {}, {}, {}, {}};
  for (const Index i : positions) {
    part.kept.push_back(basis.kept[i]);
    part.center.push_back(basis.center[i]);
    part.scale.push_back(basis.scale[i]);
  }
  return part;
}

Basis refined(const Basis& basis, const LeastSquaresFit& fit) {
  Basis result = basis_of(fit);
  result.predictors = basis.predictors;
  for (Index& j : result.kept) j = basis.kept[j];
  return result;
}

}  // namespace reweighted
}  // namespace leastwise
