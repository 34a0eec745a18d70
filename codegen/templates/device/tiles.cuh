#include "borders.cuh"
#include "fft.cuh"
// Moves tiles between arrays and the registers of a transform's first stage.

// An axis of an array as one tile sees it.
struct TileAxis {
  long long first;   // the index at which the tile starts; negative in the padding
  long long length;  // of the array
  long long limit;   // from here on, nothing is read or written
  int stride_bytes;
};

// The same from a thread's first sample on, in 32 bits, for a border no wider than the array.
class FoldedAxis {
 public:
  __device__ __forceinline__ static bool serves(const TileAxis& axis) {
    return axis.length < 1 << 29 && axis.first > -axis.length && axis.limit < 2 * axis.length;
  }

  FoldedAxis() = default;
  __device__ __forceinline__ FoldedAxis(const TileAxis& axis, int own)
      : first_(int(axis.first) + own), length_(int(axis.length)), limit_(int(axis.limit)) {}

  __device__ __forceinline__ bool needs(int offset) const { return first_ + offset < limit_; }
  __device__ __forceinline__ bool holds(int offset) const {
    return unsigned(first_ + offset) < unsigned(length_);
  }

  // It lies inside the array even where no sample is wanted, so that loads need no branches.
  template <Border border>
  __device__ __forceinline__ int index(int offset) const {
    int at = first_ + offset;
    if constexpr (border == Border::wrap) {
      at += (at < 0 ? length_ : 0) - (at < length_ ? 0 : length_);
    } else if constexpr (border == Border::symmetric || border == Border::reflect101) {
      constexpr int repeats_edge = border == Border::symmetric;
      at = at < 0 ? -repeats_edge - at : at;
      at = at < length_ ? at : 2 * length_ - 2 + repeats_edge - at;
    }
    return at < 0 ? 0 : at < length_ ? at : length_ - 1;
  }

 private:
  int first_, length_, limit_;
};

// The sample at a position in a tile, wherever that lies.
template <Border border, class Number, class Sample, int Rank>
__device__ __forceinline__ Number sample_at(const Sample* array, const TileAxis (&axes)[Rank],
                                            const int (&position)[Rank], Number fill) {
  bool inside = true;
  bool needed = true;
#pragma unroll
  for (int axis = 0; axis < Rank; ++axis) {
    const long long at = axes[axis].first + position[axis];
    const long long folded = fold<border>(at, axes[axis].length);
    needed &= at < axes[axis].limit;
    inside &= is_inside(folded, axes[axis].length);
    array = advance(array, folded * axes[axis].stride_bytes);
  }
  return !needed ? Number{} : inside ? convert<Number>(*array) : fill;
}

// The complex tile has 2^Bits points along each axis. If Number is real, the tile of samples is
// twice as long on its first axis, and its two halves are the real and imaginary parts. Contiguous
// says that the tile's last axis is the arrays' last.
template <class Number, class Stage, bool Contiguous, int... Bits>
class Tile {
 public:
  static constexpr int parts = is_complex<Number> ? 1 : 2;
  static constexpr int samples_held = parts * Stage::points;
  static constexpr int rank = sizeof...(Bits);
  using Axes = TileAxis[rank];
  struct Position {
    int along[rank];
  };
  using Index = long long[rank];  // into the array

  // The points that lead to outputs, once the inverse has done the lowest `Done` bits.
  template <int Done, int... Steps>
  struct Kept {
    __device__ __forceinline__ static bool keeps(unsigned index) {
      const Position steps{{Steps...}};
      bool all = true;
#pragma unroll
      for (int axis = 1; axis < rank; ++axis) {
        all &= bits_from(axis) > Done || coordinate(index, axis) < steps.along[axis];
      }
      return all;
    }
  };

  // `fill` stands outside the array, unless the border folds. With Border::zero it also stands
  // beyond the limits, and so must be 0 unless no window reaches it.
  template <Border border, class Sample, class Point>
  __device__ __forceinline__ static void load(Point (&points)[Stage::points], const Sample* array,
                                              const Axes& axes, Number fill, unsigned block_part) {
    const unsigned index = block_part + Stage::thread_part();
    Number samples[samples_held];
    if (is_interior(axes)) {
      const Sample* corner = corner_of(array, axes, index);
#pragma unroll
      for (int i = 0; i < samples_held; ++i) {
        samples[i] = convert<Number>(*address_of(corner, axes, i));
      }
    } else if constexpr (border == Border::zero) {
      load_with_fill(samples, array, axes, fill, index);
    } else if (fold_once(axes)) {
      load_folded<border>(samples, array, axes, fill, index);
    } else {
      load_with_border<border>(samples, array, axes, fill, index);
    }
    pack(points, samples);
  }

  // A thread's outputs: those of the first `steps` samples along each axis, which the wrap-around
  // has not reached, that lie in the array.
  template <class Result>
  class Outputs {
   public:
    static constexpr int count = samples_held;  // of which not all are wanted

