#include "arithmetic.cuh"
#include "factors.cuh"
// A block's tile of a matrix product. Panels of both factors pass through a ring of stages in
// shared memory, and the sums stay in registers.
//
// A warp takes groups of 32 rows and of 32 columns. In each, a lane has the 4 rows from
// 4 * (lane / 4) on, and the 8 columns from 8 * (lane % 4) on.

// `Cores` adds the product of two panels, which start at the warp's first lines, to the sums.
// These cores are the plain multiply-adds, for any type.
struct FmaCores {
  static constexpr int gap = 4;
  static constexpr bool keeps_infinities = true;

  // How many terms one running sum may take within the error bound, or 0 for any number.
  template <class T>
  __device__ static constexpr int run() {
    if (is_same<T, long long>) return 0;
    return is_same<T, float> ? 128 : is_same<T, Complex<float>> ? 32 : 256;
  }

  template <int Depth, class T, int Rows, int Columns, class Left, class Right>
  __device__ __forceinline__ static void add(T (&sums)[Rows][Columns], Left left, Right right) {
    const unsigned lane = threadIdx.x % 32;
    left = left.from(lane / 4 * 4, 0);
    right = right.from(lane % 4 * 8, 0);
    constexpr int unrolled = Rows * Columns * sizeof(T) <= 256 ? 4 : 1;  // to fit the code's cache
#pragma unroll unrolled
    for (int first_k = 0; first_k < Depth; first_k += 4) {
      T a[Rows / 4][4][4];
      T b[Columns / 4][4][4];
#pragma unroll
      for (int i = 0; i < Rows / 4; ++i) {
        left.from(32 * i, first_k).read(a[i]);
      }
#pragma unroll
      for (int j = 0; j < Columns / 4; ++j) {
        right.from(j / 2 * 32 + j % 2 * 4, first_k).read(b[j]);
      }
#pragma unroll
      for (int term = 0; term < 4 * Rows * Columns; ++term) {
        const int k = term / (Rows * Columns), i = term / Columns % Rows, j = term % Columns;
        sums[i][j] = plus_product(sums[i][j], a[i / 4][i % 4][k], b[j / 4][j % 4][k]);
      }
    }
  }

  template <class T>
  __device__ __forceinline__ static T plus_product(T sum, T a, T b) {
    if constexpr (is_same<T, long long>) {
      return wrapping_add(sum, multiply(a, b));
    } else {
      return add_product(sum, a, b);
    }
  }
};

// The totals of a thread's finished runs. They are needed so seldom that they lie in local memory.
template <class T, int Rows, int Columns>
class RunTotals {
 public:
  __device__ __forceinline__ void clear() {
    for_each([](T& total, int, int) { total = T{}; });
  }

  // Takes a run, and leaves the rounding error of that for the next one to start from, as Kahan.
  __device__ __forceinline__ void take(T (&sums)[Rows][Columns]) {
    for_each([&](T& total, int i, int j) {
      const T next = total + sums[i][j];
      sums[i][j] = is_finite(next) ? sums[i][j] - (next - total) : T{};
      total = next;
    });
  }

  __device__ __forceinline__ void add_to(T (&sums)[Rows][Columns]) {
    for_each([&](T& total, int i, int j) { sums[i][j] = sums[i][j] + total; });
  }

 private:
  template <class Visit>
  __device__ __forceinline__ void for_each(const Visit& visit) {
    Pack<T, 4>* const packs = packs_ + pinned(0);  // which keeps them out of the registers
#pragma unroll
    for (int at = 0; at < Rows * Columns; at += 4) {
      Pack<T, 4> four = packs[at / 4];
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        visit(four.items[j], at / Columns, at % Columns + j);
      }
      packs[at / 4] = four;
    }
  }

  Pack<T, 4> packs_[Rows * Columns / 4];
};

template <class T, class Cores, int WarpsDown, int WarpsAcross, int RowGroups, int ColumnGroups,
          int Depth, int Stages>
class ProductTile {
 public:
  static constexpr int threads = 32 * WarpsDown * WarpsAcross;
  static constexpr int rows = 32 * WarpsDown * RowGroups;
  static constexpr int columns = 32 * WarpsAcross * ColumnGroups;
  static constexpr int own_rows = 4 * RowGroups;
  static constexpr int own_columns = 8 * ColumnGroups;
  using Sums = T[own_rows][own_columns];

  template <int Lines, bool AlongLines>
  using PanelOf = Panel<T, Lines, Depth, threads, Cores::gap, AlongLines>;
  static constexpr int stage = PanelOf<rows, true>::elements + PanelOf<columns, true>::elements;
  static constexpr int pitch = 36;  // of a group on its way out
  static constexpr int shared_bytes = greater(Stages * stage, threads* pitch) * sizeof(T);

  // Where sums[i][j] lies in the tile.
  __device__ static int row(int i) {
    return warp_row() + i / 4 * 32 + threadIdx.x % 32 / 4 * 4 + i % 4;
  }
  __device__ static int column(int j) {
    return warp_column() + j / 8 * 32 + threadIdx.x % 4 * 8 + j % 8;
  }

