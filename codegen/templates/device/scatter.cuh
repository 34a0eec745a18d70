#include "reductions.cuh"
#include "sampling.cuh"
// Sums by index. The totals are the states of a reduction, and are as accurate.

// Gives what was there before.
template <class T>
__device__ __forceinline__ T fetch_add(T* at, T x) {
  if constexpr (is_complex<T>) {
    return {atomicAdd(&at->re, x.re), atomicAdd(&at->im, x.im)};
  } else if constexpr (is_same<T, long long>) {
    return atomicAdd(reinterpret_cast<unsigned long long*>(at), x);
  } else {
    return atomicAdd(at, x);
  }
}

template <class T, class Part>
__device__ __forceinline__ void add_atomically(Sum<T>* total, Sum<Part> part) {
  fetch_add<Wide<T>>(&total->sum, part.sum);
}

// What was there before tells by how much the addition was rounded.
template <class T>
__device__ __forceinline__ void add_atomically(CompensatedSum<T>* total, CompensatedSum<T> part) {
  const CompensatedSum<T> before{fetch_add(&total->sum, part.sum), T{}};
  fetch_add(&total->error, before.merged(part).error);
}

// Integers wrap.
template <class T, class State>
__device__ __forceinline__ T plus_total(T base, State total) {
  const auto sum = total.merged(State::of(base, 0)).result();
  if constexpr (is_float<T> || is_complex<T>) {
    return convert<T>(sum);
  } else {
    return static_cast<T>(sum);
  }
}

template <class T>
__device__ __forceinline__ T plus_multiple(T base, Sum<long long> count, T value) {
  if constexpr (is_float<T> || is_complex<T>) {
    const auto added = multiply(convert<Wide<T>>(count.sum), convert<Wide<T>>(value));
    return count.sum == 0 ? base : convert<T>(convert<Wide<T>>(base) + added);
  } else {
    return wrapping_add(base, multiply(static_cast<T>(count.sum), value));
  }
}

[[maybe_unused]] constexpr long long dropped = -1;  // the bin of a term whose index is out of range

template <class State>
struct Term {
  long long bin;
  State amount;
};

// Calls `deposit` with the thread's share of the terms. It joins those that follow each other into
// one bin, which is where contention would be worst.
template <int Threads, int Batch, class State, class TermAt, class Deposit>
__device__ __forceinline__ void deposit_terms(long long terms, TermAt term_at, Deposit deposit) {
  Term<State> run{dropped, State::none()};
  constexpr long long span = Threads * Batch;
  for (long long first = blockIdx.x * span + threadIdx.x; first < terms;
       first += gridDim.x * span) {
    const int left = lesser(terms - first, span);
    Term<State> batch[Batch];  // their loads are in flight together
#pragma unroll
    for (int i = 0; i < Batch; ++i) {
      batch[i] = term_at(first + (i * Threads < left ? i * Threads : 0));
    }
#pragma unroll
    for (int i = 0; i < Batch; ++i) {
      if (i * Threads >= left || batch[i].bin == dropped) {
        continue;
      }
      if (batch[i].bin == run.bin) {
        run.amount = run.amount.merged(batch[i].amount);
        continue;
      }
      if (run.bin != dropped) {
        deposit(run);
      }
      run = batch[i];
    }
  }
  if (run.bin != dropped) {
    deposit(run);
  }
}

// Adds term_at(0), ..., term_at(terms - 1) to the totals. Unless `copies` is 0, the block first
// adds them to that many copies of the bins in shared memory, a power of two, one for each lane.
template <int Threads, int Batch, class Part, class State, class TermAt>
__device__ __forceinline__ void scatter_terms(State* totals, long long terms, long long bins,
                                              int copies, TermAt term_at) {
  if (copies == 0) {
    deposit_terms<Threads, Batch, Part>(
        terms, term_at, [&](Term<Part> term) { add_atomically(totals + term.bin, term.amount); });
    return;
  }
  Part* const parts = dynamic_shared<Part>();
  for (int i = threadIdx.x; i < int(bins) * copies; i += Threads) {
    parts[i] = Part::none();
  }
  __syncthreads();
  Part* const own = parts + (threadIdx.x & (copies - 1));
  deposit_terms<Threads, Batch, Part>(terms, term_at, [&](Term<Part> term) {
    add_atomically(own + int(term.bin) * copies, term.amount);
  });
  __syncthreads();
  for (int bin = threadIdx.x; bin < int(bins); bin += Threads) {
    Part sum = Part::none();
    for (int i = 0; i < copies; ++i) {
      sum = sum.merged(parts[bin * copies + ((bin + i) & (copies - 1))]);  // in different banks
    }
    if (sum.result() != Part::none().result()) {
      add_atomically(totals + bin, sum);
    }
  }
}

