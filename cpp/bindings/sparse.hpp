#pragma once

#include "arrays.hpp"
#include "leastwise/sparse.hpp"

namespace leastwise::bindings {

/// A sparse matrix, and the arrays that it reads.
struct HeldSparse {
  py::array starts, indices, values;
  SparseMatrix matrix;
};

}  // namespace leastwise::bindings
