#include "stockham.cuh"
// The two ends of a Fourier transform: from samples to points, and from points to results.
//
// load(lane, n) gives a sample, and store(lane, k, y) takes a result. An inverse transform is the
// conjugate of the forward one of the conjugates. A real line of even size is *packed*: its even
// and odd samples are the two parts of a complex line z of half the length M, and with w = exp(-2
// pi i / size), its bins are
//
//   X[k] = (Z[k] + conj Z[M - k]) / 2 - i w^k (Z[k] - conj Z[M - k]) / 2.

// The twiddles hold w^j from Table on, for the butterflies j of the stage on the side of the bins.
template <class SampleType, class ResultType, int Size, int Count, bool Inverse, int Table>
struct LineForm {
  using Sample = SampleType;
  using Result = ResultType;
  static constexpr int size = Size;
  static constexpr int samples = is_complex<Result> ? Size : Size / 2 + 1;
  static constexpr int results = Count;
  static constexpr bool inverse = Inverse;
  static constexpr bool packs_samples = !is_complex<Sample> && Size % 2 == 0;
  static constexpr bool packs_results = !is_complex<Result> && Size % 2 == 0;
  using Forward = LineForm<Sample, Sample, Size, Size, false, 0>;  // of complex lines

  // -i w^k times `scale`, where k = stage.place(set, r).
  template <class Stage, class T>
  __device__ __forceinline__ static Complex<T> twiddle(const Stage& stage, int set, int r,
                                                       const Complex<T>* twiddles, T scale) {
    constexpr Roots<T, 2 * Stage::radix> roots;
    const Complex<T> turn{scale * roots.at[r].im, -scale * roots.at[r].re};
    return twiddles[Table + stage.butterfly(set)] * turn;
  }
};

// Lines in shared memory, in their natural order, as a load and as a store.
template <class Block, class Item>
struct SharedLines {
  __device__ __forceinline__ Item operator()(int lane, int n) const {
    return Block::template shared<Item>(lane)[n];
  }
  __device__ __forceinline__ void operator()(int lane, int n, Item item) const {
    Block::template shared<Item>(lane)[n] = item;
  }
};

// Two neighbouring real numbers, which shared memory moves as one.
template <class T, class Load>
__device__ __forceinline__ Complex<T> load_pair(const Load& load, int lane, long long n) {
  return {load(lane, 2 * n), load(lane, 2 * n + 1)};
}

template <class T, class Block>
__device__ __forceinline__ Complex<T> load_pair(const SharedLines<Block, T>&, int lane,
                                                long long n) {
  return Block::shared(lane)[int(n)];
}

template <class T, class Store>
__device__ __forceinline__ void store_pair(const Store& store, int lane, long long n,
                                           Complex<T> pair) {
  store(lane, 2 * n, pair.re);
  store(lane, 2 * n + 1, pair.im);
}

template <class T, class Block>
__device__ __forceinline__ void store_pair(const SharedLines<Block, T>&, int lane, long long n,
                                           Complex<T> pair) {
  Block::shared(lane)[int(n)] = pair;
}

// One point of the first stage.
template <class Form, class Stage, class T, class Load>
__device__ __forceinline__ Complex<T> first_point(const Stage& stage, int set, int r,
                                                  const Complex<T>* twiddles, const Load& load) {
  const long long n = stage.place(set, r);
  if constexpr (Form::packs_samples) {
    return load_pair<T>(load, stage.lane, n);
  } else if constexpr (Form::packs_results) {
    Complex<T> own = conjugate(load(stage.lane, n));
    Complex<T> opposite = load(stage.lane, Form::size / 2 - n);
    if (r == 0 && n == 0) {
      own.im = opposite.im = 0;
    }
    return add_product(own + opposite, own - opposite,
                       Form::twiddle(stage, set, r, twiddles, T(1)));
  } else if constexpr (!is_complex<typename Form::Result>) {
    const Complex<T> bin = load(stage.lane, lesser(n, Form::size - n));
    return {bin.re, n == 0 ? 0 : n < Form::samples ? -bin.im : bin.im};
  } else {
    const Complex<T> sample = convert<Complex<T>>(load(stage.lane, n));
    return Form::inverse ? conjugate(sample) : sample;
  }
}

