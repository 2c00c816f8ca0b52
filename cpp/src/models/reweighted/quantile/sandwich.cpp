#include "models/reweighted/quantile/sandwich.hpp"

#include <numbers>

#include "linalg/ldlt.hpp"
#include "models/matrix_sums.hpp"
#include "models/reweighted/newton.hpp"

namespace leastwise::reweighted {
namespace {

using simd::load;
using simd::store;
using simd::Vec;

double normal_density(double x) { return std::exp(-x * x / 2) / std::sqrt(2 * std::numbers::pi); }

/// For a probability of at most a half. The logarithm is concave, so Newton's method is monotone.
double normal_quantile(double probability) {
  double x = -std::sqrt(-2 * std::log(probability));
  for (int step = 0; step < 8; ++step) {
    const double below = std::erfc(-x / std::numbers::sqrt2) / 2;
    x -= std::log(below / probability) * below / normal_density(x);
  }
  return x;
}

/// Hall and Sheather (1988), for 95% intervals, halved until it fits between 0 and 1.
double bandwidth(double q, Index rows) {
  const double tail = std::min(q, 1 - q), x = normal_quantile(tail), z = normal_quantile(0.025);
  const double density = normal_density(x);
  double width =
      std::cbrt(z * z * 1.5 * density * density / (2 * x * x + 1) / static_cast<double>(rows));
  while (width >= tail) width /= 2;
  return width;
}

/// Σ factor(w, zᵀθ) · z zᵀ.
template <class Factor>
Matrix<double> weighted_gram(const Design& design, const Vector& theta, const Factor& factor) {
  const auto fill = [&](const Batch& batch) {
    batch.for_each_vector([&](Index i) {
      store(batch.score + i, Vec{});
      store(batch.curvature + i, factor(load(batch.weight + i), load(batch.eta + i)));
    });
    return 0.0;
  };
  return design.by_non_zeros().accumulate(theta, {.curvature = true}, fill).curvature.dense();
}

}  // namespace

Sandwich::Sandwich(const Design& design, QuantileSolver& solver, const Matrix<double>& root)
    : design_(design),
      solver_(solver),
      unit_(solver.weight() / static_cast<double>(design.rows())),
      gram_(symmetric(solver.gram())),
      inverse_root_(product(transposed(root), gram_)),
      filling_(gram_) {
  const auto square = [&](Vec w, Vec) { return (w / unit_) * (w / unit_); };
  if (design.weighted()) filling_ = symmetric(weighted_gram(design, Vector(design.rank()), square));
}

void Sandwich::estimate(const QuantileSolution& fit, QuantileFit& result) const {
  const double q = fit.quantile, width = bandwidth(q, design_.rows());
  if (!(q - width < q && q + width > q)) return;
  const Vector low = solver_.solve(q - width, &fit).vertex.theta;
  const Vector gap = moved(solver_.solve(q + width, &fit).vertex.theta, -1, low);
  double squares = 0;
  for (Index j = 0; j < design_.rank(); ++j)
    squares += gap[j] * dot(gram_.column(j), gap.data(), design_.rank());
  const double least = 0x1p-26 * std::sqrt(squares / solver_.weight()) + 1e-13 * (norm(low) + 1);
  Matrix<double> density = weighted_gram(design_, gap, [&](Vec w, Vec rise) {
    return rise > 2 * least ? w / unit_ * (2 * width) / (rise - least) : Vec{};
  });
  const Index rank = design_.rank();
  Vector doubt(rank);
  for (Index j = 0; j < rank; ++j) doubt[j] = 3e-7 * std::sqrt(density(j, j));
  const Ldlt<double> factor = factorize(std::move(density), rank, doubt, rank);
  if (factor.kept.empty()) return;

  Matrix<double> filling = filling_;
  if (!factor.aliased.empty()) {
    // The rows that alone decide a flat direction add nothing to the variance of the others.
    Matrix<double> flat(rank, std::ssize(factor.aliased));
    for (Index k = 0; k < flat.columns(); ++k)
      std::copy_n(factor.elimination.column(factor.aliased[k]), rank, flat.column(k));
    const Matrix<double> image = product(filling_, flat),
                         part = product(image, Inverse(product(transposed(flat), image)).root);
    add_to(filling, product(part, transposed(part), -1));
    result.unknown = product(inverse_root_, flat);
  }
  const Matrix<double> bread = inverse_root(factor),
                       side = product(product(inverse_root_, bread), transposed(bread));
  result.meat = product(product(side, filling), transposed(side), q * (1 - q));
}

}  // namespace leastwise::reweighted