  // For the whole block. Shared memory must be free before, and is so after.
  template <class A, class B>
  __device__ __forceinline__ static void multiply(Sums& sums, const A& a, const B& b,
                                                  long long length, T* shared) {
    multiply_on<Cores>(sums, a, b, length, shared);
    if constexpr (!Cores::keeps_infinities) {
      T zero = 0;
#pragma unroll
      for (int at = 0; at < own_rows * own_columns; ++at) {
        zero = fma(sums[at / own_columns][at % own_columns], T(0), zero);
      }
      if (__syncthreads_or(is_nan(zero))) {
        multiply_on<FmaCores>(sums, a, b, length, shared);
      }
    }
  }

  // Calls visit(row, column, sum) within the extents, with neighbouring lanes on neighbouring
  // columns. The block must meet at a barrier before it uses shared memory again.
  template <class Visit>
  __device__ __forceinline__ static void for_each(const Sums& sums, long long height,
                                                  long long width, T* shared, const Visit& visit) {
    const int lane = threadIdx.x % 32;
    T* const group = shared + (threadIdx.x - lane) * pitch;
#pragma unroll
    for (int at = 0; at < RowGroups * ColumnGroups; ++at) {
      const int down = at / ColumnGroups, across = at % ColumnGroups;
#pragma unroll
      for (int pack = 0; pack < 8; ++pack) {
        const T* const four = &sums[4 * down + pack / 2][8 * across + pack % 2 * 4];
        T* const place = group + (lane / 4 * 4 + pack / 2) * pitch + lane % 4 * 8 + pack % 2 * 4;
        *reinterpret_cast<Pack<T, 4>*>(place) = {{four[0], four[1], four[2], four[3]}};
      }
      __syncwarp();
      const int top = warp_row() + 32 * down;
      const int own_column = warp_column() + 32 * across + lane;
      const int count = own_column < width ? static_cast<int>(lesser(height - top, 32)) : 0;
#pragma unroll 4
      for (int i = 0; i < count; ++i) {
        visit(top + i, own_column, group[i * pitch + lane]);
      }
      __syncwarp();
    }
  }

 private:
  __device__ static int warp_row() { return threadIdx.x / 32 / WarpsAcross * 32 * RowGroups; }
  __device__ static int warp_column() { return threadIdx.x / 32 % WarpsAcross * 32 * ColumnGroups; }

  template <class On, class A, class B>
  __device__ __forceinline__ static void multiply_on(Sums& sums, const A& a, const B& b,
                                                     long long length, T* shared) {
    using Left = PanelOf<rows, A::along_lines>;
    using Right = PanelOf<columns, B::along_lines>;
    const auto depth_at = [&](long long k) { return static_cast<int>(lesser(length - k, Depth)); };
    const auto start = [&](int slot, long long k) {
      if (k < length) {
        a.start(Left{shared + slot * stage}, k, depth_at(k));
        b.start(Right{shared + slot * stage + Left::elements}, k, depth_at(k));
      }
      commit_copies();
    };
#pragma unroll 1
    for (int slot = 0; slot < Stages - 1; ++slot) {
      start(slot, slot * Depth);
    }

    constexpr int run = On::template run<T>();
    static_assert(run % Depth == 0);
    RunTotals<T, own_rows, own_columns> totals;
    if constexpr (run > 0) {
      if (length > run) totals.clear();
    }
#pragma unroll
    for (int at = 0; at < own_rows * own_columns; ++at) {
      sums[at / own_columns][at % own_columns] = T{};
    }
    int slot = 0;
    for (long long k = 0;;) {
      const long long end = run > 0 ? lesser(k + run, length) : length;
#pragma unroll 1
      for (; k < end; k += Depth, slot = slot + 1 < Stages ? slot + 1 : 0) {
        const Left left{shared + slot * stage};
        const Right right{left.items + Left::elements};
        wait_for_copies<Stages - 2>();
        a.finish(left, k, depth_at(k));
        b.finish(right, k, depth_at(k));
        __syncthreads();
        start(slot > 0 ? slot - 1 : Stages - 1, k + (Stages - 1) * Depth);
        On::template add<Depth>(sums, left.from(warp_row(), 0), right.from(warp_column(), 0));
      }
      if (end == length) break;
      if constexpr (run > 0) totals.take(sums);
    }
    if constexpr (run > 0) {
      if (length > run) totals.add_to(sums);
    }
    __syncthreads();
  }
};

// Blocks that run together take a band of tiles, so that they share both factors in the L2 cache.
struct TilePlace {
  long long down, across;

  __device__ TilePlace(unsigned number, unsigned tiles_down, unsigned tiles_across) {
    constexpr unsigned band = 16;
    const unsigned top = number / tiles_across / band * band;
    const unsigned height = tiles_down - top < band ? tiles_down - top : band;
    const unsigned within = number - top * tiles_across;
    down = top + within % height;
    across = within / height;
  }
};
