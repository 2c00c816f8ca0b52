#include "models/reweighted/design.hpp"

#include "kernels/gram.hpp"
#include "kernels/row_products.hpp"
#include "kernels/sparse_gram.hpp"

namespace leastwise {

void Sums::add(const Sums& other) {
  if (other.score.empty() && other.loss == 0) return;
  if (score.empty() && loss == 0) return void(*this = other);
  loss += other.loss;
  reweighted::add_multiple(score, 1, other.score.data());
  reweighted::add_multiple(drift, 1, other.drift.data());
  curvature.add(other.curvature);
  for (std::size_t j = 0; j < reach.size(); ++j) reach[j] = std::max(reach[j], other.reach[j]);
}

void SeveralSums::add(const SeveralSums& other) {
  if (other.totals.empty()) return;
  if (totals.empty()) return void(*this = other);
  reweighted::add_multiple(totals, 1, other.totals.data());
  reweighted::add_multiple(scores, 1, other.scores.data());
  reweighted::add_multiple(drift, 1, other.drift.data());
  for (std::size_t k = 0; k < curvatures.size(); ++k) curvatures[k].add(other.curvatures[k]);
  for (std::size_t j = 0; j < reach.size(); ++j) reach[j] = std::max(reach[j], other.reach[j]);
}

namespace reweighted {
namespace {

using simd::Vec;

void take_roots(double* values, Index rows) {
  for (Index i = 0; i < padded(rows); i += simd::lanes)
    simd::store(values + i, simd::sqrt(simd::load(values + i)));
}

void extend_reach(const Batch& batch, Vector& reach) {
  for (Index j = 0; j < batch.z.width; ++j) {
    const double* column = batch.z.column(j);
    Vec largest = simd::broadcast(reach[j]);
    batch.for_each_vector(
        [&](Index i) { largest = simd::max(largest, simd::abs(simd::load(column + i))); });
    reach[j] = simd::largest(largest);
  }
}

Index count_curved(const double* curvature, Index rows) {
  return rows - std::count(curvature, curvature + rows, 0.0);
}

/// Adds Σ factor · z zᵀ. It overwrites the factors and `scaled`, which may be z itself.
void add_curvature(const PanelView& z, double* factors, PanelView scaled, Matrix<double>& gram,
                   Lookahead& ahead) {
  const Index curved = count_curved(factors, z.rows);
  if (curved == 0) return;
  PanelView from = z;
  if (4 * curved < z.rows) {
    int rows[Sweep::longest_panel];
    for (int i = 0, count = 0; i < z.rows; ++i) {
      rows[count] = i;
      count += factors[i] != 0;
    }
    const auto compact = [&](const double* column, double* to) {
      for (Index i = 0; i < curved; ++i) to[i] = column[rows[i]];
      std::fill(to + curved, to + padded(curved), 0.0);
    };
    compact(factors, factors);
    for (Index j = 0; j < z.width; ++j) compact(z.column(j), scaled.column(j));
    scaled.rows = curved;
    from = scaled;
  }
  take_roots(factors, from.rows);
  for (Index j = 0; j < z.width; ++j) {
    const double* column = from.column(j);
    double* to = scaled.column(j);
    for (Index i = 0, end = padded(from.rows); i < end; i += simd::lanes)
      simd::store(to + i, simd::load(column + i) * simd::load(factors + i));
  }
  add_gram(scaled, gram, &ahead);
}

/// Whitening mixes columns, so those that it takes are dense.
Layout layout_of(const Table& table, const Basis& basis) {
  Layout layout(table, basis.width());
  const Levels levels = largest_factor(table, layout, basis.width());
  if (std::ranges::none_of(basis.whitened, [&](Index j) { return levels.has(j); }))
    layout.levels = levels;
  if (layout.any_sparse())
    for (const Index j : basis.whitened) layout.sparse[j] = false;
  return layout;
}

}  // namespace

Design::Design(const Dataset& data, const Basis& basis, ResponseUnits units,
               const std::optional<Column>& offset)
    : basis_(&basis),
      table_{data.rows(), {}, data.table.selection},
      weights_(data.weights),
      offset_(offset),
      scale_(basis.scale) {
  for (Index i = 0; i < basis.width(); ++i) {
    table_.columns.push_back(data.table.columns[basis.kept[i]]);
    shift_.push_back(basis.center[i] * basis.scale[i]);
  }
  table_.columns.push_back(data.table.columns.back());
  shift_.push_back(units.shift * units.scale);
  scale_.push_back(units.scale);
}

Design Design::by_non_zeros() const {
  Design design = *this;
  design.by_non_zeros_ = true;
  return design;
}

Design Design::subset(std::span<const Index> positions, std::vector<Index>& stored) const {
  stored.resize(positions.size());
  for (std::size_t i = 0; i < positions.size(); ++i) stored[i] = stored_row(positions[i]);
  Design part = *this;
  part.table_.rows = std::ssize(stored);
  part.table_.selection = stored.data();
  return part;
}

Design Design::with_root_weights() const {
  Design rooted = *this;
  rooted.root_weights_ = weighted();
  return rooted;
}

/// One read of the rows, at some coefficients.
class Design::Pass {
 public:
  Pass(const Design& rows, const Vector& thetas, Several shape);

