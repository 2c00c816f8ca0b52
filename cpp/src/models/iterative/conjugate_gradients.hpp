// Hestenes and Stiefel (1952), with a diagonal preconditioner.
#pragma once

#include <cmath>
#include <vector>

#include "linalg/dense.hpp"
#include "runtime/parallel.hpp"

namespace leastwise::iterative {

/// Solves H x = b from x = 0, for a semidefinite H that `times(v)` multiplies by. `inverse` stands
/// in for the diagonal of H⁻¹, and leaves out the coordinates where it is zero. Stops when
/// `is_done(b − H x)`, when `steps_left` runs out, or at a direction with no curvature.
template <class Times, class IsDone>
std::vector<double> conjugate_gradients(const Times& times, std::vector<double> residual,
                                        const std::vector<double>& inverse, const IsDone& is_done,
                                        Index& steps_left) {
  const Index size = std::ssize(residual);
  std::vector<double> x(size), direction(size), scaled(size);
  double last_squares = 0, largest_length = 0;
  for (; steps_left > 0 && !is_done(residual); --steps_left) {
    check_interrupt();
    for (Index j = 0; j < size; ++j) scaled[j] = inverse[j] * residual[j];
    const double squares = dot(scaled.data(), residual.data(), size),
                 kept = last_squares > 0 ? squares / last_squares : 0;
    for (Index j = 0; j < size; ++j) direction[j] = scaled[j] + kept * direction[j];
    const std::vector<double> image = times(direction);
    const double length = squares / dot(direction.data(), image.data(), size);
    if (last_squares == 0) largest_length = 1e14 * length;
    if (!(length > 0 && length <= largest_length && length < HUGE_VAL)) break;
    for (Index j = 0; j < size; ++j) {
      x[j] += length * direction[j];
      residual[j] -= length * image[j];
    }
    last_squares = squares;
  }
  return x;
}

}  // namespace leastwise::iterative
