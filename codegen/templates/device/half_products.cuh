// Float32 products from three of float16, on tensor cores. docs/tensor-cores.md works out the
// error.

// Float16 has a narrow range, so numbers are first scaled until the largest lies in [2^14, 2^15).
class HalfScale {
 public:
  __device__ __forceinline__ explicit HalfScale(float largest) : power_(power_below(largest)) {}

  __device__ __forceinline__ float factor() const {
    return __int_as_float((268U << 23) - __float_as_int(power_));
  }

  // A product is undone by the one of its samples and the other of its taps. Between the two it is
  // no larger than the samples, and so cannot overflow.
  __device__ __forceinline__ float undo_samples() const { return power_ * 0x1p-29F; }
  __device__ __forceinline__ float undo_taps() const { return power_ * 2; }

 private:
  __device__ __forceinline__ static float power_below(float number) {
    return fmax(__int_as_float(__float_as_int(number) & 0x7f800000), 0x1p-113F);
  }

  float power_;  // of two, at or below the largest
};

// A lane's part of a matrix, as multiply_fragments takes it. Each number is high + low, to 22 bits.
template <int Words>
struct alignas(16) SplitFragment {
  unsigned high[Words], low[Words];

  __device__ __forceinline__ void set(int word, float first, float second) {
    high[word] = half_pair(second, first);
    low[word] = half_pair(second - half_to_float(high[word] >> 16),
                          first - half_to_float(high[word] & 0xffff));
  }
};

// Tensor cores truncate their sums, so they get only short ones, the small terms first.
[[maybe_unused]] __device__ __forceinline__ Pack<float, 4> split_product(
    const SplitFragment<4>& a, const SplitFragment<2>& b) {
  Pack<float, 4> sums{};
  multiply_halves(sums.items, a.low, b.high);
  multiply_halves(sums.items, a.high, b.low);
  multiply_halves(sums.items, a.high, b.high);
  return sums;
}

// The greatest of the magnitudes that each `Lanes` neighbouring lanes hold.
template <int Lanes>
__device__ __forceinline__ float greatest_among(float magnitude) {
#pragma unroll
  for (int bit = 1; bit < Lanes; bit *= 2) {
    magnitude = fmax(magnitude, from_lane(magnitude, bit));
  }
  return magnitude;
}