  Sweep sweep() const;
  void read(const Chunk& chunk,
            const std::function<void(const Batch&, const Entries&, Lookahead&)>& visit) const;

  const leastwise::Design blocks;
  /// The coordinate of each column of a batch's `z`, and of each slot of `blocks`.
  std::vector<Index> dense, sparse;
  Matrix<double> whitening;  ///< Of the dense columns, or empty.
  Vector center;             ///< What each coordinate's entries lack; empty if none does.

 private:
  const Design& rows_;
  Several shape_;
  Matrix<double> dense_thetas_;
  Matrix<double> sparse_thetas_;
};

Design::Pass::Pass(const Design& rows, const Vector& thetas, Several shape)
    : blocks(rows.table_, rows.by_non_zeros_ ? layout_of(rows.table_, *rows.basis_) : Layout(),
             rows.shift_, rows.scale_),
      rows_(rows),
      shape_(shape) {
  const Index bias = rows.has_bias(), rank = rows.rank();
  if (bias) dense.push_back(0);
  for (const Index j : blocks.dense()) dense.push_back(bias + j);
  dense.pop_back();  // The response.
  for (const Index j : blocks.sparse()) sparse.push_back(bias + j);
  if (bias && !sparse.empty()) center.resize(rank);
  for (Index k = 0; k < std::ssize(sparse) && bias; ++k)
    center[sparse[k]] = rows.shift_[blocks.sparse()[k]];

  if (const Basis& basis = *rows.basis_; !basis.whitened.empty()) {
    const Index width = std::ssize(dense) - bias;
    std::vector<Index> places;
    for (const Index j : basis.whitened)
      places.push_back(std::ranges::lower_bound(blocks.dense(), j) - blocks.dense().begin());
    whitening = {width, width};
    for (Index k = 0; k < width; ++k) whitening(k, k) = 1;
    for (Index k = 0; k < std::ssize(places); ++k)
      for (Index i = 0; i <= k; ++i) whitening(places[i], places[k]) = basis.whitening(i, k);
  }

  dense_thetas_ = {std::ssize(dense), shape.functions};
  sparse_thetas_ = {blocks.slots(), shape.functions};
  for (Index f = 0; f < shape.functions; ++f) {
    const double* const theta = thetas.data() + f * rank;
    for (Index k = 0; k < std::ssize(dense); ++k) dense_thetas_(k, f) = theta[dense[k]];
    for (Index k = 0; k < std::ssize(sparse); ++k) sparse_thetas_(k, f) = theta[sparse[k]];
    if (!center.empty()) dense_thetas_(0, f) -= dot(center.data(), theta, rank);
  }
}

Sweep Design::Pass::sweep() const {
  constexpr double loss_cost = 100;
  const Index columns = std::ssize(dense);
  const auto width = static_cast<double>(columns), grams = static_cast<double>(shape_.curvatures);
  const double cost = static_cast<double>(shape_.functions) * (loss_cost + 2 * width) +
                      (grams + (whitening.size() > 0)) * width * width / 2 +
                      grams * SparseGram<double>::cost(blocks, columns);
  return blocks.sweep(cost,
                      shape_.functions * blocks.slots() +
                          shape_.curvatures * SparseGram<double>::size(blocks, columns),
                      shape_.curvatures ? 8 * columns : 0);
}

void Design::Pass::read(
    const Chunk& chunk,
    const std::function<void(const Batch&, const Entries&, Lookahead&)>& visit) const {
  enum : Index { response, weight, offset, drift, eta };
  const Index score = eta + shape_.functions, curvature = score + shape_.functions;
  const Index extras = curvature + std::max<Index>(shape_.curvatures, 1);
  const Index bias = rows_.has_bias(), size = std::ssize(dense), width = size - bias;
  const Table& table = rows_.table_;
  const Panel panel(chunk.panel_rows, size + extras + (whitening.size() ? width + 1 : 0));
  Entries entries;
  Lookahead ahead;
  Index filled = 0;
  chunk.for_each_panel([&](Index first, Index rows) {
    const PanelView view = panel.view(rows), z = view.columns(0, size);
    const auto extra = [&](Index which) { return view.column(size + which); };
    chunk.look_ahead(blocks.reader(), first, ahead);
    if (whitening.size()) {
      const PanelView raw = view.columns(size + extras, width + 1);
      blocks.read(first, raw, entries);
      multiply(raw.columns(0, width), whitening.data(), width, view.columns(bias, width),
               Shape::upper_triangular, &ahead);
      fill_column(view, size + response, raw.column(width));
    } else {
      blocks.read(first, view.columns(bias, width + 1), entries);
    }
    if (bias) fill_column(view, 0);
    if (std::exchange(filled, rows) != rows) {
      fill_column(view, size + weight);
      std::fill_n(extra(offset), padded(rows), 0.0);
    }
    if (rows_.weights_) read_column(table, *rows_.weights_, first, rows, extra(weight));
    if (rows_.root_weights_) take_roots(extra(weight), rows);
    if (rows_.offset_) read_column(table, *rows_.offset_, first, rows, extra(offset));
    multiply(z, dense_thetas_.data(), size, view.columns(size + eta, shape_.functions));
    for (Index f = 0; f < shape_.functions; ++f)
      entries.add_times(sparse_thetas_.column(f), extra(eta + f));
    visit({first, z, extra(response), extra(weight), extra(offset), extra(eta), extra(score),
           extra(drift), extra(curvature)},
          entries, ahead);
  });
}

/// The sums of some rows, in the order of the blocks.
class Design::Accumulator {
 public:
  Accumulator(const Pass& pass, Several shape)
      : pass_(&pass),
        shape_(shape),
        width_(std::ssize(pass.dense)),
        dense_{Vector(shape.totals),
               Vector(width_ * shape.functions),
               {},
               Vector(shape.drift ? width_ : 0),
               Vector(shape.reach ? width_ : 0)},
        scores_(pass.blocks.slots(), shape.functions + shape.drift),
        reach_(shape.reach ? pass.blocks.slots() : 0) {
    for (Index k = 0; k < shape.curvatures; ++k) {
      dense_.curvatures.push_back({{width_, width_}});
      curvatures_.emplace_back(pass.blocks, width_);
    }
  }

