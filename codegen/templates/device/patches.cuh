#include "borders.cuh"
// Direct kernels. A thread keeps a patch of outputs in registers, and loads each row of samples
// that the patch needs once. Neighbouring threads share samples through the L1 cache.

// Whether every row of an array starts where `Count` elements can move at once.
template <int Count, class T>
__device__ bool is_aligned(const T* start, int strides_bytes) {
  const auto address = reinterpret_cast<unsigned long long>(start);
  return (unsigned(address) | strides_bytes) % alignof(Pack<T, Count>) == 0;
}

// An axis of an array as one thread sees it: `first` is the index at which its patch starts.
struct PatchAxis {
  long long first, length;
  int stride_bytes;
};

// `Stencil` has the types Sample and Number; the border; the window's depth, height and width; the
// padding `before` a row; the patch's rows and columns; and how many planes to unroll.
template <class Stencil>
class PatchReader {
  using Sample = typename Stencil::Sample;
  using Number = typename Stencil::Number;

  static constexpr Border border = Stencil::border;
  static constexpr int rows = Stencil::rows, columns = Stencil::columns;
  static constexpr int rows_read = rows + Stencil::height - 1;

  // A row is read in aligned packs, which start `skipped` samples early.
  static constexpr int pack = 16 / sizeof(Number);
  static constexpr int skipped = (pack - Stencil::before % pack) % pack;
  static constexpr int span = (skipped + columns + Stencil::width - 1 + pack - 1) / pack * pack;

  // Whether packs are read only by patches that lie wholly inside the array, and so need no tests.
  // Without padding, few do not.
  static constexpr bool inner_only = folds<border> || !Stencil::padded;

 public:
  // Calls sink.add_row(samples, row, plane) for each row under the patch's windows: in order
  // or, if Sink::outward, the first window's from its last row up, and then the others.
  // `fill` stands outside the array, unless the border folds.
  template <class Sink>
  __device__ __forceinline__ static void read(const Sample* samples, PatchAxis z, PatchAxis y,
                                              PatchAxis x, Number fill, Sink& sink) {
    x.first -= skipped;
    const bool spans_inside = x.first >= 0 && x.first + span <= x.length;
    const bool rows_inside = y.first >= 0 && y.first + rows_read <= y.length;
    const bool packs_are_whole =
        inner_only ? spans_inside && rows_inside : spans_inside || x.length % pack == 0;
    if (packs_are_whole && is_aligned<pack>(samples, z.stride_bytes | y.stride_bytes)) {
      read_planes<true>(samples, z, y, x, fill, sink);
    } else {
      read_planes<false>(samples, z, y, x, fill, sink);
    }
  }

 private:
  template <class Sink>
  __device__ __forceinline__ static int row_in_turn(int turn) {
    return Sink::outward && turn < Stencil::height ? Stencil::height - 1 - turn : turn;
  }

  // Samples outside the plane are `fill`.
  template <bool Packed, class Sink>
  __device__ __forceinline__ static void read_plane(const Sample* plane, PatchAxis y, PatchAxis x,
                                                    Number fill, Sink& sink, int plane_number) {
    constexpr int count = Packed ? pack : 1;
    const Overlap down(y.first, y.length, rows_read);
    const Overlap across(x.first, x.length, span);
    const Sample* corner = advance(plane + x.first, y.first * y.stride_bytes);
#pragma unroll
    for (int turn = 0; turn < rows_read; ++turn) {
      const int row = row_in_turn<Sink>(turn);
      const Sample* line = step(corner, row, y.stride_bytes);
      Number values[span];
#pragma unroll
      for (int i = 0; i < span; i += count) {
        const bool inside = (Packed && inner_only) || (down.holds(row) && across.holds(i));
        load<count>(values + i, line + i, inside, fill);
      }
      sink.add_row(values + skipped, row, plane_number);
    }
  }

  template <int Count>
  __device__ __forceinline__ static void load(Number* values, const Sample* samples, bool inside,
                                              Number fill) {
    Pack<Sample, Count> loaded{};
    if (inside) {
      loaded = *reinterpret_cast<const Pack<Sample, Count>*>(samples);
    }
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      values[i] = inside || border == Border::zero ? convert<Number>(loaded.items[i]) : fill;
    }
  }

  template <class Sink>
  __device__ __forceinline__ static void read_folded_plane(const Sample* plane, PatchAxis y,
                                                           PatchAxis x, Sink& sink,
                                                           int plane_number) {
    long long at[span];
#pragma unroll
    for (int i = 0; i < span; ++i) {
      at[i] = fold<border>(x.first + i, x.length);
    }
#pragma unroll
    for (int turn = 0; turn < rows_read; ++turn) {
      const int row = row_in_turn<Sink>(turn);
      const Sample* line = advance(plane, fold<border>(y.first + row, y.length) * y.stride_bytes);
      Number values[span];
#pragma unroll
      for (int i = 0; i < span; ++i) {
        values[i] = convert<Number>(line[at[i]]);
      }
      sink.add_row(values + skipped, row, plane_number);
    }
  }

  template <bool Packed, class Sink>
  __device__ __forceinline__ static void read_planes(const Sample* samples, PatchAxis z,
                                                     PatchAxis y, PatchAxis x, Number fill,
                                                     Sink& sink) {
#pragma unroll Stencil::unrolled_planes
    for (int i = 0; i < Stencil::depth; ++i) {
      const long long at = fold<border>(z.first + i, z.length);
      const Sample* plane = advance(samples, at * z.stride_bytes);
      if constexpr (folds<border> && !Packed) {
        read_folded_plane(plane, y, x, sink, i);
      } else {
        // A plane outside the array has no rows inside it.
        const PatchAxis down{y.first, is_inside(at, z.length) ? y.length : 0, y.stride_bytes};
        read_plane<Packed>(plane, down, x, fill, sink, i);
      }
    }
  }
};
