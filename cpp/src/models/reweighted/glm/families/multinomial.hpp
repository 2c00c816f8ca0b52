// One of several classes, each with a linear predictor of its own.
#pragma once

#include "models/reweighted/glm/row_model.hpp"

namespace leastwise::reweighted {

/// With `reference`, the first class's predictor is zero and is not stored. Offsets are ignored.
///
/// A row's information is Σ pₖ pₗ (eₖ − eₗ)(eₖ − eₗ)ᵀ over pairs of classes, so its curvatures are
/// those products, for k < l in the order (0, 1), (0, 2), (1, 2), (0, 3)...
std::unique_ptr<const RowModel> multinomial_model(Index classes, bool reference);

}  // namespace leastwise::reweighted
