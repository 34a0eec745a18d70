#include "images.cuh"
#include "stages.cuh"
// The stages of a tile whose windows are too large for registers, and so are read as they are used.
// Each window starts `Shift` positions after `corner`.

// Adds the products with `Width` taps of one row of the window.
template <int Width, int Shift, class T, int Rows, int Columns, class Shared, class Taps>
__device__ __forceinline__ void add_run(T (&sums)[Rows][Columns], Shared corner, Taps taps) {
  T samples[Rows][Columns + Width - 1];
  read<pack_for<Columns>, Shift>(samples, corner);
  add_products<1>(sums, samples, taps);
}

// For any window. Sums of at most 32 runs of at most 32 terms keep the error bound, whatever the
// window's shape.
template <int Depth, int Height, int Width, int Shift, class T, int Rows, int Columns, class Shared,
          class Taps>
__device__ __forceinline__ void add_long_products(T (&sums)[Rows][Columns], Shared corner,
                                                  Taps taps) {
  constexpr int run = 32, whole_runs = Width / run, rest = Width % run;
  constexpr int lines_a_part = Width > run ? 1 : run / Width;
#pragma unroll 1
  for (int first = 0; first < Depth * Height; first += lines_a_part) {
    T part[Rows][Columns] = {};
#pragma unroll 1
    for (int line = first; line < lesser(first + lines_a_part, Depth * Height); ++line) {
      const int z = line / Height, y = line % Height;
#pragma unroll 1
      for (int x = 0; x < whole_runs * run; x += run) {
        T own[Rows][Columns] = {};
        add_run<run, Shift>(own, corner.at({z, y, x}), taps.from(z, y, x));
        combine<Adding>(part, part, own);
      }
      if constexpr (rest > 0) {
        add_run<rest, Shift>(part, corner.at({z, y, Width - rest}), taps.from(z, y, Width - rest));
      }
    }
    combine<Adding>(sums, sums, part);
  }
}

// For a window through several planes, with few taps.
template <int Depth, int Height, int Width, int Shift, class T, int Rows, int Columns, class Shared,
          class Taps>
__device__ __forceinline__ void add_deep_products(T (&sums)[Rows][Columns], Shared corner,
                                                  Taps taps) {
#pragma unroll
  for (int z = 0; z < Depth; ++z) {
    T samples[Rows + Height - 1][Columns + Width - 1];
    read<pack_for<Columns>, Shift>(samples, corner.at({z, 0, 0}));
    add_products<Height>(sums, samples, taps.from(z, 0, 0));
  }
}

template <class Operation, int Depth, int Shift, class T, int Rows, int Columns, class Shared>
__device__ __forceinline__ void slide_through(T (&results)[Rows][Columns], Shared corner) {
  read<pack_for<Columns>, Shift>(results, corner);
#pragma unroll 4
  for (int z = 1; z < Depth; ++z) {
    T samples[Rows][Columns];
    read<pack_for<Columns>, Shift>(samples, corner.at({z, 0, 0}));
    combine<Operation>(results, results, samples);
  }
}

// Along one axis, the tiles before `inner` and from `outer` on are those of the rim.
struct Rim {
  int inner, outer, count;

  __device__ __forceinline__ int width() const { return inner + count - outer; }
  __device__ __forceinline__ int tile(int i) const { return i < inner ? i : i - inner + outer; }
};

// The whole rows of the rim come first, then its sides.
[[maybe_unused]] __device__ __forceinline__ Position rim_tile(int number, Rim down, Rim across) {
  const int side = number - down.width() * across.count;
  if (side < 0) {
    return {0, down.tile(number / across.count), number % across.count};
  }
  return {0, down.inner + side / across.width(), across.tile(side % across.width())};
}
