#include "moments.cuh"
#include "tiles.cuh"
// The deviation sqrt(sum (x - mean)^2) of every window of a tile, one axis at a time.
//
// A thread takes a group of neighbouring windows. It sums about an item that they all hold, each
// window as a suffix and a prefix (van Herk). Nothing slides by subtraction, so a window's variance
// depends on its own samples alone, and is exactly 0 if it is flat.

// What a pass leaves of a window of `Count` items. Its mean is an offset from a pivot near the
// samples, which keeps its precision at any level. Its variance is squares / Count.
template <class T>
struct alignas(2 * sizeof(T)) Summary {
  T offset, squares;
};

template <class T, int Count>
struct Moments {
  T pivot, offset, squares;

  __device__ __forceinline__ void add_to(Sums<T>& sums, const Moments& centre) const {
    sums.add((pivot - centre.pivot) + (offset - centre.offset));
    sums.second = fma(squares, T(1) / Count, sums.second);
  }
  __device__ __forceinline__ void shift(T by) { offset += by; }
};

// The same of one sample.
template <class T>
struct Single {
  T pivot;
  static constexpr T offset = T(-0.0);

  __device__ __forceinline__ void add_to(Sums<T>& sums, Single centre) const {
    sums.add(pivot - centre.pivot);
  }
  __device__ __forceinline__ void shift(T by) { pivot += by; }
};

// One axis: `Outputs` windows of `Window` items, in groups of `Group`, which is at most `Window`.
template <int Window, int Outputs, int Group>
class Slide {
  static constexpr int core = Window - Group + 1;  // the items that every window of a group holds
  static constexpr int run = 16;

 public:
  static constexpr int window = Window, outputs = Outputs, group = Group;
  static constexpr int groups = (Outputs + Group - 1) / Group;
  static constexpr int extent = Outputs + Window - 1;

  __device__ __forceinline__ static bool has(int first, int i) {
    return i < Outputs - (groups - 1) * Group || first + Group <= Outputs;
  }

  // Summarises the windows from `first` on, whose items item(i) gives, and returns their pivot.
  template <class T, class Item>
  __device__ __forceinline__ static T slide(int first, Item item, Summary<T> (&summaries)[Group]) {
    auto centre = item(Group - 1);
    if constexpr (Window > 32) {
      // About a stray item the variance would cancel by a factor of Window; about this, by little.
      centre.shift(sum_core<T>(item, centre).first * (T(1) / core));
    }
    Sums<T> suffixes[Group];
    suffixes[Group - 1] = sum_core<T>(item, centre);
#pragma unroll
    for (int i = Group - 2; i >= 0; --i) {
      suffixes[i] = suffixes[i + 1];
      item(i).add_to(suffixes[i], centre);
    }
    Sums<T> prefix;
#pragma unroll
    for (int i = 0; i < Group; ++i) {
      if (i > 0 && has(first, i)) {
        item(Window - 1 + i).add_to(prefix, centre);
      }
      const Sums<T> sums = suffixes[i] + prefix;
      const T mean = sums.first * (T(1) / Window);
      summaries[i] = {centre.offset + mean, fma(-mean, sums.first, sums.second)};
    }
    return centre.pivot;
  }

 private:
  template <class T, int Count, class Item, class Centre>
  __device__ __forceinline__ static Sums<T> sum_run(Item item, unsigned first,
                                                    const Centre& centre) {
    Sums<T> sums;
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      item(first + i).add_to(sums, centre);
    }
    return sums;
  }

  template <class T, class Item, class Centre>
  __device__ __forceinline__ static Sums<T> sum_core(Item item, const Centre& centre) {
    Sums<T> sums = sum_run<T, core % run>(item, Group - 1, centre);
#pragma unroll 3
    for (int i = 0; i < core / run; ++i) {
      sums = sums + sum_run<T, run>(item, Group - 1 + core % run + i * run, centre);
    }
    return sums;
  }
};