template <class Form, class Stage, class T, class Load>
__device__ __forceinline__ void gather_points(Stage& stage, const Complex<T>* twiddles,
                                              const Load& load) {
#pragma unroll
  for (int set = 0; set < Stage::sets; ++set) {
#pragma unroll
    for (int r = 0; r < Stage::radix; ++r) {
      stage.points[set][r] = first_point<Form>(stage, set, r, twiddles, load);
    }
  }
}

// Turns the points of the last stage into results. IsShared says that `store` writes shared memory.
template <class Block, class Form, bool IsShared, class Store>
struct ResultSink {
  using T = typename Block::Real;
  using Point = Complex<T>;

  const Point* twiddles;
  const Store& store;
  int lanes;  // those that have a line

  template <class Stage>
  __device__ __forceinline__ void take(const Stage& stage) const {
    if constexpr (IsShared || Form::packs_samples) {
      Block::wait_for_team();
    }
    if constexpr (Form::packs_samples) {
      share_upper_half(stage);
      Block::wait_for_team();
    }
    if (!IsShared && stage.lane >= lanes) {
      return;
    }
#pragma unroll
    for (int set = 0; set < Stage::sets; ++set) {
      if (stage.is_busy(set)) {
        if constexpr (Form::packs_samples) {
          unpack(stage, set);
        } else {
#pragma unroll
          for (int r = 0; r < Stage::radix; ++r) {
            put(stage.lane, stage.place(set, r), stage.points[set][r]);
          }
        }
      }
    }
  }

  __device__ __forceinline__ void put(int lane, long long k, Point y) const {
    if constexpr (Form::inverse) {
      constexpr T scale = 1.0 / Form::size;
      y = {scale * y.re, -scale * y.im};
    }
    if constexpr (Form::packs_results) {
      store_pair(store, lane, k, y);
    } else if (Form::results == Form::size || k < Form::results) {
      store(lane, k, convert<typename Form::Result>(y));
    }
  }

  // Z[M] is Z[0].
  template <class Stage>
  __device__ __forceinline__ static void share_upper_half(const Stage& stage) {
    Point* const line = Block::shared(stage.lane);
#pragma unroll
    for (int set = 0; set < Stage::sets; ++set) {
      if (stage.is_busy(set)) {
#pragma unroll
        for (int r = Stage::radix / 2; r < Stage::radix; ++r) {
          line[stage.butterfly(set) + r * Stage::butterflies] = stage.points[set][r];
        }
      }
    }
    if (stage.member == 0) {
      line[Block::length] = stage.points[0][0];
    }
  }

  // The thread that has Z[k] in the lower half gives the bins k and M - k.
  template <class Stage>
  __device__ __forceinline__ void unpack(const Stage& stage, int set) const {
    constexpr int middle = Stage::radix / 2;
    const Point* const mirror = Block::shared(stage.lane) + Block::length - stage.butterfly(set);
    const bool has_middle = 2 * stage.place(set, middle) <= Block::length;
    Point opposites[middle + 1];
#pragma unroll
    for (int r = 0; r <= middle; ++r) {
      opposites[r] = r < middle || has_middle ? mirror[-r * Stage::butterflies] : Point{};
    }
#pragma unroll
    for (int r = 0; r <= middle; ++r) {
      if (r < middle || has_middle) {
        const long long k = stage.place(set, r);
        const Point sum = stage.points[set][r] + conjugate(opposites[r]);
        const Point odd = (stage.points[set][r] - conjugate(opposites[r])) *
                          Form::twiddle(stage, set, r, twiddles, T(0.5));
        store(stage.lane, k, Point{fma(T(0.5), sum.re, odd.re), fma(T(0.5), sum.im, odd.im)});
        if (r < middle || 2 * k < Block::length) {
          store(stage.lane, Block::length - k,
                Point{fma(T(0.5), sum.re, -odd.re), fma(T(-0.5), sum.im, odd.im)});
        }
      }
    }
  }
};
