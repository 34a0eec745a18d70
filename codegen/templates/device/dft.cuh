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

template <int I>
struct Constant {
  static constexpr int value = I;
};

// Calls body(Constant<First>{}), ..., body(Constant<End - 1>{}).
template <int First, int End, class Body>
__device__ __forceinline__ void for_each_constant(Body body) {
  if constexpr (End - First == 1) {
    body(Constant<First>{});
  } else {
    for_each_constant<First, (First + End) / 2>(body);
    for_each_constant<(First + End) / 2, End>(body);
  }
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
    for_each_constant<0, N / 2>([&](auto index) {
      constexpr int k = decltype(index)::value;
      x[k] = even[k];
      x[k + N / 2] = odd[k];
      butterfly<Sign * (4 * k - Quarters), 4 * N>(x[k], x[k + N / 2]);
    });
  }
}

// x[n] *= exp(-2 pi i n / 4 N), which undoes the quarter by which a forward transform was shifted.
template <int N, class T>
__device__ __forceinline__ void untwist(Complex<T> (&x)[N]) {
  for_each_constant<1, N>([&](auto index) {
    constexpr int n = decltype(index)::value;
    constexpr Complex<double> w = root_of_unity(-n, 4 * N);
    x[n] = x[n] * Complex<T>{T(w.re), T(w.im)};
  });
}
