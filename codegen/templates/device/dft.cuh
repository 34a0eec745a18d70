// Small discrete Fourier transforms in registers, with their roots of unity as literals.

// exp(2 pi i numerator / denominator), by whole quarter turns and Taylor's series for the rest.
[[maybe_unused]] __host__ __device__ constexpr Complex<double> root_of_unity(int numerator,
                                                                             int denominator) {
  const long long quarters = floor_div(8 * numerator + denominator, 2 * denominator);
  const double angle =
      1.5707963267948966 * double(4 * numerator - quarters * denominator) / denominator;
  Complex<double> root{1, 0};
  for (int n = 24; n > 0; --n) {
    root = {1 - root.im * angle / n, root.re * angle / n};
  }
  for (long long turned = 0; turned < floor_mod(quarters, 4); ++turned) {
    root = {-root.im, root.re};
  }
  return root;
}

// a, b = a + w b, a - w b, where w = exp(2 pi i Numerator / Denominator). With the larger part of w
// factored out, that takes six fused multiply-adds.
template <int Numerator, int Denominator, class T>
__device__ __forceinline__ void butterfly(Complex<T>& a, Complex<T>& b) {
  constexpr Complex<double> w = root_of_unity(Numerator, Denominator);
  constexpr bool steep = w.im * w.im > w.re * w.re;
  constexpr T scale = steep ? w.im : w.re;
  constexpr T slope = steep ? -w.re / w.im : w.im / w.re;
  if constexpr (steep) {
    b = {-b.im, b.re};
  }
  if constexpr (slope != 0) {
    b = {fma(-slope, b.im, b.re), fma(slope, b.re, b.im)};
  }
  const Complex<T> sum{fma(scale, b.re, a.re), fma(scale, b.im, a.im)};
  b = {fma(-scale, b.re, a.re), fma(-scale, b.im, a.im)};
  a = sum;
}

// Joins the transforms of the even and the odd samples, from frequency K on.
template <int Sign, int Quarters, int K, int N, class T>
__device__ __forceinline__ void join(Complex<T> (&x)[N], const Complex<T> (&even)[N / 2],
                                     const Complex<T> (&odd)[N / 2]) {
  if constexpr (K < N / 2) {
    x[K] = even[K];
    x[K + N / 2] = odd[K];
    butterfly<Sign * (4 * K - Quarters), 4 * N>(x[K], x[K + N / 2]);
    join<Sign, Quarters, K + 1>(x, even, odd);
  }
}

// x[k] = sum over n of x[n] exp(Sign 2 pi i n (k - Quarters / 4) / N), by decimation in time.
template <int Sign, int Quarters, int N, class T>
__device__ __forceinline__ void dft(Complex<T> (&x)[N]) {
  if constexpr (N > 1) {
    Complex<T> even[N / 2];
    Complex<T> odd[N / 2];
#pragma unroll
    for (int n = 0; n < N / 2; ++n) {
      even[n] = x[2 * n];
      odd[n] = x[2 * n + 1];
    }
    dft<Sign, Quarters>(even);
    dft<Sign, Quarters>(odd);
    join<Sign, Quarters, 0>(x, even, odd);
  }
}

// x[n] *= exp(-2 pi i n / 4 N), which undoes the quarter by which a forward transform was shifted.
template <int From = 1, int N, class T>
__device__ __forceinline__ void untwist(Complex<T> (&x)[N]) {
  if constexpr (From < N) {
    constexpr Complex<double> w = root_of_unity(-From, 4 * N);
    x[From] = x[From] * Complex<T>{T(w.re), T(w.im)};
    untwist<From + 1>(x);
  }
}