    __device__ __forceinline__ Outputs(Result* array, const Axes& axes, const Position& steps,
                                       unsigned block_part)
        : axes_(axes),
          steps_(steps),
          index_(block_part + Stage::thread_part()),
          corner_(corner_of(array, axes, index_)) {
#pragma unroll
      for (int axis = 0; axis < rank; ++axis) {
        room_[axis] = int(lesser(axes[axis].limit - axes[axis].first, steps.along[axis])) -
                      coordinate(index_, axis);
      }
    }

    __device__ __forceinline__ bool wanted(int i) const {
      bool all = true;
#pragma unroll
      for (int axis = 0; axis < rank; ++axis) {
        // The first test is the compiler's, where the step is a constant: it drops unused work.
        all &= offset(i, axis) < steps_.along[axis] && offset(i, axis) < room_[axis];
      }
      return all;
    }

    __device__ __forceinline__ Position position(int i) const { return position_of(index_, i); }
    // Among the tile's outputs, in row-major order.
    __device__ __forceinline__ int number(int i) const {
      int flat = 0;
#pragma unroll
      for (int axis = 0; axis < rank; ++axis) {
        flat = flat * steps_.along[axis] + coordinate(index_, axis) + offset(i, axis);
      }
      return flat;
    }
    __device__ __forceinline__ Result& operator[](int i) const {
      return *address_of(corner_, axes_, i);
    }

   private:
    const Axes& axes_;
    Position steps_;
    unsigned index_;
    Result* corner_;
    int room_[rank];
  };

  template <class Point>
  __device__ __forceinline__ static Number sample(const Point (&points)[Stage::points], int i) {
    if constexpr (parts == 2) {
      return i % 2 == 0 ? points[i / 2].re : points[i / 2].im;
    } else {
      return points[i];
    }
  }

  template <class Point>
  __device__ __forceinline__ static void store(const Point (&points)[Stage::points],
                                               const Outputs<Number>& outputs) {
#pragma unroll
    for (int i = 0; i < samples_held; ++i) {
      if (outputs.wanted(i)) {
        outputs[i] = sample(points, i);
      }
    }
  }

  // Calls visit(index) for each of the outputs that Outputs describes, in a loop that stays rolled.
  template <class Visit>
  __device__ __forceinline__ static void for_each_output(const Axes& axes, const Position& steps,
                                                         unsigned block_part, Visit visit) {
#pragma unroll 1
    for (int i = 0; i < samples_held; ++i) {
      const Position position = position_of(block_part + Stage::thread_part(), i);
      Index at;
      bool wanted = true;
#pragma unroll
      for (int axis = 0; axis < rank; ++axis) {
        at[axis] = axes[axis].first + position.along[axis];
        wanted &= position.along[axis] < steps.along[axis] && at[axis] < axes[axis].limit;
      }
      if (wanted) {
        visit(at);
      }
    }
  }

  __device__ __forceinline__ static bool is_interior(const Axes& axes) {
    bool interior = true;
#pragma unroll
    for (int axis = 0; axis < rank; ++axis) {
      interior &= axes[axis].first >= 0 && axes[axis].first + extent(axis) <= axes[axis].length;
    }
    return interior;
  }

  // Asks the L2 cache for a tile that a later block will load.
  template <class Sample>
  __device__ __forceinline__ static void prefetch_samples(const Sample* array, const Axes& axes) {
    constexpr int threads = 1 << count_bits(Stage::threads);
    constexpr int line = 128 / sizeof(Sample);
    constexpr int lines_across = (extent(rank - 1) + line - 1) / line;
    constexpr int lines = (parts << (Bits + ...)) / extent(rank - 1) * lines_across;
#pragma unroll
    for (int first = 0; first < lines; first += threads) {
      unsigned rest = first + threadIdx.x;
      const char* address = reinterpret_cast<const char*>(array);
      bool inside = true;
#pragma unroll
      for (int axis = rank - 1; axis >= 0; --axis) {
        const unsigned count = axis == rank - 1 ? lines_across : extent(axis);
        const int within =
            axis == rank - 1 ? lesser(rest % count * line + line, extent(axis)) - 1 : rest % count;
        rest /= count;
        inside &= is_inside(axes[axis].first + within, axes[axis].length);
        address += (axes[axis].first + within) * axes[axis].stride_bytes;
      }
      if (inside && rest == 0) {
        prefetch(address);
      }
    }
  }

 protected:
  template <class Point>
  __device__ __forceinline__ static void pack(Point (&points)[Stage::points],
                                              const Number (&samples)[samples_held]) {
#pragma unroll
    for (int i = 0; i < Stage::points; ++i) {
      if constexpr (parts == 2) {
        points[i] = {samples[2 * i], samples[2 * i + 1]};
      } else {
        points[i] = samples[i];
      }
    }
  }