// A block's rows, in an order in which most of those with one destination are neighbours.
template <int Threads, int Rows>
struct SortedRows {
  int destinations[Rows];
  unsigned short rows[Rows];
  int starts[Threads];  // of a bucket for each thread
  int count;            // without those that are dropped

  // A counting sort by the destination's last bits. The order of the buckets does not matter.
  template <class DestinationOf>
  __device__ __forceinline__ void sort(int given, DestinationOf destination_of) {
    constexpr int each = Rows / Threads;
    int own[each];
    int ranks[each];
#pragma unroll
    for (int i = 0; i < each; ++i) {
      const int row = threadIdx.x + i * Threads;
      own[i] = row < given ? destination_of(row) : dropped;
    }
    starts[threadIdx.x] = 0;
    if (threadIdx.x == 0) {
      count = 0;
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < each; ++i) {
      ranks[i] = own[i] == dropped ? 0 : atomicAdd(&starts[own[i] % Threads], 1);
    }
    __syncthreads();
    starts[threadIdx.x] = atomicAdd(&count, starts[threadIdx.x]);
    __syncthreads();
#pragma unroll
    for (int i = 0; i < each; ++i) {
      if (own[i] != dropped) {
        const int place = starts[own[i] % Threads] + ranks[i];
        destinations[place] = own[i];
        rows[place] = threadIdx.x + i * Threads;
      }
    }
    __syncthreads();
  }
};

// Adds `Items` columns a lane, from `first_column` on, of a block's sorted rows to the totals. A
// warp keeps its sums in registers until the destination changes.
template <int Items, int Batch, int Threads, int Rows, class State, class ValueAt>
__device__ __forceinline__ void scatter_rows(State* totals, const SortedRows<Threads, Rows>& sorted,
                                             long long first_column, long long columns,
                                             ValueAt value_at) {
  constexpr int warps = Threads / 32;
  const int lane = threadIdx.x % 32;
  const int begin = sorted.count * int(threadIdx.x / 32) / warps;
  const int end = sorted.count * int(threadIdx.x / 32 + 1) / warps;
  const int width = lesser(columns - first_column, 32 * Items);
  if (begin == end || lane >= width) {
    return;
  }
  State sums[Items] = {};
  int destination = sorted.destinations[begin];
  const auto deposit = [&] {
    State* const row = totals + destination * columns + first_column + lane;
#pragma unroll
    for (int item = 0; item < Items; ++item) {
      if (lane + 32 * item < width) {
        add_atomically(row + 32 * item, sums[item]);
      }
      sums[item] = State::none();
    }
  };
  for (int first = begin; first < end; first += Batch) {
    decltype(value_at(0, 0)) values[Batch][Items];  // their loads are in flight together
#pragma unroll
    for (int i = 0; i < Batch; ++i) {
      const int row = sorted.rows[first + i < end ? first + i : first];
#pragma unroll
      for (int item = 0; item < Items; ++item) {
        const int column = lane + (lane + 32 * item < width ? 32 * item : 0);
        values[i][item] = value_at(row, first_column + column);
      }
    }
#pragma unroll
    for (int i = 0; i < Batch; ++i) {
      if (first + i < end) {
        if (sorted.destinations[first + i] != destination) {
          deposit();
          destination = sorted.destinations[first + i];
        }
#pragma unroll
        for (int item = 0; item < Items; ++item) {
          sums[item] = sums[item].merged(State::of(values[i][item], 0));
        }
      }
    }
  }
  deposit();
}
