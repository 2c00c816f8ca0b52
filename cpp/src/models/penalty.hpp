// What every penalised solver adds to its loss.
#pragma once

#include <vector>

namespace leastwise {

/// Σ lasso[j] · |θⱼ| + ½ ridge[j] · θⱼ², within bounds. Each has an entry for every coordinate, or
/// none.
struct Penalty {
  std::vector<double> lasso = {};
  std::vector<double> ridge = {};
  std::vector<double> lower = {};
  std::vector<double> upper = {};
};

}  // namespace leastwise
