/* Numbers of about 32 digits, each the sum of two doubles: `low` is what rounding took from `high`.
 * A century has 19 digits of nanoseconds, and a double only 16. The methods are Knuth's exact sum
 * and Dekker's exact product, which need neither a wider type nor the maths library. */
#include "timers.h"

static tw_exact exact_sum(double one, double other) {
  double sum = one + other;
  double from_other = sum - one;
  return (tw_exact){sum, (one - (sum - from_other)) + (other - from_other)};
}

/* Two halves of 26 bits, any two of which multiply without rounding. */
static tw_exact halves(double value) {
  double spread = value * 134217729.0;
  double high = spread - (spread - value);
  return (tw_exact){high, value - high};
}

tw_exact tw_exact_of(uint64_t whole) {
  return exact_sum((double)(whole >> 32) * 4294967296.0, (double)(whole & UINT32_MAX));
}

tw_exact tw_exact_of_signed(int64_t whole) {
  tw_exact size = tw_exact_of(whole < 0 ? 0 - (uint64_t)whole : (uint64_t)whole);
  return whole < 0 ? (tw_exact){-size.high, -size.low} : size;
}

tw_exact tw_exact_add(tw_exact one, tw_exact other) {
  tw_exact sum = exact_sum(one.high, other.high);
  return exact_sum(sum.high, sum.low + (one.low + other.low));
}

tw_exact tw_exact_subtract(tw_exact one, tw_exact other) {
  return tw_exact_add(one, (tw_exact){-other.high, -other.low});
}

tw_exact tw_exact_multiply(tw_exact value, double factor) {
  if (factor == 1)
    return value;
  tw_exact left = halves(value.high);
  tw_exact right = halves(factor);
  double product = value.high * factor;
  double lost = left.high * right.high - product + left.high * right.low + left.low * right.high +
                left.low * right.low;
  return exact_sum(product, lost + value.low * factor);
}

tw_exact tw_exact_divide(tw_exact value, double divisor) {
  if (divisor == 1)
    return value;
  double quotient = value.high / divisor;
  tw_exact rest = tw_exact_subtract(value, tw_exact_multiply((tw_exact){quotient, 0}, divisor));
  return exact_sum(quotient, rest.high / divisor);
}

uint64_t tw_exact_floor(tw_exact value, uint64_t most) {
  if (!(value.high > 0))
    return 0;
  if (value.high >= 1.8e19)
    return most;
  uint64_t whole = (uint64_t)value.high;
  if ((double)whole == value.high) { /* else `low` is too small to cross a whole number */
    int64_t more = (int64_t)value.low;
    whole += (uint64_t)(more - ((double)more > value.low));
  }
  return whole < most ? whole : most;
}
