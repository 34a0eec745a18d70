// The pointwise operators that C++ lacks, or has with another meaning.

// Integers wrap, which only unsigned arithmetic promises.
template <class T>
__device__ T wrapping_add(T a, T b) {
  return T(0ULL + a + b);
}

template <class T>
__device__ T wrapping_subtract(T a, T b) {
  return T(0ULL + a - b);
}

// A product is never fused with a sum, so that it has one value wherever it is used.
template <class T>
__device__ T multiply(T a, T b) {
  if constexpr (is_same<T, float>) {
    return __fmul_rn(a, b);
  } else if constexpr (is_same<T, double>) {
    return __dmul_rn(a, b);
  } else if constexpr (is_complex<T>) {
    return a * b;
  } else {
    return T(1ULL * a * b);
  }
}

template <class T>
__device__ T integer_sign(T x) {
  return x == 0 ? T(0) : x > 0 ? T(1) : T(-1);
}

template <class T>
__device__ T integer_abs(T x) {
  return x > 0 ? x : wrapping_subtract(T(0), x);
}

template <class T>
__device__ T integer_floor_divide(T a, T b) {
  const long long divisor = b;
  return divisor == 0 ? T(0) : divisor == -1 ? wrapping_subtract(T(0), a) : T(floor_div(a, b));
}

template <class T>
__device__ T integer_remainder(T a, T b) {
  const long long divisor = b;
  return divisor == 0 ? T(0) : wrapping_subtract(a, multiply(integer_floor_divide(a, b), b));
}

template <class T>
__device__ T integer_power(T base, T exponent) {
  long long rest = exponent;
  if (rest < 0) {
    return integer_abs(base) != 1 ? T(0) : rest % 2 != 0 ? base : T(1);
  }
  T result = 1;
  for (; rest != 0; rest /= 2, base = multiply(base, base)) {
    result = rest % 2 != 0 ? multiply(result, base) : result;
  }
  return result;
}

template <class T>
__device__ T real_sign(T x) {
  return x > 0 ? T(1) : x < 0 ? T(-1) : x;
}

// Has the sign of the divisor.
template <class T>
__device__ T real_remainder(T a, T b) {
  const T rest = fmod(a, b);
  return rest == 0 ? copysign(T(0), b) : (rest < 0) != (b < 0) ? rest + b : rest;
}

// Agrees with real_remainder, which floor(a / b) does not where the quotient rounds up.
template <class T>
__device__ T real_floor_divide(T a, T b) {
  const T rest = fmod(a, b);
  const bool borrows = rest != 0 && (rest < 0) != (b < 0);
  return b == 0 ? a / b : rint((a - rest) / b) - T(borrows);
}

template <class T>
__device__ T minimum(T a, T b) {
  if constexpr (is_same<T, float>) {
    return extreme_or_nan<false>(a, b);
  } else {
    return is_nan(a) || a < b ? a : b;
  }
}

template <class T>
__device__ T maximum(T a, T b) {
  if constexpr (is_same<T, float>) {
    return extreme_or_nan<true>(a, b);
  } else {
    return is_nan(a) || a > b ? a : b;
  }
}