// Reads a tile whose wanted windows all lie inside the array. The others see its edge repeated.
template <class T, class Sample, int Rank>
class InnerSamples {
 public:
  __device__ __forceinline__ InnerSamples(const Sample* array, const TileAxis (&axes)[Rank])
      : corner_(array), axes_(axes) {
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis) {
      corner_ = advance(corner_, axes[axis].first * axes[axis].stride_bytes);
      last_[axis] = lesser(axes[axis].length - axes[axis].first, 1 << 30) - 1;
    }
  }

  // Gives the samples from a position on, along the first axis.
  __device__ __forceinline__ auto column(const int (&position)[Rank]) const {
    const Sample* top = corner_;
    int at = 0;
#pragma unroll
    for (int axis = Rank - 1; axis >= 0; --axis) {
      at = position[axis] < last_[axis] ? position[axis] : last_[axis];
      top = advance(top, static_cast<long long>(at) * axes_[axis].stride_bytes);
    }
    return Column{settled(top), last_[0] - at, axes_[0].stride_bytes};
  }

 private:
  struct Column {
    const Sample* top;
    int last, stride_bytes;

    __device__ __forceinline__ Single<T> operator()(int i) const {
      return {convert<T>(*advance(top, wide_product(i < last ? i : last, stride_bytes)))};
    }
  };

  const Sample* corner_;
  const TileAxis (&axes_)[Rank];
  int last_[Rank];
};

// Reads a tile that reaches into the border. Few do, so one copy of the code serves every load.
template <Border border, class T, class Sample, int Rank>
struct BorderSamples {
  const Sample* array;
  TileAxis axes[Rank];
  T fill;

  __device__ __forceinline__ auto column(const int (&position)[Rank]) const {
    Column column{this};
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis) {
      column.position[axis] = position[axis];
    }
    return column;
  }

  struct Column {
    const BorderSamples* tile;
    int position[Rank];

    __device__ __noinline__ Single<T> operator()(int i) const {
      Column moved = *this;
      moved.position[0] += i;
      return {sample_at<border>(tile->array, tile->axes, moved.position, tile->fill)};
    }
  };
};

// First, Middle and Last are the Slides of the axes; a tile of fewer than three has Slide<1, 1, 1>
// for Middle, and then for First. The first axis is taken `Band` slices at a time, as many as the
// scratch memory can hold.
template <class T, int Rank, int Threads, int Band, class First, class Middle, class Last>
class Deviations {
  // Rows are read in packs of 16 bytes where groups start on one. An odd number of what is read
  // at once spares the threads along a column bank conflicts.
  static constexpr int pack = Last::group % 4 == 0 ? 16 / sizeof(T) : 1;
  static constexpr int pair = pack > 2 ? 2 : 1;
  static constexpr int pitch = ((Last::extent + pair - 1) / pair | 1) * pair;
  static constexpr int pivot_pitch = (Last::extent + 3) / 4 * 4;
  static constexpr int scale_pitch = ((Last::groups * Last::group + pack - 1) / pack | 1) * pack;
  static constexpr int band_groups = Band / First::group;

 public:
  // The numbers that `scratch` and `scales` must have room for.
  static constexpr int scratch_size =
      Rank == 1 ? (Last::extent + pack - 1) / pack * pack
                : band_groups * Middle::extent * pivot_pitch +
                      2 * Band * (Middle::extent + (Rank == 3 ? Middle::outputs : 0)) * pitch;
  static constexpr int scales_size = First::outputs * Middle::outputs * scale_pitch;

  // Each scale is the root of this, over the window's deviation.
  static constexpr int slice_taps = First::window * Middle::window;

  // Writes the scale of each window, or 0 if its variance is 0. Returns, to every thread, whether
  // some pivot is so small that underflow might be the cause. Ends with a barrier.
  template <class Samples>
  __device__ __forceinline__ static bool invert(const Samples& samples, T* scratch, T* scales) {
    if constexpr (Rank == 1) {
      const auto line = samples.column({0});
#pragma unroll 16
      for (int x = threadIdx.x; x < Last::extent; x += Threads) {
        scratch[x] = line(x).pivot;
      }
      __syncthreads();
      return __syncthreads_or(slide_last(1, scales, [&](int /*line*/, int x) {
        return [=](unsigned i) { return Single<T>{packed<pack>(scratch + x, i)}; };
      }));
    } else {
      T* const pivots = scratch;
      auto* const slices =
          reinterpret_cast<Summary<T>*>(pivots + band_groups * Middle::extent * pivot_pitch);
      auto* const lines = Rank == 3 ? slices + Band * Middle::extent * pitch : slices;
      bool small = false;
#pragma unroll 1
      for (int band = 0; band < First::outputs; band += Band) {
        const int count = lesser(First::outputs - band, Band);
        slide_first(samples, band, pivots, slices);
        __syncthreads();
        if constexpr (Rank == 3) {
          slide_middle(pivots, slices, count, lines);
          __syncthreads();
        }
        small |= slide_last(count * Middle::outputs, scales + band * Middle::outputs * scale_pitch,
                            [&](unsigned line, int x) { return row_of(pivots, lines, line, x); });
        small = __syncthreads_or(small);
      }
      return small;
    }
  }

