#include "models/reweighted/glm/likelihood.hpp"

#include <numeric>

#include "models/reweighted/basis.hpp"

namespace leastwise::reweighted {

Likelihood::Likelihood(GlmPass pass, const Family& family, bool intercept, double mean,
                       double deviation)
    : pass(std::move(pass)),
      family(family),
      model(RowModel::of(family)),
      traits(model->traits()),
      intercept(intercept) {
  const double signed_value = -1;
  typical = model->first_refused(&signed_value, 1) == 0 ? mean : std::hypot(mean, deviation);
  if (!(typical > 0)) typical = 1;
  unit = model->unit(typical);
  if (traits.has_units && deviation > 0) unit *= std::min(1.0, deviation / typical);
  if (intercept) reference = model->predictor(mean);
  if (!std::isfinite(reference) || (!traits.has_units && std::abs(reference) > 700)) reference = 0;
}

Likelihood Likelihood::with_family(const Family& replacement) const {
  Likelihood other = *this;
  other.family = replacement;
  other.model = RowModel::of(other.family);
  other.traits = other.model->traits();
  return other;
}

Likelihood Likelihood::roughly(Index iterations) const {
  Likelihood rough = *this;
  rough.firth = false;
  rough.tolerance = traits.canonical ? 0.9 : 0.05;
  rough.most_iterations = iterations;
  return rough;
}

GlmQuery Likelihood::query(GlmQuery::Kind kind, const Basis& basis, Vector theta) const {
  GlmQuery query{kind, family, basis, std::move(theta)};
  query.level = typical;
  query.reference = reference;
  return query;
}

double Likelihood::flat_deviance(const GlmTotals& totals) const {
  if (!intercept || family.name == "multinomial") return 2 * totals.reference_loss;
  // A deviance splits about the mean, as a sum of squares does.
  double mean = totals.response / totals.weight, off_mean;
  glm_figures(family, RowFigure::deviance, &mean, &reference, &off_mean, 1);
  return std::max(0.0, 2 * totals.reference_loss - totals.weight * off_mean);
}

double Likelihood::typical_curvature() const {
  if (family.name == "binomial" || family.name == "multinomial") return 0.25;
  const double eta = model->predictor(typical);
  double curvature;
  glm_figures(family, RowFigure::working_weight, &typical, &eta, &curvature, 1);
  return curvature;
}

Vector Likelihood::flat_theta(const Basis& basis) const {
  Vector theta(traits.predictors * basis.rank());
  if (intercept) theta[0] = reference;
  return theta;
}

ExtendedMoments with_last_response(ExtendedMoments moments) {
  if (moments.responses == 1) return moments;
  std::vector<Index> places(moments.predictors() + 1, moments.width() - 1);
  std::iota(places.begin(), places.end() - 1, 0);
  return take_columns(moments, places, 1);
}

Gram joint_curvature(std::span<Gram> grams, Index predictors) {
  if (predictors == 1) return std::move(grams[0]);
  const Index size = grams[0].size();
  const Index held = std::ssize(grams) > predictors * (predictors - 1) / 2;
  Matrix<double> joint(predictors * size, predictors * size);
  const Gram* next = grams.data();
  for (Index l = 1 - held; l < predictors; ++l)
    for (Index k = -held; k < l; ++k) {
      const Matrix<double> gram = next++->dense();
      for (Index j = 0; j < size; ++j)
        for (Index i = j; i < size; ++i) {
          const double value = gram(i, j);
          joint(l * size + i, l * size + j) += value;
          if (k < 0) continue;
          joint(k * size + i, k * size + j) += value;
          joint(l * size + i, k * size + j) = joint(l * size + j, k * size + i) = -value;
        }
    }
  return {std::move(joint)};
}

Solution joint_solution(const Basis& basis, Index predictors, const Vector& theta,
                        const Matrix<double>& root) {
  const Index rank = basis.rank(), terms = basis.intercept + basis.predictors;
  Solution joint = solution_of(basis, Vector(rank));
  joint.coefficients = {terms, predictors};
  joint.root = {terms * predictors, root.columns()};
  joint.rank = rank * predictors;
  joint.level.clear();
  joint.unit_errors.clear();
  for (Index k = 0; k < predictors; ++k) {
    Matrix<double> rows(rank, root.columns());
    for (Index j = 0; j < root.columns(); ++j)
      std::copy_n(root.column(j) + k * rank, rank, rows.column(j));
    const auto first = theta.begin() + k * rank;
    const Solution part = solution_of(basis, Vector(first, first + rank), rows);
    std::copy_n(part.coefficients.data(), terms, joint.coefficients.column(k));
    for (Index j = 0; j < root.columns(); ++j)
      std::copy_n(part.root.column(j), terms, joint.root.column(j) + k * terms);
    joint.level.push_back(part.level[0]);
    std::ranges::copy(part.unit_errors, std::back_inserter(joint.unit_errors));
    std::ranges::copy(part.center_root, std::back_inserter(joint.center_root));
  }
  return joint;
}

}  // namespace leastwise::reweighted
