// Counting the rows of levels, and leaving out those that their own effect fits exactly.

#include "kernels/reader.hpp"
#include "models/absorption/graph.hpp"
#include "models/selections.hpp"

namespace leastwise {

void check_levels(const Table& rows, Factors factors) {
  for (const CodedFactor& factor : factors) {
    std::uint32_t largest = 0;
    const auto codes = reinterpret_cast<const std::uint32_t*>(factor.codes);
    if (rows.selection)
      for (Index i = 0; i < rows.rows; ++i) largest = std::max(largest, codes[rows.selection[i]]);
    else
      for (Index i = 0; i < rows.rows; ++i) largest = std::max(largest, codes[i]);
    if (rows.rows > 0 && largest >= factor.levels)
      throw std::invalid_argument("A row's level is out of range.");
  }
}

std::vector<double> count_levels(const Table& rows, Factors factors,
                                 const std::optional<Column>& frequency) {
  const std::vector<Index> offsets = level_offsets(levels_of(factors));
  std::vector<double> counts(offsets.back());
  share_if_long(rows.rows, std::ssize(factors), [&](Index f) {
    constexpr Index step = 512;
    const auto [codes, levels] = factors[f];
    std::vector<Index> own(levels);
    double repeats[step];
    for (Index first = 0; first < rows.rows; first += step) {
      const Index count = std::min(step, rows.rows - first);
      if (frequency) read_column(rows, *frequency, first, count, repeats);
      for (Index i = 0; i < count; ++i) {
        const std::int32_t code = codes[stored_row(rows, first + i)];
        if (frequency)
          counts[offsets[f] + code] += repeats[i];
        else
          ++own[code];
      }
    }
    if (!frequency) std::copy(own.begin(), own.end(), counts.begin() + offsets[f]);
  });
  return counts;
}

Matrix<std::int32_t> level_partners(const Table& rows, Factors factors) {
  const std::vector<Index> offsets = level_offsets(levels_of(factors));
  const Index count = std::ssize(factors);
  Matrix<std::int32_t> partners(count, offsets.back());
  share_if_long(rows.rows, count, [&](Index f) {
    for (Index g = 0; g < count; ++g)
      for (Index i = 0; g != f && i < rows.rows; ++i) {
        const Index row = stored_row(rows, i);
        partners(g, offsets[f] + factors[f].codes[row]) ^= factors[g].codes[row];
      }
  });
  return partners;
}

std::vector<double> drop_singletons(std::span<const Index> levels, std::vector<double> counts,
                                    Matrix<std::int32_t> partners) {
  const std::vector<Index> offsets = level_offsets(levels);
  const Index count = std::ssize(levels);
  std::vector<std::pair<Index, std::int32_t>> lone;
  for (Index f = 0; f < count; ++f)
    for (std::int32_t code = 0; code < levels[f]; ++code)
      if (counts[offsets[f] + code] == 1) lone.emplace_back(f, code);
  std::vector<std::int32_t> row(count);
  while (!lone.empty()) {
    const auto [factor, code] = lone.back();
    lone.pop_back();
    if (counts[offsets[factor] + code] != 1) continue;
    std::copy_n(partners.column(offsets[factor] + code), count, row.begin());
    row[factor] = code;
    for (Index f = 0; f < count; ++f) {
      if (row[f] < 0 || row[f] >= levels[f])
        throw std::invalid_argument("The rows changed between two passes over them.");
      const Index level = offsets[f] + row[f];
      for (Index g = 0; g < count; ++g) partners(g, level) ^= row[g];
      if (--counts[level] == 1) lone.emplace_back(f, row[f]);
    }
  }
  return counts;
}

std::vector<Index> rows_of_levels(const Table& rows, Factors factors,
                                  std::span<const double> counts) {
  const std::vector<Index> offsets = level_offsets(levels_of(factors));
  std::vector<Index> kept;
  kept.reserve(rows.rows);
  for (Index i = 0; i < rows.rows; ++i) {
    const Index row = stored_row(rows, i);
    bool keep = true;
    for (Index f = 0; f < std::ssize(factors); ++f)
      keep &= counts[offsets[f] + factors[f].codes[row]] > 0;
    if (keep) kept.push_back(row);
  }
  return kept;
}

std::vector<std::int32_t> enclosing_levels(const Table& rows, CodedFactor inner,
                                           CodedFactor outer) {
  std::vector<std::int32_t> enclosing(inner.levels, -1);
  for (Index i = 0; i < rows.rows; ++i) {
    const Index row = stored_row(rows, i);
    const std::int32_t earlier = std::exchange(enclosing[inner.codes[row]], outer.codes[row]);
    if ((earlier >= 0) & (earlier != outer.codes[row])) return {};
  }
  return enclosing;
}

}  // namespace leastwise