  __device__ __forceinline__ static int scale_index(const int (&position)[Rank]) {
    int line = 0;
#pragma unroll
    for (int axis = 0; axis < Rank - 1; ++axis) {
      line = line * Middle::outputs + position[axis];
    }
    return line * scale_pitch + position[Rank - 1];
  }

 private:
  // items[i], as part of a load that its neighbours share.
  template <int Count, class Item>
  __device__ __forceinline__ static Item packed(const Item* items, unsigned i) {
    const Pack<Item, Count> loaded = reinterpret_cast<const Pack<Item, Count>*>(items)[i / Count];
    return loaded.items[i % Count];
  }

  template <class Samples>
  __device__ __forceinline__ static void slide_first(const Samples& samples, int band, T* pivots,
                                                     Summary<T>* slices) {
    constexpr int across = Middle::extent * Last::extent;
#pragma unroll 1
    for (unsigned task = threadIdx.x; task < band_groups * across; task += Threads) {
      const int x = task % Last::extent, y = task / Last::extent % Middle::extent;
      const int group = task / across, z = band + group * First::group;
      if (z >= First::outputs) {
        break;
      }
      int position[Rank] = {z};
      position[1] = y;
      position[Rank - 1] = x;
      Summary<T> summaries[First::group];
      pivots[(group * Middle::extent + y) * pivot_pitch + x] =
          First::slide(z, samples.column(position), summaries);
      Summary<T>* const own = slices + (group * First::group * Middle::extent + y) * pitch + x;
#pragma unroll
      for (int i = 0; i < First::group; ++i) {
        own[i * Middle::extent * pitch] = summaries[i];
      }
    }
  }

  __device__ __forceinline__ static void slide_middle(const T* pivots, const Summary<T>* slices,
                                                      int count, Summary<T>* lines) {
#pragma unroll 1
    for (unsigned task = threadIdx.x; task < count * Middle::groups * Last::extent;
         task += Threads) {
      const int x = task % Last::extent, y = task / Last::extent % Middle::groups * Middle::group;
      const int slice = task / (Last::extent * Middle::groups);
      const T* const near = pivots + (slice / First::group * Middle::extent + y) * pivot_pitch + x;
      const Summary<T>* const from = slices + (slice * Middle::extent + y) * pitch + x;
      const auto item = [&](unsigned i) {
        const Summary<T> summary = from[i * pitch];
        return Moments<T, First::window>{near[i * pivot_pitch], summary.offset, summary.squares};
      };
      Summary<T> summaries[Middle::group];
      Middle::slide(y, item, summaries);
#pragma unroll
      for (int i = 0; i < Middle::group; ++i) {
        if (Middle::has(y, i)) {
          lines[(slice * Middle::outputs + y + i) * pitch + x] = summaries[i];
        }
      }
    }
  }

  // The items of a line from x on. A middle group's pivot is that of its centre.
  __device__ __forceinline__ static auto row_of(const T* pivots, const Summary<T>* lines,
                                                unsigned line, int x) {
    const unsigned centre =
        line % Middle::outputs / Middle::group * Middle::group + Middle::group - 1;
    pivots += (line / Middle::outputs / First::group * Middle::extent + centre) * pivot_pitch + x;
    lines += line * pitch + x;
    return [=](unsigned i) {
      const Summary<T> summary = packed<pair>(lines, i);
      return Moments<T, Rank == 3 ? Middle::window : First::window>{
          packed<pack>(pivots, i), summary.offset, summary.squares};
    };
  }

  template <class Row>
  __device__ __forceinline__ static bool slide_last(unsigned count, T* scales, Row row) {
    bool small = false;
#pragma unroll 1
    for (unsigned task = threadIdx.x; task < count * Last::groups; task += Threads) {
      constexpr unsigned full = Band * Middle::outputs;
      const unsigned group = count == full ? task / full : task / count;
      const int line = task - group * count, x = group * Last::group;
      Summary<T> summaries[Last::group];
      small |= fabs(Last::slide(x, row(line, x), summaries)) < Squares<T>::least_sample;
#pragma unroll
      for (int first = 0; first < Last::group; first += pack) {
        Pack<T, pack> own;
#pragma unroll
        for (int i = 0; i < pack; ++i) {
          const T squares = summaries[first + i].squares;
          own.items[i] = squares > 0 ? inverse_root(squares) : 0;
        }
        *reinterpret_cast<Pack<T, pack>*>(scales + line * scale_pitch + x + first) = own;
      }
    }
    return small;
  }
};
