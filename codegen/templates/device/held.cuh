#include "reductions.cuh"
// Small matrices in registers. All loops are unrolled, so every index is known when compiling.

// Neighbouring lanes of a warp share an item.
template <int Lanes>
__device__ __forceinline__ int own_lane() {
  return threadIdx.x % Lanes;
}

template <int Lanes, class T>
__device__ __forceinline__ T read_item_lane(T value, int lane) {
  const Pack<T, sizeof(T) < 4 ? 4 / sizeof(T) : 1> words{value};
  return read_lane(words, threadIdx.x % 32 - own_lane<Lanes>() + lane).items[0];
}

// Lanes that shuffle must leave a loop together.
template <int Lanes>
__device__ __forceinline__ bool all_lanes(bool test) {
  int all = test;
#pragma unroll
  for (int bit = 1; Lanes > 1 && bit < 32; bit *= 2) {
    all &= from_lane(all, bit);
  }
  return all != 0;
}

// Column c lies in slot c / Lanes of lane c % Lanes. Spare slots hold numbers that mean nothing.
template <class T, int Rows, int Columns, int Lanes = 1>
struct Held {
  using Element = T;
  static constexpr int rows = Rows;
  static constexpr int columns = Columns;
  static constexpr int lanes = Lanes;
  static constexpr int slots = (Columns + Lanes - 1) / Lanes;

  T held[Rows][slots];

  __device__ static int column(int slot) { return slot * Lanes + own_lane<Lanes>(); }
  __device__ static bool is_used(int slot) {
    return (slot + 1) * Lanes <= Columns || column(slot) < Columns;
  }

  __device__ __forceinline__ T own(int row, int slot) const { return held[row][slot]; }

  // All lanes must ask for the same element.
  __device__ __forceinline__ T operator()(int row, int c) const {
    if constexpr (Lanes == 1) {
      return held[row][c];
    } else {
      return read_item_lane<Lanes>(held[row][c / Lanes], c % Lanes);
    }
  }

  // From element(row, slot).
  template <class Function>
  __device__ __forceinline__ static Held of(Function element) {
    Held result;
#pragma unroll
    for (int row = 0; row < Rows; ++row) {
#pragma unroll
      for (int slot = 0; slot < slots; ++slot) {
        result.held[row][slot] = element(row, slot);
      }
    }
    return result;
  }

  // From element(row, column), which each lane calls for its own columns.
  template <class Function>
  __device__ __forceinline__ static Held load(Function element) {
    return of([&](int row, int slot) { return element(row, is_used(slot) ? column(slot) : 0); });
  }

  // The same, but all lanes call it for all columns, so that it may read other lanes.
  template <class Function>
  __device__ __forceinline__ static Held deal(Function element) {
    return of([&](int row, int slot) {
      T kept = element(row, slot * Lanes);
#pragma unroll
      for (int lane = 1; lane < Lanes; ++lane) {
        if (slot * Lanes + lane < Columns) {
          const T other = element(row, slot * Lanes + lane);
          kept = own_lane<Lanes>() == lane ? other : kept;
        }
      }
      return kept;
    });
  }

  __device__ __forceinline__ Held<T, Rows, Columns> whole() const {
    return Held<T, Rows, Columns>::of([&](int row, int c) { return (*this)(row, c); });
  }

  // Calls take(row, column, element) for the lane's own.
  template <class Function>
  __device__ __forceinline__ void visit(Function take) const {
#pragma unroll
    for (int row = 0; row < Rows; ++row) {
#pragma unroll
      for (int slot = 0; slot < slots; ++slot) {
        if (is_used(slot)) {
          take(row, column(slot), held[row][slot]);
        }
      }
    }
  }
};

// Bit for bit, so that NaN is itself and 0 is not -0.
template <class T>
__device__ __forceinline__ bool is_identical(T a, T b) {
  if constexpr (is_complex<T>) {
    return is_identical(a.re, b.re) && is_identical(a.im, b.im);
  } else if constexpr (is_same<T, float>) {
    return __float_as_int(a) == __float_as_int(b);
  } else if constexpr (is_same<T, double>) {
    return __double_as_longlong(a) == __double_as_longlong(b);
  } else if constexpr (is_same<T, Half>) {
    return a.bits == b.bits;
  } else {
    return a == b;
  }
}

