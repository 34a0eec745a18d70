#include "arithmetic.cuh"
// The median of a few numbers in registers.

// No number of the type lies beyond these.
template <class T>
__device__ __forceinline__ T lowest() {
  return is_same<T, bool> ? T(0) : convert<T>(-infinity<float>());
}

template <class T>
__device__ __forceinline__ T highest() {
  return convert<T>(infinity<float>());
}

// Batcher's merge exchange from one pass on, with the letters of Knuth's algorithm 5.2.2M.
template <int Top, int P, int Q, int R, int D, class T, int Count>
__device__ __forceinline__ void merge_exchange(T (&values)[Count]) {
#pragma unroll
  for (int i = 0; i + D < Count; ++i) {
    if ((i & P) == R) {
      const T low = minimum(values[i], values[i + D]);
      values[i + D] = maximum(values[i], values[i + D]);
      values[i] = low;
    }
  }
  if constexpr (Q > P) {
    merge_exchange<Top, P, Q / 2, P, Q - P>(values);
  } else if constexpr (P > 1) {
    merge_exchange<Top, P / 2, Top, 0, P / 2>(values);
  }
}

// The greatest power of two under `Count`, or 1.
template <int Count>
constexpr int top_bit = 2 * top_bit<(Count + 1) / 2>;
template <>
[[maybe_unused]] constexpr int top_bit<2> = 1;
template <>
[[maybe_unused]] constexpr int top_bit<1> = 1;

// The value of rank Count / 2, or NaN if any is. The compiler drops what the rest of the sort
// would take, and the values are left in disorder.
template <class T, int Count>
__device__ __forceinline__ T median_of(T (&values)[Count]) {
  constexpr int top = top_bit<Count>;
  merge_exchange<top, top, top, 0, top>(values);
  return values[Count / 2];
}

// The same among the values that are counted, of which there is at least one. The others go to
// either end in turn, which leaves that median in the middle.
template <class T, int Count>
__device__ __forceinline__ T median_of_counted(T (&values)[Count], const bool (&counted)[Count]) {
  bool goes_low = Count % 2 == 0;
#pragma unroll
  for (int i = 0; i < Count; ++i) {
    values[i] = counted[i] ? values[i] : goes_low ? lowest<T>() : highest<T>();
    goes_low = goes_low == counted[i];
  }
  return median_of(values);
}
