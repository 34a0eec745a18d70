// What lies outside an array.

enum class Border { zero, constant, nearest, symmetric, reflect101, wrap };

template <Border border>
constexpr bool folds = border != Border::zero && border != Border::constant;

[[maybe_unused]] __device__ __forceinline__ bool is_inside(long long index, long long length) {
  return static_cast<unsigned long long>(index) < static_cast<unsigned long long>(length);
}

template <Border border>
__device__ __noinline__ long long fold_from_outside(long long index, long long length) {
  if constexpr (border == Border::nearest) {
    return index < 0 ? 0 : length - 1;
  } else if constexpr (border == Border::wrap) {
    return floor_mod(index, length);
  } else {
    constexpr int repeats_edge = border == Border::symmetric;
    const long long period = greater(2 * (length - 1 + repeats_edge), 1);
    const long long phase = floor_mod(index, period);
    return phase < length ? phase : period - repeats_edge - phase;
  }
}

// The index inside the array whose sample stands at `index`, if the border has one.
template <Border border>
__device__ __forceinline__ long long fold(long long index, long long length) {
  if constexpr (folds<border>) {
    return is_inside(index, length) ? index : fold_from_outside<border>(index, length);
  } else {
    return index;
  }
}
