#include "product_tiles.cuh"
// Float32 products on tensor cores, for a ProductTile. docs/products.md works out their error.
//
// A sum does not mind the order of its terms, nor a tile that of its lines. So a lane reads squares
// of four lines and four k, whatever the panel's layout, and calls them its part of the fragments.

// With `Split`, x is high + low, where high is TF32. One instruction multiplies the high parts, and
// another adds a * low(b) + low(a) * b in bfloat16. Without, the product is only as good as TF32.
template <bool Split>
struct Tf32Cores {
  static constexpr int gap = 16;
  static constexpr bool keeps_infinities = !Split;  // whose low part is NaN
  template <class T>
  __device__ static constexpr int run() {
    if (!Split) return 0;
    return has_tensor_cores ? 768 : FmaCores::run<T>();
  }

  template <int Depth, int Rows, int Columns, class Left, class Right>
  __device__ __forceinline__ static void add(float (&sums)[Rows][Columns], Left left, Right right) {
    if constexpr (!has_tensor_cores) {
      FmaCores::add<Depth>(sums, left, right);
    } else {
      const unsigned lane = threadIdx.x % 32;
#pragma unroll
      for (int k = 0; k < Depth; k += 16) {
        add_sixteen(sums, left.from(lane / 4 * 4, lane % 4 * 4).from(0, k),
                    right.from(lane / 4 * 4, lane % 4 * 4).from(0, k));
      }
    }
  }

 private:
  // The lane's part of a fragment of `Lines` lines, at each of two steps of eight k.
  template <int Lines>
  struct Fragments {
    unsigned high[2][2 * Lines];
    unsigned cross[2][2 * Lines];

    __device__ __forceinline__ void take(const float (*lines)[4]) {
#pragma unroll
      for (int at = 0; at < 4 * Lines; ++at) {
        const int step = at / (2 * Lines), word = at % (2 * Lines);
        const float x = lines[word % Lines][2 * step + word / Lines];
        const float rounded = to_tf32(x);
        high[step][word] = __float_as_int(rounded);
        cross[step][word] = Lines == 2 ? bfloat_pair(x, x - rounded) : bfloat_pair(x - rounded, x);
      }
    }
  };

  template <int Rows, int Columns, class Left, class Right>
  __device__ __forceinline__ static void add_sixteen(float (&sums)[Rows][Columns], Left left,
                                                     Right right) {
    float square[4][4];
    Fragments<2> a[Rows / 2];
#pragma unroll
    for (int group = 0; group < Rows / 4; ++group) {
      left.from(32 * group, 0).read(square);
      a[2 * group].take(square);
      a[2 * group + 1].take(square + 2);
    }
#pragma unroll
    for (int group = 0; group < Columns / 8; ++group) {
      right.from(32 * group, 0).read(square);
#pragma unroll
      for (int line = 0; line < 4; ++line) {
        Fragments<1> b;
        b.take(square + line);
        add_columns(sums, 8 * group + line, a, b);
      }
    }
  }

  // Adds to the columns j and j + 4. Tensor cores truncate their sums, so a split product gives
  // them only short ones, the small terms first.
  template <int Rows, int Columns>
  __device__ __forceinline__ static void add_columns(float (&sums)[Rows][Columns], int j,
                                                     const Fragments<2> (&a)[Rows / 2],
                                                     const Fragments<1>& b) {
    float parts[Rows / 2][4];
#pragma unroll
    for (int at = 0; at < 2 * Rows; ++at) {
      parts[at / 4][at % 4] = Split ? 0 : sums[at / 2][j + at % 2 * 4];
    }
#pragma unroll
    for (int at = 0; at < (Split ? Rows : 0); ++at) {
      const int step = at / (Rows / 2), i = at % (Rows / 2);
      multiply_fragments<true>(parts[i], a[i].cross[step], b.cross[step]);
    }
#pragma unroll
    for (int at = 0; at < Rows; ++at) {
      const int step = at / (Rows / 2), i = at % (Rows / 2);
      multiply_fragments<false>(parts[i], a[i].high[step], b.high[step]);
    }
#pragma unroll
    for (int at = 0; at < 2 * Rows; ++at) {
      float& sum = sums[at / 2][j + at % 2 * 4];
      sum = Split ? sum + parts[at / 4][at % 4] : parts[at / 4][at % 4];
    }
  }
};

using TensorCores = Tf32Cores<true>;
using CoarseCores = Tf32Cores<false>;
