#include "dft.cuh"
// Forward transforms in registers, of any length.

[[maybe_unused]] __host__ __device__ constexpr int least_factor(int n) {
  int factor = 2;
  while (factor < n && n % factor != 0) {
    ++factor;
  }
  return factor;
}

// exp(-2 pi i n / N), for unrolled loops to take as literals.
template <class T, int N>
struct Roots {
  __host__ __device__ constexpr Roots() : at{} {
    for (int n = 0; n < N; ++n) {
      const Complex<double> root = root_of_unity(-n, N);
      at[n] = {T(root.re), T(root.im)};
    }
  }

  Complex<T> at[N];
};

// From the definition. Opposite samples are added and subtracted first, and opposite bins share
// their sums, which leaves a quarter of the products.
template <int N, class T>
__device__ __forceinline__ void odd_dft(Complex<T> (&x)[N]) {
  constexpr Roots<T, N> roots;
  const Complex<T> first = x[0];
  Complex<T> sums[N / 2];
  Complex<T> differences[N / 2];
#pragma unroll
  for (int n = 1; n <= N / 2; ++n) {
    sums[n - 1] = x[n] + x[N - n];
    differences[n - 1] = x[n] - x[N - n];
    x[0] = x[0] + sums[n - 1];
  }
#pragma unroll
  for (int k = 1; k <= N / 2; ++k) {
    Complex<T> even = first;
    Complex<T> odd{};
#pragma unroll
    for (int n = 1; n <= N / 2; ++n) {
      const Complex<T> w = roots.at[n * k % N];
      even = {fma(w.re, sums[n - 1].re, even.re), fma(w.re, sums[n - 1].im, even.im)};
      odd = {fma(-w.im, differences[n - 1].im, odd.re), fma(w.im, differences[n - 1].re, odd.im)};
    }
    x[k] = even + odd;
    x[N - k] = even - odd;
  }
}

// x[k] = sum over n of x[n] exp(-2 pi i n k / N), by decimation in time.
template <int N, class T>
__device__ __forceinline__ void small_dft(Complex<T> (&x)[N]) {
  constexpr int radix = least_factor(N);
  if constexpr (N == radix && N > 2) {
    odd_dft(x);
  } else if constexpr (N > 1) {
    Complex<T> parts[radix][N / radix];
#pragma unroll
    for (int r = 0; r < radix; ++r) {
#pragma unroll
      for (int n = 0; n < N / radix; ++n) {
        parts[r][n] = x[n * radix + r];
      }
      small_dft(parts[r]);
    }
    if constexpr (radix == 2) {
      join<-1, 0, 0>(x, parts[0], parts[1]);
    } else {
      constexpr Roots<T, N> roots;
#pragma unroll
      for (int k = 0; k < N / radix; ++k) {
        Complex<T> column[radix];
#pragma unroll
        for (int r = 0; r < radix; ++r) {
          column[r] = r * k == 0 ? parts[r][k] : parts[r][k] * roots.at[r * k];
        }
        odd_dft(column);
#pragma unroll
        for (int r = 0; r < radix; ++r) {
          x[k + r * (N / radix)] = column[r];
        }
      }
    }
  }
}