  __host__ __device__ static constexpr int bits_from(int axis) {
    int skipped = 0;
    int sum = 0;
    ((sum += skipped++ < axis ? 0 : Bits), ...);
    return sum;
  }

  __host__ __device__ static constexpr int extent(int axis) {
    return (axis == 0 ? parts : 1) << (bits_from(axis) - bits_from(axis + 1));
  }

  __device__ __forceinline__ static int coordinate(unsigned index, int axis) {
    return (index & ((1U << bits_from(axis)) - 1)) >> bits_from(axis + 1);
  }

  // How far a thread's i-th sample lies from its first.
  __device__ __forceinline__ static int offset(int i, int axis) {
    const int half = axis == 0 ? i % parts * extent(0) / 2 : 0;
    return coordinate(Stage::register_part(i / parts), axis) + half;
  }

  __device__ __forceinline__ static Position position_of(unsigned index, int i) {
    Position position;
#pragma unroll
    for (int axis = 0; axis < rank; ++axis) {
      position.along[axis] = coordinate(index, axis) + offset(i, axis);
    }
    return position;
  }

  template <class T>
  __device__ __forceinline__ static T* corner_of(T* array, const Axes& axes, unsigned index) {
#pragma unroll
    for (int axis = 0; axis < rank; ++axis) {
      const TileAxis& along = axes[axis];
      array = advance(array, (along.first + coordinate(index, axis)) * along.stride_bytes);
    }
    return array;
  }

  template <class T>
  __device__ __forceinline__ static T* address_of(T* corner, const Axes& axes, int i) {
#pragma unroll
    for (int axis = 0; axis < rank; ++axis) {
      corner = Contiguous && axis == rank - 1
                   ? corner + offset(i, axis)
                   : step(corner, offset(i, axis), axes[axis].stride_bytes);
    }
    return corner;
  }

  template <class Sample>
  __device__ __forceinline__ static void load_with_fill(Number (&samples)[samples_held],
                                                        const Sample* array, const Axes& axes,
                                                        Number fill, unsigned index) {
    const Sample* corner = corner_of(array, axes, index);
    Overlap overlaps[rank];
#pragma unroll
    for (int axis = 0; axis < rank; ++axis) {
      overlaps[axis] = {axes[axis].first + coordinate(index, axis), axes[axis].length,
                        extent(axis)};
    }
#pragma unroll
    for (int i = 0; i < samples_held; ++i) {
      bool inside = true;
#pragma unroll
      for (int axis = 0; axis < rank; ++axis) {
        inside &= overlaps[axis].holds(offset(i, axis));
      }
      samples[i] = inside ? convert<Number>(*address_of(corner, axes, i)) : fill;
    }
  }

  __device__ __forceinline__ static bool fold_once(const Axes& axes) {
    bool all = true;
#pragma unroll
    for (int axis = 0; axis < rank; ++axis) {
      all &= FoldedAxis::serves(axes[axis]);
    }
    return all;
  }

  template <Border border, class Sample>
  __device__ __forceinline__ static void load_folded(Number (&samples)[samples_held],
                                                     const Sample* array, const Axes& axes,
                                                     Number fill, unsigned index) {
    FoldedAxis folded[rank];
#pragma unroll
    for (int axis = 0; axis < rank; ++axis) {
      folded[axis] = {axes[axis], coordinate(index, axis)};
    }
#pragma unroll
    for (int i = 0; i < samples_held; ++i) {
      const Sample* address = array;
      bool needed = true, inside = true;
#pragma unroll
      for (int axis = rank - 1; axis >= 0; --axis) {
        const int at = folded[axis].template index<border>(offset(i, axis));
        address = advance(address, wide_product(at, axes[axis].stride_bytes));
        needed &= folded[axis].needs(offset(i, axis));
        inside &= folds<border> || folded[axis].holds(offset(i, axis));
      }
      const Number loaded = convert<Number>(*address);
      samples[i] = !needed ? Number{} : inside ? loaded : fill;
    }
  }

  // The loop stays rolled, to keep this rare path out of the instruction cache.
  template <Border border, class Sample>
  __device__ __forceinline__ static void load_with_border(Number (&samples)[samples_held],
                                                          const Sample* array, const Axes& axes,
                                                          Number fill, unsigned index) {
    Number staged[samples_held];
#pragma unroll 4
    for (int i = 0; i < samples_held; ++i) {
      staged[i] = sample_at<border>(array, axes, position_of(index, i).along, fill);
    }
#pragma unroll
    for (int i = 0; i < samples_held; ++i) {
      samples[i] = staged[i];
    }
  }
};

// The first sample of a tile that starts inside the array.
template <class Number, class Sample, int Rank>
__device__ __forceinline__ Number first_sample(const Sample* array, const TileAxis (&axes)[Rank]) {
  const int origin[Rank] = {};
  return sample_at<Border::zero>(array, axes, origin, Number{});
}
