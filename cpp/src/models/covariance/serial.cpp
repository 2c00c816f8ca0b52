#include "leastwise/serial.hpp"

#include <map>

#include "kernels/gram.hpp"
#include "models/covariance/whitener.hpp"
#include "models/selections.hpp"

namespace leastwise {
namespace {

/// Reads panels of u.
class SerialRows {
 public:
  SerialRows(const Dataset& data, const Whitening& whitening, const LinearFunction& h, double scale)
      : data_(data),
        whitener_(whitening),
        shift_(joined(whitening.center, h.level[0])),
        reader_(data.table, shift_) {
    for (Index j = 0; j < data.predictors(); ++j) to_residual_.push_back(-h.slopes[j] / scale);
    to_residual_.push_back(1 / scale);
  }

  /// `work` has two more columns than there are predictors.
  void read(Index first, const PanelView& work, const PanelView& u) const {
    double* roots = data_.weights ? u.column(0) : nullptr;
    if (roots) {
      read_column(data_.table, *data_.weights, first, work.rows, roots);
      for (Index i = 0; i < work.rows; ++i) roots[i] = std::sqrt(roots[i]);
    }
    read_with_bias(reader_, first, work, roots);
    whitener_.apply(work.columns(0, work.width - 1), u.columns(0, u.width - 1));
    multiply(work.columns(1, work.width - 1), to_residual_.data(), 0, u.columns(u.width - 1, 1));
  }

  const Reader& reader() const { return reader_; }

 private:
  static std::vector<double> joined(std::span<const double> center, double level) {
    std::vector<double> all(center.begin(), center.end());
    all.push_back(level);
    return all;
  }

  const Dataset& data_;
  Whitener whitener_;
  std::vector<double> shift_;
  Reader reader_;
  std::vector<double> to_residual_;
};

/// The pairs that have one gap. Rows that are in two of them are listed once, and nothing is listed
/// if they are the table's rows as they stand.
struct Chain {
  std::vector<Index> stored;
  std::vector<std::uint8_t> paired;  ///< With the entry before.
  Index pairs = 0;

  /// Adds the pairs among the rows from `begin` to `end`.
  void add_run(const Table& table, Index begin, Index end) {
    pairs += end - begin - 1;
    if (end - begin == table.rows) return;
    const Index at = std::ssize(stored);
    stored.resize(at + end - begin);
    for (Index row = begin; row < end; ++row) stored[at + row - begin] = stored_row(table, row);
    paired.resize(stored.size(), 1);
    paired[at] = 0;
  }
};

std::map<Index, Chain> chains_by_gap(const Table& table, const Timeline& timeline) {
  std::map<Index, Chain> chains;
  Chain& ends = chains[0];
  Index begin = 0;
  for (const Index end : timeline.ends) {
    if (end == begin) continue;
    ends.stored.insert(ends.stored.end(), {stored_row(table, end - 1), stored_row(table, begin)});
    ends.paired.insert(ends.paired.end(), {0, 1});
    ++ends.pairs;
    for (Index first = begin, last; first + 1 < end; first = last) {
      const Index gap = timeline.time(first + 1) - timeline.time(first);
      if (gap == 0) throw std::invalid_argument("A time repeats within a series.");
      last = timeline.times ? first + 1 : end - 1;
      while (last + 1 < end && timeline.time(last + 1) - timeline.time(last) == gap) ++last;
      chains[gap].add_run(table, first, last + 1);
    }
    begin = end;
  }
  return chains;
}

struct PairSums {
  Matrix<double> sums;
  Matrix<double> differences;
};

PairSums sum_pairs(const SerialRows& source, const Chain& chain, const Chunk& chunk, Index width,
                   Index size) {
  PairSums total{{size, size}, {size, size}};
  const Panel work(chunk.panel_rows, width + size), whitened(chunk.panel_rows, size);
  std::vector<double> previous(size), halves(chunk.panel_rows, 0.5);
  source.read(std::max<Index>(chunk.first - 1, 0), work.view(1).columns(0, width),
              whitened.view(1));
  for (Index j = 0; j < size; ++j) previous[j] = *whitened.view(1).column(j);
  Lookahead ahead;
  chunk.for_each_panel([&](Index first, Index rows) {
    const PanelView u = whitened.view(rows), sums = work.view(rows).columns(0, size);
    const PanelView differences = work.view(rows).columns(width, size);
    source.read(first, work.view(rows).columns(0, width), u);
    if (chain.paired.empty())
      halves[0] = first > 0 ? 0.5 : 0;
    else
      for (Index i = 0; i < rows; ++i) halves[i] = 0.5 * chain.paired[first + i];
    for (Index j = 0; j < size; ++j) {
      const double *values = u.column(j), before = std::exchange(previous[j], values[rows - 1]);
      double* __restrict sum = sums.column(j);
      double* __restrict difference = differences.column(j);
      sum[0] = (values[0] + before) * halves[0];
      difference[0] = (values[0] - before) * halves[0];
      for (Index i = 1; i < rows; ++i) {
        sum[i] = (values[i] + values[i - 1]) * halves[i];
        difference[i] = (values[i] - values[i - 1]) * halves[i];
      }
      std::fill(difference + rows, difference + padded(rows), 0.0);
    }
    chunk.look_ahead(source.reader(), first, ahead);
    add_gram(sums, total.sums, &ahead);
    add_gram(differences, total.differences, &ahead);
  });
  return total;
}

}  // namespace

SerialSums serial_sums(const Dataset& data, const Timeline& timeline, const Whitening& whitening,
                       const LinearFunction& h, double scale) {
  if (data.responses != 1) throw std::invalid_argument("There must be one response.");
  timeline.check(data.rows());
  const Index width = data.predictors() + 2, size = whitening.rank() + 1;
  const std::map<Index, Chain> chains = chains_by_gap(data.table, timeline);
  const Index count = std::ssize(chains), entries = size * size;
  require_memory(16.0 * static_cast<double>(entries) * static_cast<double>(count),
                 "a sum of products for each length of gap");
  SerialSums total{{}, {}, {entries, count}, {entries, count}, size, data.rows()};
  for (const auto& entry : chains) {
    const Chain& chain = entry.second;
    const Index column = std::ssize(total.gaps);
    total.gaps.push_back(entry.first);
    total.pairs.push_back(chain.pairs);
    const Dataset listed = chain.stored.empty() ? data : with_rows(data, chain.stored);
    const SerialRows source(listed, whitening, h, scale);
    check_interrupt();
    Sweep(listed.rows(), width, 1.5 * static_cast<double>(width * size), 8 * width)
        .reduce([&](const Chunk& chunk) { return sum_pairs(source, chain, chunk, width, size); },
                [&](const PairSums& part) {
                  for (Index k = 0; k < entries; ++k) {
                    total.sums(k, column) += part.sums.data()[k];
                    total.differences(k, column) += part.differences.data()[k];
                  }
                });
  }
  return total;
}

}  // namespace leastwise
