#include "keys.cuh"
// The medians of large windows. A block sorts its tile once. As a window slides, only two of its
// faces change how many of its samples lie below the last median, and the next is a short walk
// along the sorted tile from there.

// One axis of a tile, in the tile's own places.
struct RankedAxis {
  int window, outputs, first_counted, end_counted;

  struct Range {
    int first, count;

    __device__ __forceinline__ int end() const { return first + count; }
    __device__ __forceinline__ bool holds(unsigned place) const {
      return place - first < unsigned(count);
    }
  };

  __device__ __forceinline__ Range counted(int output) const {
    const int first = output > first_counted ? output : first_counted;
    return {first, (output + window < end_counted ? output + window : end_counted) - first};
  }
};

// The tile is A x B x C, all powers of two. Windows slide along the first axis.
template <class T, int A, int B, int C, int Threads>
class RankedTile {
  using Key = typename Keys<T>::Key;
  using Range = RankedAxis::Range;

  static constexpr int size = A * B * C;
  static constexpr Key nan_key = ~Key(0);
  static constexpr unsigned short nan_rank = 0xffff;

 public:
  static constexpr int shared_bytes = size * (sizeof(Key) + 2 * sizeof(short));

  template <class SampleAt>
  __device__ static void load(SampleAt sample_at) {
#pragma unroll 4
    for (int place = threadIdx.x; place < size; place += Threads) {
      const T sample = sample_at(place / (B * C), place / C % B, place % C);
      keys()[place] = is_nan(sample) ? nan_key : Keys<T>::of(sample);
      places()[place] = place;
    }
    __syncthreads();
    sort();
    for (int rank = threadIdx.x; rank < size; rank += Threads) {
      ranks()[places()[rank]] = is_float<T> && keys()[rank] == nan_key ? nan_rank : rank;
    }
    __syncthreads();
  }

  // Calls put(a, b, c, median). Each line of outputs is cut into enough runs to busy the threads.
  template <class Put>
  __device__ static void for_each_median(RankedAxis a, RankedAxis b, RankedAxis c, Put put) {
    const int lines = b.outputs * c.outputs;
    const int runs = lines < Threads ? Threads / lines : 1, run = (a.outputs + runs - 1) / runs;
    for (int task = threadIdx.x; task < lines * runs; task += Threads) {
      const int row = task % lines / c.outputs, column = task % c.outputs;
      const int first = task / lines * run, end = lesser(first + run, a.outputs);
      Window window{{a.counted(first).first, 0}, b.counted(row), c.counted(column)};
      for (int output = first; output < end; ++output) {
        window.move_to(a.counted(output));
        put(output, row, column, window.median());
      }
    }
  }

 private:
  struct Window {
    Range a, b, c;
    int pivot = size / 2;  // a rank
    int below = 0, nans = 0;

    __device__ __forceinline__ void move_to(Range next) {
      for (int face = a.end(); face < next.end(); ++face) {
        count_face(face, 1);
      }
      for (int face = a.first; face < next.first; ++face) {
        count_face(face, -1);
      }
      a = next;
    }

    __device__ __forceinline__ void count_face(int face, int sign) {
      for (int row = b.first; row < (B > 1 ? b.end() : 1); ++row) {
        for (int column = c.first; column < (C > 1 ? c.end() : 1); ++column) {
          const int rank = ranks()[(face * B + row) * C + column];
          below += rank < pivot ? sign : 0;
          nans += is_float<T> && rank == nan_rank ? sign : 0;
        }
      }
    }

    __device__ __forceinline__ bool holds_pivot() const {
      const unsigned place = places()[pivot];
      return a.holds(place / (B * C)) & (B == 1 || b.holds(place / C % B)) &
             (C == 1 || c.holds(place % C));
    }

    __device__ __forceinline__ T median() {
      if (nans > 0) {
        return Keys<T>::number(nan_key);
      }
      const int wanted = a.count * b.count * c.count / 2;
      while (below > wanted) {
        --pivot;
        below -= holds_pivot();
      }
      for (; below + holds_pivot() <= wanted; ++pivot) {
        below += holds_pivot();
      }
      return Keys<T>::number(keys()[pivot]);
    }
  };

  // Bitonic. The first step of each merge mirrors the upper half, so that all runs ascend.
  __device__ static void sort() {
    for (int run = 2; run <= size; run *= 2) {
      for (int gap = run / 2; gap > 0; gap /= 2) {
#pragma unroll
        for (int turn = 0; turn < size / 2 / Threads; ++turn) {
          const int pair = turn * Threads + threadIdx.x, low = pair + (pair & -gap);
          order(low, low ^ (2 * gap == run ? run - 1 : gap));
        }
        __syncthreads();
      }
    }
  }

  __device__ __forceinline__ static void order(int low, int high) {
    const Key first = keys()[low], second = keys()[high];
    if (second < first) {
      const unsigned short place = places()[low];
      places()[low] = places()[high];
      places()[high] = place;
      keys()[low] = second;
      keys()[high] = first;
    }
  }

  // By rank, once they are sorted.
  __device__ __forceinline__ static Key* keys() { return dynamic_shared<Key>(); }
  __device__ __forceinline__ static unsigned short* places() {
    return reinterpret_cast<unsigned short*>(keys() + size);
  }
  // By place.
  __device__ __forceinline__ static unsigned short* ranks() { return places() + size; }
};
