// The reweighted pass: the linear predictor, the weights and the Gram share one read of the rows.
#pragma once

#include <functional>

#include "kernels/sweep.hpp"
#include "models/reweighted/basis.hpp"

namespace leastwise::reweighted {

/// One panel of rows. Every array is padded, with rows of zeros that have no weight. Where there
/// are several linear predictors, scores or curvatures, their columns are `z.stride` apart.
struct Batch {
  Index first;  ///< The position of the first row in the design.
  PanelView z;  ///< Every coordinate; but only the bias and the dense ones `by_non_zeros`.
  const double* y;
  const double* weight;
  const double* offset;
  const double* eta;  ///< zᵀθ, without the offset.
  // A loss fills these in, for each row and with its weight included.
  double* score;
  double* drift;
  double* curvature;

  /// Runs `visit(i)` for the first row of each vector.
  template <class Visit>
  LEASTWISE_INLINE void for_each_vector(const Visit& visit) const {
    for (Index i = 0, end = padded(z.rows); i < end; i += simd::lanes) visit(i);
  }
};

/// Which of the optional `Sums` a pass finds.
struct Wanted {
  bool curvature = false;
  bool drift = false;
  bool reach = false;
};

/// The shape of a pass that evaluates several linear functions in one read of the rows.
struct Several {
  Index functions = 1;  ///< Their coefficients follow one another, and each has a score.
  Index curvatures = 0;
  Index totals = 1;  ///< Other sums over the rows, such as losses.
  bool drift = false;
  bool reach = false;
};

/// Rows in the coordinates of a basis, read where they lie. It refers to the basis.
class Design {
 public:
  Design(const Dataset& data, const Basis& basis, ResponseUnits units = {},
         const std::optional<Column>& offset = {});

  Index rows() const { return table_.rows; }
  Index rank() const { return basis_->rank(); }
  bool has_bias() const { return basis_->intercept; }
  bool weighted() const { return weights_.has_value(); }
  Index stored_row(Index i) const { return table_.selection ? table_.selection[i] : i; }
  /// The kept predictors, then the response.
  const Table& table() const { return table_; }

  /// Some of these rows. The result refers to `stored`, which receives their stored positions.
  Design subset(std::span<const Index> positions, std::vector<Index>& stored) const;

  /// The same rows at the cost of their non-zeros, for a loss that does not read `z`.
  Design by_non_zeros() const;

  /// The same rows under the square roots of their weights.
  Design with_root_weights() const;

  /// Adds up what `loss` finds. It fills in a batch, returns its loss, and runs on many threads.
  Sums accumulate(const Vector& theta, Wanted wanted,
                  const std::function<double(const Batch&)>& loss) const;

  /// Likewise for several functions. Here `loss` adds to the totals.
  SeveralSums accumulate_several(
      const Vector& thetas, Several shape,
      const std::function<void(const Batch&, double* totals)>& loss) const;

  /// Runs `visit` on each batch, on many threads.
  void for_each(const Vector& theta, const std::function<void(const Batch&)>& visit) const;

  /// Likewise, with a `Result` for each chunk. They are added up in the order of the rows.
  template <class Result, class Visit>
  Result reduce(const Vector& theta, const Visit& visit, Index functions = 1) const {
    Result total;
    run(theta, functions, [&](const Sweep& sweep, const ChunkReader& read) {
      sweep.reduce(
          [&](const Chunk& chunk) {
            Result result;
            read(chunk, [&](const Batch& batch) { visit(batch, result); });
            return result;
          },
          [&](Result&& result) { total.add(result); });
    });
    return total;
  }

 private:
  class Pass;
  class Accumulator;
  using ChunkReader = std::function<void(const Chunk&, const std::function<void(const Batch&)>&)>;

  void run(const Vector& thetas, Index functions,
           const std::function<void(const Sweep&, const ChunkReader&)>& work) const;

  const Basis* basis_;
  Table table_;
  bool by_non_zeros_ = false;
  std::optional<Column> weights_;
  std::optional<Column> offset_;
  bool root_weights_ = false;
  Vector shift_;
  Vector scale_;
};

}  // namespace leastwise::reweighted
