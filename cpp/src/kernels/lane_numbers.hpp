// Arithmetic that reads the same for one number or a vector of them, in float64 or double-double.
#pragma once

#include "kernels/simd.hpp"

namespace leastwise::simd {

/// A double-double in each lane. `Word` is `double` or `Vec`.
template <class Word>
struct Wide {
  Word high{}, low{};
};

template <class Number>
inline constexpr bool is_wide = false;
template <class Word>
inline constexpr bool is_wide<Wide<Word>> = true;

LEASTWISE_INLINE double rounded(double x) { return x; }
LEASTWISE_INLINE Vec rounded(Vec x) { return x; }
template <class Word>
LEASTWISE_INLINE Word rounded(Wide<Word> x) {
  return x.high;
}

template <class Number>
using WordOf = decltype(rounded(Number{}));

/// The nearest `Number` to a double-double.
template <class Number, class Word>
LEASTWISE_INLINE Number narrowed(Wide<Word> x) {
  if constexpr (is_wide<Number>)
    return x;
  else
    return x.high;
}

template <class Number>
LEASTWISE_INLINE Number widened(WordOf<Number> x) {
  return narrowed<Number>(Wide<WordOf<Number>>{x, {}});
}

template <class Word>
LEASTWISE_INLINE Wide<Word> renormalized(Word high, Word low) {
  const Word sum = high + low;
  return {sum, low - (sum - high)};
}

template <class Word>
LEASTWISE_INLINE Wide<Word> operator-(Wide<Word> a) {
  return {-a.high, -a.low};
}

template <class Word>
LEASTWISE_INLINE Wide<Word> operator+(Wide<Word> a, Wide<Word> b) {
  const Word sum = a.high + b.high;
  return renormalized(sum, sum_error(a.high, b.high, sum) + (a.low + b.low));
}

template <class Word>
LEASTWISE_INLINE Wide<Word> operator-(Wide<Word> a, Wide<Word> b) {
  return a + -b;
}

template <class Word>
LEASTWISE_INLINE Wide<Word> operator*(Wide<Word> a, Wide<Word> b) {
  const Word product = a.high * b.high, cross = multiply_add(a.high, b.low, a.low * b.high);
  return renormalized(product, product_error(a.high, b.high, product) + cross);
}

template <class Word>
LEASTWISE_INLINE Wide<Word> operator/(Wide<Word> a, Wide<Word> b) {
  const Word first = a.high / b.high;
  return renormalized(first, (a - b * Wide<Word>{first, {}}).high / b.high);
}

template <class Word>
LEASTWISE_INLINE Wide<Word> multiply_add(Wide<Word> a, Wide<Word> b, Wide<Word> c) {
  const Word product = a.high * b.high, cross = multiply_add(a.high, b.low, a.low * b.high);
  return c + Wide<Word>{product, product_error(a.high, b.high, product) + cross};
}

/// `yes` in the lanes where the condition holds, and `no` in the others.
template <class Condition, class Number>
LEASTWISE_INLINE Number choose(Condition condition, Number yes, Number no) {
  if constexpr (is_wide<Number>)
    return {condition ? yes.high : no.high, condition ? yes.low : no.low};
  else
    return condition ? yes : no;
}

/// a − b, with an error relative to the result, however large the two are.
template <class Number, class Word>
LEASTWISE_INLINE Number difference(Wide<Word> a, Wide<Word> b) {
  if constexpr (is_wide<Number>)
    return a - b;
  else
    return (a.high - b.high) + (a.low - b.low);
}

/// a + step, with an error relative to the step.
template <class Word, class Number>
LEASTWISE_INLINE Wide<Word> advanced(Wide<Word> a, Number step) {
  if constexpr (is_wide<Number>)
    return a + step;
  else
    return renormalized(a.high, a.low + step);
}

LEASTWISE_INLINE bool any(Bits condition) {
#if defined(__AVX512F__)
  return _mm512_test_epi64_mask((__m512i)condition, (__m512i)condition);
#else
  std::int64_t found = 0;
  for (int i = 0; i < lanes; ++i) found |= condition[i];
  return found;
#endif
}

}  // namespace leastwise::simd
