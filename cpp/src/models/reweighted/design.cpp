#include "models/reweighted/design.hpp"

#include "kernels/gram.hpp"
#include "kernels/row_products.hpp"
#include "models/matrix_sums.hpp"

namespace leastwise {

void Sums::add(const Sums& other) {
  if (other.score.empty() && other.loss == 0) return;
  if (score.empty() && loss == 0) return void(*this = other);
  loss += other.loss;
  reweighted::add_multiple(score, 1, other.score.data());
  reweighted::add_multiple(drift, 1, other.drift.data());
  add_to(curvature, other.curvature);
  for (std::size_t j = 0; j < reach.size(); ++j) reach[j] = std::max(reach[j], other.reach[j]);
}

void SeveralSums::add(const SeveralSums& other) {
  if (other.totals.empty()) return;
  if (totals.empty()) return void(*this = other);
  reweighted::add_multiple(totals, 1, other.totals.data());
  reweighted::add_multiple(scores, 1, other.scores.data());
  reweighted::add_multiple(drift, 1, other.drift.data());
  for (std::size_t k = 0; k < curvatures.size(); ++k) add_to(curvatures[k], other.curvatures[k]);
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

Sweep Design::sweep(Several shape) const {
  constexpr double loss_cost = 100;
  const auto width = static_cast<double>(rank());
  const auto products = static_cast<double>(shape.curvatures + (basis_->whitening.size() > 0));
  return {
      rows(), rank(),
      static_cast<double>(shape.functions) * (loss_cost + 2 * width) + products * width * width / 2,
      shape.curvatures ? 8 * rank() : 0};
}

void Design::read(const Chunk& chunk, const Vector& thetas, Several shape,
                  const std::function<void(const Batch&, Lookahead&)>& visit) const {
  enum : Index { response, weight, offset, drift, eta };
  const Index score = eta + shape.functions, curvature = score + shape.functions;
  const Index extras = curvature + std::max<Index>(shape.curvatures, 1);
  const Index bias = basis_->intercept, width = basis_->width(), rank = bias + width;
  const bool whitens = basis_->whitening.size();
  const Reader reader(table_, shift_, scale_);
  const Panel panel(chunk.panel_rows, rank + extras + (whitens ? width + 1 : 0));
  Lookahead ahead;
  Index filled = 0;
  chunk.for_each_panel([&](Index first, Index rows) {
    const PanelView view = panel.view(rows), z = view.columns(0, rank);
    const auto extra = [&](Index which) { return view.column(rank + which); };
    chunk.look_ahead(reader, first, ahead);
    if (whitens) {
      const PanelView raw = view.columns(rank + extras, width + 1);
      reader.read(first, raw);
      multiply(raw.columns(0, width), basis_->whitening.data(), width, view.columns(bias, width),
               Shape::upper_triangular, &ahead);
      fill_column(view, rank + response, raw.column(width));
    } else {
      reader.read(first, view.columns(bias, width + 1));
    }
    if (bias) fill_column(view, 0);
    if (std::exchange(filled, rows) != rows) {
      fill_column(view, rank + weight);
      std::fill_n(extra(offset), padded(rows), 0.0);
    }
    if (weights_) read_column(table_, *weights_, first, rows, extra(weight));
    if (root_weights_) take_roots(extra(weight), rows);
    if (offset_) read_column(table_, *offset_, first, rows, extra(offset));
    multiply(z, thetas.data(), rank, view.columns(rank + eta, shape.functions));
    visit({first, z, extra(response), extra(weight), extra(offset), extra(eta), extra(score),
           extra(drift), extra(curvature)},
          ahead);
  });
}

SeveralSums Design::accumulate_several(
    const Vector& thetas, Several shape,
    const std::function<void(const Batch&, double*)>& loss) const {
  const Index p = rank();
  const auto no_sums = [&] {
    SeveralSums sums{Vector(shape.totals),
                     Vector(p * shape.functions),
                     {},
                     Vector(shape.drift ? p : 0),
                     Vector(shape.reach ? p : 0)};
    for (Index k = 0; k < shape.curvatures; ++k) sums.curvatures.emplace_back(p, p);
    return sums;
  };
  // A panel is read several times, so it should be short unless a wide Gram dominates.
  const Index most_rows = p > 120 ? Sweep::longest_panel
                          : shape.curvatures || shape.functions > 8 || p <= 16 ? 256
                                                                               : 64;
  const auto sum_chunk = [&](Chunk chunk) {
    chunk.panel_rows = std::min(chunk.panel_rows, most_rows);
    SeveralSums sums = no_sums();
    const Panel spare(chunk.panel_rows, shape.curvatures > 1 ? p : 0);
    read(chunk, thetas, shape, [&](const Batch& batch, Lookahead& ahead) {
      const PanelView z = batch.z;
      loss(batch, sums.totals.data());
      if (shape.reach) extend_reach(batch, sums.reach);
      if (shape.drift) add_cross(z, {batch.drift, 0, z.rows, 1}, sums.drift.data(), p);
      // The longest product fetches the next panel.
      const bool gram_is_long =
          shape.curvatures && 4 * count_curved(batch.curvature, z.rows) >= z.rows;
      add_cross(z, {batch.score, z.stride, z.rows, shape.functions}, sums.scores.data(), p,
                gram_is_long ? nullptr : &ahead);
      for (Index k = 0; k < shape.curvatures; ++k)
        add_curvature(z, batch.curvature + k * z.stride,
                      k + 1 < shape.curvatures ? spare.view(z.rows) : z, sums.curvatures[k], ahead);
    });
    return sums;
  };
  check_interrupt();
  if (rows() == 0) return no_sums();
  std::optional<SeveralSums> total;
  sweep(shape).reduce(sum_chunk, [&](SeveralSums&& sums) {
    total ? total->add(sums) : void(total = std::move(sums));
  });
  return std::move(*total);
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
  sweep({}).for_each([&](const Chunk& chunk) {
    read(chunk, theta, {}, [&](const Batch& batch, Lookahead&) { visit(batch); });
  });
}

}  // namespace reweighted
}  // namespace leastwise
