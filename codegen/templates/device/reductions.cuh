#include "arithmetic.cuh"
#include "sums.cuh"
// The states of reductions. Each is made from one element and its index, and merges with another.

template <class T>
struct Sum {
  Wide<T> value;

  __device__ static Sum of(T x, long long /*index*/) { return {convert<Wide<T>>(x)}; }
  __device__ Sum merged(Sum other) const {
    if constexpr (is_same<T, long long>) {
      return {wrapping_add(value, other.value)};
    } else {
      return {value + other.value};
    }
  }
};

template <class T>
struct Product {
  Wide<T> value;

  __device__ static Product of(T x, long long /*index*/) { return {convert<Wide<T>>(x)}; }
  __device__ Product merged(Product other) const { return {multiply(value, other.value)}; }
};

// The first largest or least element. NaN beats every number.
template <class T, bool Largest>
struct Extreme {
  T value;
  long long index;

  __device__ static Extreme of(T x, long long index) { return {x, index}; }
  __device__ bool beats(Extreme other) const {
    return !is_nan(other.value) &&
           (is_nan(value) || (Largest ? value > other.value : value < other.value));
  }
  __device__ Extreme merged(Extreme other) const {
    return beats(other) || (!other.beats(*this) && index < other.index) ? *this : other;
  }
};

template <class T>
using Least = Extreme<T, false>;
template <class T>
using Largest = Extreme<T, true>;

// Reduces state_of(0), ..., state_of(count - 1). A team is one thread or a whole block; its first
// thread gets the result.
template <class State, int Team, class StateOf>
__device__ State reduce(long long count, StateOf state_of) {
  const int member = threadIdx.x % Team;
  State state = state_of(lesser(member, count - 1));
  for (long long i = member + Team; i < count; i += Team) {
    state = state.merged(state_of(i));
  }
  if constexpr (Team > 1) {
    __shared__ State states[Team];
    for (int half = Team / 2; half > 0; half /= 2) {
      if (member >= half && member < 2 * half) {
        states[member] = state;
      }
      __syncthreads();
      if (member < half && member + half < count) {
        state = state.merged(states[member + half]);
      }
    }
  }
  return state;
}
