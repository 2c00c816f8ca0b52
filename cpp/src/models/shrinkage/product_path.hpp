// Ridge and the elastic net on more sparse columns than a Gram should hold.
#pragma once

#include "leastwise/elastic_net.hpp"
#include "linalg/products.hpp"
#include "models/shrinkage/active_set.hpp"

namespace leastwise {

/// The rows of a `Standardized` problem. Its unpenalised columns are not projected out.
struct ProductRows {
  Products z;
  std::vector<double> weights;  ///< They sum to 1.
  std::vector<double> scores;   ///< The weights times y.
};

Standardized standardize_products(const Dataset& data, const Scaling& scaling);

/// Zᵀy, once the unpenalised columns have been fitted.
std::vector<double> product_gradient(const Standardized& problem, const PenaltyWeights& weights);

/// Penalties for a ridge, a factor of two apart, given that gradient.
std::vector<double> ridge_grid(const Standardized& problem, const PenaltyWeights& weights,
                               const std::vector<double>& gradient);

/// Solves each penalty in turn. `top` is the least at which the lasso leaves no slope. A `rough`
/// path has enough digits to compare held-out errors.
Path solve_product_path(const Standardized& problem, const PenaltyWeights& weights,
                        std::span<const double> penalties, double top, bool rough,
                        std::vector<double>* digits);

}  // namespace leastwise