template <class T, int Rows, int Columns, int Lanes>
__device__ __forceinline__ bool is_identical(const Held<T, Rows, Columns, Lanes>& a,
                                             const Held<T, Rows, Columns, Lanes>& b) {
  bool all = true;
#pragma unroll
  for (int row = 0; row < Rows; ++row) {
#pragma unroll
    for (int slot = 0; slot < a.slots; ++slot) {
      all &= !a.is_used(slot) || is_identical(a.own(row, slot), b.own(row, slot));
    }
  }
  return all;
}

// A state as in reductions.cuh, for terms so few that they are added in their own precision.
template <class T>
struct ShortSum {
  T sum;

  __device__ static ShortSum none() { return {}; }
  __device__ static ShortSum of(T x, long long /*index*/) { return {x}; }
  __device__ T result() const { return sum; }
  __device__ ShortSum merged(ShortSum other) const {
    if constexpr (is_same<T, long long>) {
      return {wrapping_add(sum, other.sum)};
    } else {
      return {sum + other.sum};
    }
  }
};

// A product that the compiler may fuse with a sum.
template <class T>
__device__ __forceinline__ T fusible_product(T a, T b) {
  if constexpr (is_float<T>) {
    return a * b;
  } else {
    return multiply(a, b);
  }
}

// Long runs are halved, which keeps the error of a sum within its bound.
template <int First, int Count, class Function>
__device__ __forceinline__ auto merge_states(Function state_of) {
  if constexpr (Count > 32) {
    const auto first = merge_states<First, Count / 2>(state_of);
    return first.merged(merge_states<First + Count / 2, Count - Count / 2>(state_of));
  } else {
    auto state = state_of(First);
#pragma unroll
    for (int k = 1; k < Count; ++k) {
      state = state.merged(state_of(First + k));
    }
    return state;
  }
}

// Reduces term(k).
template <class State, int Count, class Function>
__device__ __forceinline__ auto fold(Function term) {
  return merge_states<0, Count>([&](int k) { return State::of(term(k), k); }).result();
}

// Reduces term(k, slot) over the lanes too, which all get one result. It is laid out as `Like`.
template <class State, int Count, class Like, class Function>
__device__ __forceinline__ auto fold_across(Function term) {
  State state = merge_states<0, Count * Like::slots>([&](int number) {
    const int k = number / Like::slots;
    const int slot = number % Like::slots;
    const State own = State::of(term(k, slot), k * Like::columns + Like::column(slot));
    return Like::is_used(slot) ? own : State::none();
  });
#pragma unroll
  for (int bit = 1; bit < Like::lanes; bit *= 2) {
    const int lane = own_lane<Like::lanes>();
    const State other = read_item_lane<Like::lanes>(state, lane ^ bit);
    if constexpr (is_same<State, ShortSum<typename Like::Element>>) {
      state = state.merged(other);
    } else {  // in one order, since other merges may not commute bit for bit
      state = (lane & bit) == 0 ? state.merged(other) : other.merged(state);
    }
  }
  return state.result();
}

// The sums over k of a(row, k) * b(row, k, slot).
template <class Result, int Terms, class A, class B>
__device__ __forceinline__ Result matrix_product(A a, B b) {
  using State = ShortSum<typename Result::Element>;
  Result result;
#pragma unroll
  for (int row = 0; row < Result::rows; ++row) {
#pragma unroll
    for (int k = 0; k < Terms; ++k) {
      const auto factor = a(row, k);
#pragma unroll
      for (int slot = 0; slot < Result::slots; ++slot) {
        auto& sum = result.held[row][slot];
        const auto term = fusible_product(factor, b(row, k, slot));
        sum = k == 0 ? term : State{sum}.merged({term}).sum;
      }
    }
  }
  return result;
}
