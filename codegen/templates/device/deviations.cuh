#include "moments.cuh"
#include "tiles.cuh"
// The deviation sqrt(sum (x - mean)^2) of every window of a tile, one axis at a time.
//
// A thread takes a group of neighbouring windows. It sums about an item that they all hold, each
// window as a suffix and a prefix (van Herk). Nothing slides by subtraction, so a window's variance
// depends on its own samples alone, and is exactly 0 if it is flat.

// The mean and variance of some samples. The mean is a pivot near them and an offset from it, which
// keeps its precision at any level.
template <class T>
struct Moments {
  T pivot, offset, variance;

  __device__ __forceinline__ T from(const Moments& centre) const {
    return (pivot - centre.pivot) + (offset - centre.offset);
  }
  __device__ __forceinline__ void add_to(Sums<T>& sums, const Moments& centre) const {
    const T deviation = from(centre);
    sums = sums + Sums<T>{deviation, fma(deviation, deviation, variance)};
  }
  __device__ __forceinline__ void shift(T by) { offset += by; }
};

// The same of one sample.
template <class T>
struct Single {
  T pivot;
  static constexpr T offset = T(-0.0);

  __device__ __forceinline__ T from(Single centre) const { return pivot - centre.pivot; }
  __device__ __forceinline__ void add_to(Sums<T>& sums, Single centre) const {
    sums.add(from(centre));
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

  // Calls put(i, moments) for the group's windows. item(i) counts from `first`, as does put.
  template <class T, class Item, class Put>
  __device__ __forceinline__ static void slide(int first, Item item, Put put) {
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
      if (i < Outputs - (groups - 1) * Group || first + Group <= Outputs) {
        if (i > 0) {
          item(Window - 1 + i).add_to(prefix, centre);
        }
        const Sums<T> sums = suffixes[i] + prefix;
        const T mean = sums.first * (T(1) / Window);
        put(i, Moments<T>{centre.pivot, centre.offset + mean,
                          fma(-mean, mean, sums.second * (T(1) / Window))});
      }
    }
  }

 private:
  template <class T, int Count, class Item, class Centre>
  __device__ __forceinline__ static Sums<T> sum_run(Item item, int first, const Centre& centre) {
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
#pragma unroll 2
    for (int first = Group - 1 + core % run; first < Window; first += run) {
      sums = sums + sum_run<T, run>(item, first, centre);
    }
    return sums;
  }
};

using NoSlide = Slide<1, 1, 1>;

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

  __device__ __forceinline__ T operator()(const int (&position)[Rank]) const {
    const Sample* sample = corner_;
#pragma unroll
    for (int axis = Rank - 1; axis >= 0; --axis) {
      const int at = position[axis] < last_[axis] ? position[axis] : last_[axis];
      sample = advance(sample, wide_product(at, axes_[axis].stride_bytes));
    }
    return convert<T>(*sample);
  }

 private:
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

  __device__ __noinline__ T operator()(const int (&position)[Rank]) const {
    return sample_at<border>(array, axes, position, fill);
  }
};

// First, Middle and Last are the Slides of the axes; a tile of fewer than three has NoSlide for
// Middle, and then for First. The first axis is taken `Band` slices at a time, as many as `scratch`
// can hold the moments of. Pitches are odd, so that threads along a column meet no bank conflict.
template <class T, int Rank, int Threads, int Band, class First, class Middle, class Last>
class Deviations {
  static constexpr int pitch = Last::extent | 1;
  static constexpr int scale_pitch = Last::outputs | 1;
  static constexpr int taps = First::window * Middle::window * Last::window;

 public:
  // Writes 1 / deviation for each window, or 0 if its variance is 0. Returns, to every thread,
  // whether that may be the work of underflow. Ends with a barrier.
  template <class Samples>
  __device__ __forceinline__ static bool invert(const Samples& samples, T* scratch, T* scales) {
    bool unproven = false;
    if constexpr (Rank == 1) {
#pragma unroll 16
      for (int x = threadIdx.x; x < Last::extent; x += Threads) {
        scratch[x] = samples({x});
      }
      __syncthreads();
      slide_last(reinterpret_cast<Single<T>*>(scratch), 1, scales, unproven);
      return __syncthreads_or(unproven);
    } else {
      auto* const slices = reinterpret_cast<Moments<T>*>(scratch);
      auto* const lines = Rank == 3 ? slices + Band * Middle::extent * pitch : slices;
#pragma unroll 1
      for (int band = 0; band < First::outputs; band += Band) {
        const int count = lesser(First::outputs - band, Band);
        slide_first(samples, band, slices);
        __syncthreads();
        if constexpr (Rank == 3) {
          slide_middle(slices, count, lines);
          __syncthreads();
        }
        slide_last(lines, count * Middle::outputs, scales + band * Middle::outputs * scale_pitch,
                   unproven);
        unproven = __syncthreads_or(unproven);
      }
      return unproven;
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
  template <class Samples>
  __device__ __forceinline__ static void slide_first(const Samples& samples, int band,
                                                     Moments<T>* slices) {
    constexpr int across = Middle::extent * Last::extent;
#pragma unroll 1
    for (unsigned task = threadIdx.x; task < Band / First::group * across; task += Threads) {
      const int x = task % Last::extent, y = task / Last::extent % Middle::extent;
      const int slice = task / across * First::group, z = band + slice;
      if (z >= First::outputs) {
        break;
      }
      Moments<T>* const own = slices + (slice * Middle::extent + y) * pitch + x;
      First::template slide<T>(
          z,
          [&](int i) {
            if constexpr (Rank == 3) {
              return Single<T>{samples({z + i, y, x})};
            } else {
              return Single<T>{samples({z + i, x})};
            }
          },
          [&](int i, const Moments<T>& moments) { own[i * Middle::extent * pitch] = moments; });
    }
  }

  __device__ __forceinline__ static void slide_middle(const Moments<T>* slices, int count,
                                                      Moments<T>* lines) {
#pragma unroll 1
    for (unsigned task = threadIdx.x; task < count * Middle::groups * Last::extent;
         task += Threads) {
      const int x = task % Last::extent, y = task / Last::extent % Middle::groups * Middle::group;
      const int slice = task / (Last::extent * Middle::groups);
      const Moments<T>* const from = slices + (slice * Middle::extent + y) * pitch + x;
      Moments<T>* const to = lines + (slice * Middle::outputs + y) * pitch + x;
      Middle::template slide<T>(
          y, [&](int i) { return from[i * pitch]; },
          [&](int i, const Moments<T>& moments) { to[i * pitch] = moments; });
    }
  }

  template <class Item>
  __device__ __forceinline__ static void slide_last(const Item* lines, int count, T* scales,
                                                    bool& unproven) {
#pragma unroll 1
    for (unsigned task = threadIdx.x; task < count * Last::groups; task += Threads) {
      const int line = task % count, x = task / count * Last::group;
      const Item* const from = lines + line * pitch + x;
      T* const to = scales + line * scale_pitch + x;
      T least = 1;
      Last::template slide<T>(
          x, [&](int i) { return from[i]; },
          [&](int i, const Moments<T>& moments) {
            to[i] = moments.variance > 0 ? inverse_root(moments.variance * taps) : 0;
            least = fmin(least, moments.variance);
          });
      unproven |= least <= 0 && fabs(from[Last::group - 1].pivot) < Squares<T>::least_sample;
    }
  }
};
