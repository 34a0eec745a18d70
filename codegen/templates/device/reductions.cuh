#include "arithmetic.cuh"
#include "sums.cuh"
// Reductions. A state is made from no element, or from one and its index, and merges with another.

// Of integers, or of single precision in double.
template <class T>
struct Sum {
  Wide<T> sum;

  __device__ static Sum none() { return {}; }
  __device__ static Sum of(T x, long long /*index*/) { return {convert<Wide<T>>(x)}; }
  __device__ Wide<T> result() const { return sum; }
  __device__ Sum merged(Sum other) const {
    if constexpr (is_same<T, long long>) {
      return {wrapping_add(sum, other.sum)};
    } else {
      return {sum + other.sum};
    }
  }
};

// Of double precision. Knuth's two-sum gives the exact error of each addition.
template <class T>
struct CompensatedSum {
  T sum;
  T error;

  __device__ static CompensatedSum none() { return {}; }
  __device__ static CompensatedSum of(T x, long long /*index*/) { return {x, T{}}; }
  __device__ T result() const { return is_finite(error) ? sum + error : sum; }
  __device__ CompensatedSum merged(CompensatedSum other) const {
    const T total = sum + other.sum;
    const T taken = total - sum;
    return {total, error + other.error + ((sum - (total - taken)) + (other.sum - taken))};
  }
};

template <class T>
struct Product {
  Wide<T> product;

  __device__ static Product none() { return {convert<Wide<T>>(1)}; }
  __device__ static Product of(T x, long long /*index*/) { return {convert<Wide<T>>(x)}; }
  __device__ Wide<T> result() const { return product; }
  __device__ Product merged(Product other) const { return {multiply(product, other.product)}; }
};

// The largest or least element. NaN beats every number.
template <class T, bool Largest>
struct Extreme {
  T value;

  __device__ static Extreme none() {
    // Integers saturate.
    const float worst = Largest ? -infinity<float>() : infinity<float>();
    return {is_same<T, bool> ? T(!Largest) : convert<T>(worst)};
  }
  __device__ static Extreme of(T x, long long /*index*/) { return {x}; }
  __device__ T result() const { return value; }
  __device__ Extreme merged(Extreme other) const {
    return {Largest ? maximum(value, other.value) : minimum(value, other.value)};
  }
};

// The index of the first such element.
template <class T, bool Largest>
struct FirstExtreme {
  T value;
  long long index;

  __device__ static FirstExtreme none() { return {Extreme<T, Largest>::none().value, ~0ULL >> 1}; }
  __device__ static FirstExtreme of(T x, long long index) { return {x, index}; }
  __device__ long long result() const { return index; }
  __device__ bool beats(FirstExtreme other) const {
    return !is_nan(other.value) &&
           (is_nan(value) || (Largest ? value > other.value : value < other.value));
  }
  __device__ FirstExtreme merged(FirstExtreme other) const {
    return beats(other) || (!other.beats(*this) && index < other.index) ? *this : other;
  }
};

// A thread's place among those that reduce together. A block holds Threads / size teams, where the
// size is a power of two. Each takes one output, and shares its terms with `parts` - 1 teams of
// other blocks. With `Across`, neighbouring threads have neighbouring outputs, and else terms.
template <int Threads, bool Across>
struct Team {
  unsigned size;
  unsigned parts;

  __device__ int bits() const { return __popc(size - 1); }
  __device__ int team_bits() const { return __popc(Threads - 1) - bits(); }
  __device__ unsigned member() const {
    return Across ? threadIdx.x >> team_bits() : threadIdx.x & (size - 1);
  }
  // Neighbouring blocks read neighbouring memory too.
  __device__ unsigned part() const {
    return parts == 1 ? 0 : Across ? blockIdx.x / (gridDim.x / parts) : blockIdx.x % parts;
  }
  __device__ long long output() const {
    const long long group = parts == 1 ? blockIdx.x
                            : Across   ? blockIdx.x % (gridDim.x / parts)
                                       : blockIdx.x / parts;
    const unsigned team = Across ? threadIdx.x & ((1 << team_bits()) - 1) : threadIdx.x >> bits();
    return (group << team_bits()) + team;
  }

  // Of the team's part of state_of(0), ..., state_of(terms - 1), in an order that only the sizes
  // decide. Member 0 gets the result. All the threads of the block must call it.
  template <class State, int Batch, class StateOf>
  __device__ __forceinline__ State reduce(long long terms, StateOf state_of) const {
    State state = State::none();
    const int span = Batch * size;
    long long first = part() * span + member();
    for (; first + span - size < terms; first += parts * span) {
      State batch[Batch];  // their loads are in flight together
#pragma unroll
      for (int i = 0; i < Batch; ++i) {
        batch[i] = state_of(first + i * size);
      }
#pragma unroll
      for (int i = 0; i < Batch; ++i) {
        state = state.merged(batch[i]);
      }
    }
#pragma unroll
    for (int i = 0; i < Batch - 1; ++i) {
      if (first + i * size < terms) {
        state = state.merged(state_of(first + i * size));
      }
    }
    return over_members(state);
  }

  template <class State>
  __device__ __forceinline__ State over_members(State state) const {
    __shared__ State states[Threads];
    const unsigned own = member();
    const unsigned pitch = Across ? 1 << team_bits() : 1;
    for (unsigned half = size / 2; half > 0; half /= 2) {
      if (own >= half && own < 2 * half) {
        states[threadIdx.x] = state;
      }
      __syncthreads();
      if (own < half) {
        state = state.merged(states[threadIdx.x + half * pitch]);
      }
    }
    return state;
  }
};
