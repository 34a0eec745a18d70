#include "images.cuh"
#include "median.cuh"
// The median stage of a tile. Each window starts at `corner` or after it in the patch, and
// `counted` says, from `at`, which of its samples count.

template <int Depth, int Height, int Width, class T, int Rows, int Columns, class Shared>
__device__ __forceinline__ void take_medians(T (&results)[Rows][Columns], Shared corner,
                                             Box counted, Position at) {
  constexpr int count = Depth * Height * Width;
#pragma unroll 1
  for (int i = 0; i < Rows * Columns; ++i) {
    const int r = i / Columns, c = i % Columns;
    T samples[count];
    bool counts[count];
#pragma unroll
    for (int j = 0; j < count; ++j) {
      const int z = j / Width / Height, y = r + j / Width % Height, x = c + j % Width;
      samples[j] = convert<T>(*corner.at({z, y, x}).origin);
      counts[j] = counted.holds({at.z + z, at.y + y, at.x + x});
    }
    const bool all_count =
        counted.z.holds(at.z, Depth) && counted.holds({at.z, at.y + r, at.x + c}, Height, Width);
    const T median = all_count ? median_of(samples) : median_of_counted(samples, counts);
#pragma unroll
    for (int j = 0; j < Rows * Columns; ++j) {  // the results stay in registers
      results[j / Columns][j % Columns] = j == i ? median : results[j / Columns][j % Columns];
    }
  }
}
