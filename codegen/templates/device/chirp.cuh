#include "dft.cuh"
// Bluestein's transform of a length that is known only at run time. Since 2 n k = n^2 + k^2 -
// (k - n)^2, the transform is a convolution with a chirp, between two products with its conjugate.

// The convolution has the period 2^levels, which is at least 2 size - 1.
[[maybe_unused]] __device__ __forceinline__ int chirp_levels(long long size) {
  int levels = 0;
  while ((1LL << levels) < 2 * size - 1) {
    ++levels;
  }
  return levels;
}

// exp(-i pi n^2 / size). Whole turns are taken off exactly: the square may wrap around in 64 bits,
// but what is left of it is small.
[[maybe_unused]] __device__ __forceinline__ Complex<double> chirp_at(unsigned long long n,
                                                                     long long size) {
  const auto turns = static_cast<unsigned long long>(rint(double(n) * double(n) / (2.0 * size)));
  const auto rest = static_cast<long long>(n * n - turns * 2 * size);
  Complex<double> chirp;
  sincospi(-double(rest) / double(size), &chirp.im, &chirp.re);
  return chirp;
}

// x[k] *= exp(i pi half_turns k)
template <int N, class T>
__device__ __forceinline__ void turn_by(Complex<T> (&x)[N], double half_turns) {
  Complex<double> turn;
  sincospi(half_turns, &turn.im, &turn.re);
  Complex<double> twiddle = turn;
#pragma unroll
  for (int k = 1; k < N; ++k) {
    x[k] = x[k] * convert<Complex<T>>(twiddle);
    twiddle = twiddle * turn;
  }
}

// A block's share of the levels from bit `low` up of transforms of 2^levels points, in place: Bits
// of them, or as many as are left. Forward it decimates in frequency, and backward it retraces
// that, after the product with the response if it is the lowest pass.
template <bool Backward, int Threads, int Bits, class Point>
__device__ void chirp_pass(Point* points, const Point* response, long long lines, int levels,
                           int low, int points_a_thread = 1 << Bits) {
  constexpr int radix = 1 << Bits;
  if constexpr (Bits > 1) {
    if (levels - low < Bits) {
      chirp_pass<Backward, Threads, Bits - 1>(points, response, lines, levels, low,
                                              points_a_thread);
      return;
    }
  }
  const long long stride = 1LL << low;
  const int sets = points_a_thread / radix;
  for (int set = 0; set < sets; ++set) {
    const long long butterfly = (1LL * blockIdx.x * sets + set) * Threads + threadIdx.x;
    const long long column = butterfly & (stride - 1);
    const long long first = (butterfly - column) * radix + column;
    if (first >> levels >= lines) {
      return;
    }
    Point x[radix];
#pragma unroll
    for (int n = 0; n < radix; ++n) {
      x[n] = points[first + n * stride];
      if (Backward && low == 0) {
        x[n] = x[n] * response[(first & ((1LL << levels) - 1)) + n];
      }
    }
    const double half_turns = 2 * double(column) / double(stride * radix);
    if constexpr (Backward) {
      turn_by(x, half_turns);
      dft<1, 0>(x);
    } else {
      dft<-1, 0>(x);
      turn_by(x, -half_turns);
    }
#pragma unroll
    for (int n = 0; n < radix; ++n) {
      points[first + n * stride] = x[n];
    }
  }
}
