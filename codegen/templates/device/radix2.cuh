// exp(-i pi numerator / 2^bits)
[[maybe_unused]] __device__ __forceinline__ Complex<double> half_turns(long long numerator,
                                                                       int bits) {
  Complex<double> twiddle;
  sincospi(-double(numerator) / double(1LL << bits), &twiddle.im, &twiddle.re);
  return twiddle;
}

// A butterfly of an FFT, in place, between points whose indices differ in `bit`. `axes` has the
// lowest bit of each axis of the tile, and `twiddle` does what half_turns does.
template <class Point, class Twiddle>
__device__ __forceinline__ void butterfly(Point* points, long long pair, int bit, int axes,
                                          Twiddle twiddle) {
  int axis_low = bit;
  while ((axes >> axis_low & 1) == 0) {
    --axis_low;
  }
  const long long distance = 1LL << bit;
  const long long below = pair & (distance - 1);
  Point* const low = points + 2 * (pair - below) + below;
  const Point a = low[0], b = low[distance];
  low[0] = a + b;
  low[distance] = (a - b) * convert<Point>(twiddle(below >> axis_low, bit - axis_low));
}
