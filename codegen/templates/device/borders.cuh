// Finding samples in an array, and what lies outside it.

enum class Border { zero, constant, nearest, symmetric, reflect101, wrap };

template <Border border>
constexpr bool folds = border != Border::zero && border != Border::constant;

[[maybe_unused]] __device__ __forceinline__ bool is_inside(long long index, long long length) {
  return static_cast<unsigned long long>(index) < static_cast<unsigned long long>(length);
}

// Which of the `extent` indices from `first` on lie inside an array, in 32 bits.
class Overlap {
 public:
  Overlap() = default;
  __device__ __forceinline__ Overlap(long long first, long long length, int extent)
      : begin_(int(lesser(greater(-first, 0), extent))),
        count_(int(lesser(greater(length - first, 0), extent)) - begin_) {}

  __device__ __forceinline__ bool holds(int offset) const {
    return static_cast<unsigned>(offset - begin_) < count_;
  }

 private:
  int begin_;
  unsigned count_;
};

template <class T>
__device__ __forceinline__ T* advance(T* pointer, long long bytes) {
  return (T*)((const char*)pointer + bytes);
}

// Advances by a number of steps that the compiler knows, in at most one instruction.
template <class T>
__device__ __forceinline__ T* step(T* pointer, int steps, int stride_bytes) {
  return steps == 0 ? pointer : advance(pointer, wide_product(steps, stride_bytes));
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
