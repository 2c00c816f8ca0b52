// From a fit with an eliminated factor to the one that dense columns would have given.
#pragma once

#include "leastwise/solution.hpp"

namespace leastwise {

/// The same solution with no `level_root`, and with the whole triangular root in its place.
Solution expanded(const Solution& solution);

}  // namespace leastwise