  double* totals() { return dense_.totals.data(); }

  /// Spoils the batch. With several curvatures, `spare` must be as large as its `z`.
  void add(const Batch& batch, const Entries& entries, const PanelView& spare, Lookahead& ahead) {
    const PanelView z = batch.z;
    for (Index f = 0; f < shape_.functions; ++f)
      entries.add_cross(batch.score + f * z.stride, scores_.column(f));
    if (shape_.reach) {
      extend_reach(batch, dense_.reach);
      entries.for_each([&](Index, Index slot, double value) {
        reach_[slot] = std::max(reach_[slot], std::abs(value));
      });
    }
    if (shape_.drift) {
      entries.add_cross(batch.drift, scores_.column(shape_.functions));
      add_cross(z, {batch.drift, 0, z.rows, 1}, dense_.drift.data(), width_);
    }
    // The longest product fetches the next panel.
    const bool gram_is_long =
        shape_.curvatures && 4 * count_curved(batch.curvature, z.rows) >= z.rows;
    add_cross(z, {batch.score, z.stride, z.rows, shape_.functions}, dense_.scores.data(), width_,
              gram_is_long ? nullptr : &ahead);
    for (Index k = 0; k < shape_.curvatures; ++k) {
      double* const factors = batch.curvature + k * z.stride;
      if (entries.rows() > 0) curvatures_[k].add(entries, z, factors);
      add_curvature(z, factors, k + 1 < shape_.curvatures ? spare : z, dense_.curvatures[k].others,
                    ahead);
    }
  }

