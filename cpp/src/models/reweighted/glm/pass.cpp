// How some rows answer the driver's queries.
#include "kernels/survey.hpp"
#include "models/reweighted/glm/firth.hpp"
#include "models/reweighted/glm/shape.hpp"

namespace leastwise {
namespace {

using namespace reweighted;
using simd::load;
using simd::Vec;
using Kind = GlmQuery::Kind;

RowArrays arrays_of(const Batch& batch) {
  return {batch.z.rows, batch.y,     batch.weight,    batch.offset,
          batch.eta,    batch.score, batch.curvature, batch.z.stride};
}

GlmTotals find_totals(const GlmRows& rows, const RowModel& model, double reference) {
  struct Result {
    GlmTotals totals;
    Index fault = -1;
    void add(const Result& other) {
      totals.add(other.totals);
      if (fault < 0) fault = other.fault;
    }
  };
  const Basis none{false, rows.data.predictors(), {}, {}, {}, {}};
  const Design design(rows.data, none, {}, rows.offset);
  const auto visit = [&](const Batch& batch, Result& result) {
    const Index count = batch.z.rows;
    if (const Index fault = model.first_refused(batch.y, count); fault < count)
      return result.add({{}, batch.first + fault});
    double copies[Sweep::longest_panel], offset[Sweep::longest_panel];
    fill_column({copies, 0, count, 1}, 0);
    if (rows.copies) read_column(design.table(), *rows.copies, batch.first, count, copies);
    std::fill_n(offset, padded(count), reference);
    RowArrays arrays = arrays_of(batch);
    arrays.offset = offset;
    arrays.curvature = nullptr;
    Vec weight = {}, copied = {};
    batch.for_each_vector([&](Index i) {
      weight += load(batch.weight + i);
      copied += load(copies + i);
    });
    const Index offsets = count - std::count(batch.offset, batch.offset + count, 0.0);
    result.totals.add({static_cast<double>(count), simd::sum(copied), static_cast<double>(offsets),
                       simd::sum(weight), dot(batch.weight, batch.y, count),
                       model.evaluate(arrays, Information::observed).loss,
                       model.constant(arrays, copies)});
  };
  const Result all = design.reduce<Result>({}, visit, model.traits().predictors);
  if (all.fault >= 0)
    throw std::invalid_argument(std::string("The response must be ") + model.traits().rule +
                                ", but is not in row " +
                                std::to_string(design.stored_row(all.fault)) + ".");
  return all.totals;
}

SeveralSums find_sums(const Design& design, const RowModel& model, const GlmQuery& query) {
  const Index width = model.traits().predictors, grams = model.curvatures(query.information);
  const auto rank = static_cast<double>(design.rank());
  // Each thread holds a few chunks' sums, and the whole information is then factored.
  if (width > 1)
    require_memory(
        static_cast<double>(query.curved * grams) * rank * rank * 8 * (8 + 2 * thread_count()),
        "the information of so many classes and terms");
  const Several shape{query.points * width, query.curved * grams, query.points + 1, false,
                      query.survey};
  return design.accumulate_several(query.theta, shape, [&](const Batch& batch, double* totals) {
    RowArrays rows = arrays_of(batch);
    if (query.kind == Kind::start) return model.guess(rows, query.level);
    for (Index k = 0; k < query.points; ++k) {
      rows.eta = batch.eta + k * width * rows.stride;
      rows.score = batch.score + k * width * rows.stride;
      rows.curvature = k < query.curved ? batch.curvature + k * grams * rows.stride : nullptr;
      const Discrepancy found = model.evaluate(rows, query.information);
      totals[k] += found.loss;
      totals[query.points] += found.pearson;
    }
    if (query.kind == Kind::firth) adjust_for_firth(batch, query.root);
  });
}

GlmSums find_margins(const Design& design, const RowModel& model, const Vector& direction) {
  const auto visit = [&](const Batch& batch, GlmSums& result) {
    model.margins(arrays_of(batch));
    Vec least = simd::broadcast(result.least_margin);
    Vec greatest = simd::broadcast(result.greatest_margin);
    batch.for_each_vector([&](Index i) {
      const auto real = load(batch.weight + i) > 0;
      least = real ? simd::min(least, load(batch.score + i)) : least;
      greatest = real ? simd::max(greatest, load(batch.score + i)) : greatest;
    });
    result.least_margin = -simd::largest(-least);
    result.greatest_margin = simd::largest(greatest);
  };
  return design.reduce<GlmSums>(direction, visit, model.traits().predictors);
}

ExtendedMoments find_moments(const Design& design, const RowModel& model, const GlmQuery& query) {
  Index stored = 0;
  for (Index i = 0; i < design.rows(); ++i) stored = std::max(stored, design.stored_row(i) + 1);
  Vector weights(stored), predictors(stored);
  const bool overlap = query.kind == Kind::overlap;
  design.for_each(query.theta, [&](const Batch& batch) {
    overlap ? model.margins(arrays_of(batch))
            : void(model.evaluate(arrays_of(batch), Information::observed));
    for (Index i = 0; i < batch.z.rows; ++i) {
      const Index row = design.stored_row(batch.first + i);
      weights[row] = overlap ? batch.score[i] <= query.level : batch.curvature[i];
      predictors[row] = batch.eta[i];
    }
  });
  if (std::none_of(weights.begin(), weights.end(), [](double w) { return w > 0; })) return {};
  Table x = design.table();
  x.columns.pop_back();
  return compute_moments<DoubleDouble>(
      Dataset::of(std::move(x), predictors.data(), weights.data()));
}

}  // namespace

void GlmTotals::add(const GlmTotals& other) {
  rows += other.rows;
  copies += other.copies;
  offsets += other.offsets;
  weight += other.weight;
  response += other.response;
  reference_loss += other.reference_loss;
  constant += other.constant;
}

void GlmSums::add(const GlmSums& other) {
  sums.add(other.sums);
  totals.add(other.totals);
  shape.add(other.shape);
  least_margin = std::min(least_margin, other.least_margin);
  greatest_margin = std::max(greatest_margin, other.greatest_margin);
  merge_levers(levers, other.levers);
  if (!moments.rows)
    moments = other.moments;
  else if (other.moments.rows)
    merge(moments, other.moments);
}

GlmSums glm_pass(const GlmRows& rows, const GlmQuery& query) {
  const auto model = RowModel::of(query.family);
  if (rows.data.responses != 1 || rows.data.predictors() != query.basis.predictors ||
      std::ssize(query.theta) != query.points * model->traits().predictors * query.basis.rank())
    throw std::invalid_argument("These rows do not have the model's columns.");
  GlmSums result;
  if (rows.data.rows() == 0) return result;
  Design design(rows.data, query.basis, {}, rows.offset);
  if (query.kind != Kind::firth && query.kind != Kind::levers) design = design.by_non_zeros();
  switch (query.kind) {
    case Kind::margins: return find_margins(design, *model, query.theta);
    case Kind::levers:
      return design.reduce<GlmSums>(query.theta, [&](const Batch& batch, GlmSums& found) {
        merge_levers(found.levers, levers_of(batch, query.root));
      });
    case Kind::shape:
      return design.reduce<GlmSums>(query.theta, [&](const Batch& batch, GlmSums& found) {
        found.shape.add(shape_sums(arrays_of(batch), query.family.parameter));
      });
    case Kind::overlap:
    case Kind::information: result.moments = find_moments(design, *model, query); return result;
    default: break;
  }
  if (query.survey) result.totals = find_totals(rows, *model, query.reference);
  result.sums = find_sums(design, *model, query);
  if (query.survey && !std::isfinite(norm(result.sums.scores))) survey(rows.data.table);
  return result;
}

}  // namespace leastwise
