// Proving that a likelihood has no maximum, from passes over the rows.
#pragma once

#include "models/reweighted/glm/likelihood.hpp"

namespace leastwise::reweighted {

/// A `Separation`, in the coordinates of a basis.
struct Recession {
  Vector theta;
  bool complete;
  double threshold;
};

/// Looks for such a direction near the one in `query.theta`. Rows whose margin there is at most
/// `query.level` are taken to overlap, and the search gives up if one is below −`most_violation`.
std::optional<Recession> find_recession(const Likelihood& likelihood, GlmQuery query,
                                        double most_violation);

}  // namespace leastwise::reweighted