  void add(Accumulator&& other) {
    dense_.add(other.dense_);
    for (Index k = 0; k < scores_.size(); ++k) scores_.data()[k] += other.scores_.data()[k];
    for (std::size_t k = 0; k < reach_.size(); ++k)
      reach_[k] = std::max(reach_[k], other.reach_[k]);
    for (Index k = 0; k < shape_.curvatures; ++k)
      curvatures_[k].add(std::move(other.curvatures_[k]));
  }

  /// Puts them in the order of the coordinates.
  SeveralSums finish() && {
    if (pass_->sparse.empty()) return std::move(dense_);
    SeveralSums sums{std::move(dense_.totals), {}, {}, {}, {}};
    for (Index f = 0; f < shape_.functions; ++f)
      append_centred(dense_.scores.data() + f * width_, scores_.column(f), sums.scores);
    if (shape_.drift)
      append_centred(dense_.drift.data(), scores_.column(shape_.functions), sums.drift);
    if (shape_.reach) {
      append(dense_.reach.data(), reach_.data(), sums.reach);
      for (std::size_t j = 0; j < pass_->center.size(); ++j)
        sums.reach[j] += std::abs(pass_->center[j]);
    }
    for (Index k = 0; k < shape_.curvatures; ++k) sums.curvatures.push_back(gram(k));
    return sums;
  }

 private:
  double* append(const double* dense, const double* by_slot, Vector& to) const {
    const Index start = std::ssize(to);
    to.resize(start + width_ + pass_->sparse.size());
    for (Index k = 0; k < width_; ++k) to[start + pass_->dense[k]] = dense[k];
    for (Index k = 0; k < std::ssize(pass_->sparse); ++k) to[start + pass_->sparse[k]] = by_slot[k];
    return to.data() + start;
  }

  void append_centred(const double* dense, const double* by_slot, Vector& to) const {
    double* const sums = append(dense, by_slot, to);
    for (Index j = 1; j < std::ssize(pass_->center); ++j) sums[j] -= pass_->center[j] * sums[0];
  }

  Gram gram(Index which) const {
    const std::vector<Index>&dense = pass_->dense, &sparse = pass_->sparse;
    const Index count = pass_->blocks.levels(), first_slot = std::ssize(sparse) - count,
                size = width_ + first_slot;
    const Levels levels{count > 0 ? sparse[first_slot] : 0, count};
    Gram gram{{size, size}, levels.first, {size + 1, count}, pass_->center};
    const auto at = [&](Index i, Index j) -> double& {
      if (levels.has(i))
        return gram.by_level(j == i ? size : levels.among_others(j), i - levels.first);
      return gram.others(levels.among_others(std::max(i, j)), levels.among_others(std::min(i, j)));
    };
    for (Index k = 0; k < width_; ++k)
      for (Index i = k; i < width_; ++i)
        at(dense[i], dense[k]) = dense_.curvatures[which].others(i, k);
    const SparseGram<double>& sums = curvatures_[which];
    for_each_column(std::ssize(sparse), [&](Index slot) {
      for (Index k = 0; k < width_; ++k) at(sparse[slot], dense[k]) = sums.with_dense(slot, k);
      for (Index k = 0; k < std::min(slot, first_slot); ++k)
        at(sparse[slot], sparse[k]) = sums.with_slot(slot, k);
      at(sparse[slot], sparse[slot]) = sums.with_slot(slot, slot);
    });
    return gram;
  }

  const Pass* pass_;
  Several shape_;
  Index width_;
  SeveralSums dense_;
  // By slot.
  Matrix<double> scores_;  ///< And then the drift.
  Vector reach_;
  std::vector<SparseGram<double>> curvatures_;
};

SeveralSums Design::accumulate_several(
    const Vector& thetas, Several shape,
    const std::function<void(const Batch&, double*)>& loss) const {
  const Pass pass(*this, thetas, shape);
  const Index p = std::ssize(pass.dense);
  // A panel is read several times, so it should be short unless a wide Gram dominates.
  const Index most_rows = p > 120 ? Sweep::longest_panel
                          : shape.curvatures || shape.functions > 8 || p <= 16 ? 256
                                                                               : 64;
  const auto sum_chunk = [&](Chunk chunk) {
    chunk.panel_rows = std::min(chunk.panel_rows, most_rows);
    Accumulator sums(pass, shape);
    const Panel spare(chunk.panel_rows, shape.curvatures > 1 ? p : 0);
    pass.read(chunk, [&](const Batch& batch, const Entries& entries, Lookahead& ahead) {
      loss(batch, sums.totals());
      sums.add(batch, entries, spare.view(batch.z.rows), ahead);
    });
    return sums;
  };
  check_interrupt();
  if (rows() == 0) return Accumulator(pass, shape).finish();
  std::optional<Accumulator> total;
  pass.sweep().reduce(sum_chunk, [&](Accumulator&& sums) {
    total ? total->add(std::move(sums)) : void(total = std::move(sums));
  });
  return std::move(*total).finish();
}

Sums Design::accumulate(const Vector& theta, Wanted wanted,
                        const std::function<double(const Batch&)>& loss) const {
  SeveralSums sums =
      accumulate_several(theta, {1, wanted.curvature, 1, wanted.drift, wanted.reach},
                         [&](const Batch& batch, double* total) { *total += loss(batch); });
  sums.curvatures.resize(1);
  return {sums.totals[0], std::move(sums.scores), std::move(sums.curvatures[0]),
          std::move(sums.drift), std::move(sums.reach)};
}

void Design::for_each(const Vector& theta, const std::function<void(const Batch&)>& visit) const {
  run(theta, 1, [&](const Sweep& sweep, const ChunkReader& read) {
    sweep.for_each([&](const Chunk& chunk) { read(chunk, visit); });
  });
}

void Design::run(const Vector& thetas, Index functions,
                 const std::function<void(const Sweep&, const ChunkReader&)>& work) const {
  const Pass pass(*this, thetas, {functions});
  work(pass.sweep(), [&](const Chunk& chunk, const std::function<void(const Batch&)>& visit) {
    pass.read(chunk, [&](const Batch& batch, const Entries&, Lookahead&) { visit(batch); });
  });
}

}  // namespace reweighted
}  // namespace leastwise
