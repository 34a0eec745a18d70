#include "borders.cuh"
#include "copies.cuh"
#include "sums.cuh"
// A polyphase product, unrolled. A thread's patch of outputs is a whole number of the filter's
// periods, so all threads pair samples with the same taps, and the compiler knows with which.
// Patches start several samples apart, so samples and results pass through shared memory.

// One axis of a patch. Its first sample meets the tap `Phase` in its first output.
template <int Up, int Down, int Taps, int Phase, int Outputs>
struct RatePatch {
  static constexpr int up = Up, taps = Taps, outputs = Outputs;
  static constexpr int stride = Outputs * Down / Up;  // from one patch's samples to the next's
  static constexpr int span = ((Outputs - 1) * Down + Taps - 1 - Phase) / Up + 1;
  static constexpr int most_terms = (Taps + Up - 1) / Up;

  __device__ static constexpr int tap(int sample, int output) {
    return Phase + sample * Up - output * Down;
  }
  __device__ static constexpr bool meet(int sample, int output) {
    return tap(sample, output) >= 0 && tap(sample, output) < Taps;
  }
};

// Rows in shared memory, in which neighbouring threads start `Segment` numbers apart. That is made
// an odd number of packs, so that they meet in no bank.
template <class Number, int Rows, int Width, int Segment>
struct SharedRows {
  static constexpr int rows = Rows, width = Width;
  static constexpr int pack = 16 / sizeof(Number);
  static constexpr int segment_pitch = (Segment / pack | 1) * pack;
  static constexpr int pitch = (Width + Segment - 1) / Segment * segment_pitch;
  static constexpr int bytes = Rows * pitch * sizeof(Number);

  __device__ static constexpr int offset(unsigned row, unsigned column) {
    return row * pitch + column / Segment * segment_pitch + column % Segment;
  }
};

// Where a block's tile starts in an array of `rows` rows of `width` elements, `pitch` apart.
struct TileCorner {
  long long row, rows, pitch;
  long long column, width;
};

// `Plan` has the types Sample and Number; the border; `async`; a RatePatch Y and X; the `channels`
// that are interleaved along a row; the block's `lanes` and `stacked` patches; and how many
// elements are `skipped` so that a patch's row starts with a whole pack.
template <class Plan>
class RateTile {
  using Sample = typename Plan::Sample;
  using Number = typename Plan::Number;
  using Y = typename Plan::Y;
  using X = typename Plan::X;

  static constexpr int pack = 16 / sizeof(Number);
  static constexpr int channels = Plan::channels, threads = Plan::lanes * Plan::stacked;
  static constexpr int columns = X::outputs * channels, stride = X::stride * channels;
  static constexpr int span = (Plan::skipped + X::span * channels + pack - 1) / pack * pack;
  static constexpr bool has_runs = Y::most_terms * X::most_terms > longest_run;

  using Samples = SharedRows<Number, (Plan::stacked - 1) * Y::stride + Y::span,
                             (Plan::lanes - 1) * stride + span, stride>;
  using Results = SharedRows<Number, Plan::stacked * Y::outputs, Plan::lanes * columns, columns>;
  using Numbers = Pack<Number, pack>;

 public:
  static constexpr int shared_bytes = greater(Samples::bytes, Results::bytes);

  __device__ __forceinline__ void load(const Sample* samples, TileCorner at, Number fill) {
    const bool inside = at.row >= 0 && at.row + Samples::rows <= at.rows && at.column >= 0 &&
                        at.column + Samples::width <= at.width;
    if (!inside) {
      load_with_border(samples, at, fill);
    } else if (moves_in_packs(samples, at)) {
      load_inside<pack>(samples, at);
    } else {
      load_inside<1>(samples, at);
    }
    finish_copies();
  }

  template <class Taps>
  __device__ __forceinline__ void multiply(const Taps& taps) {
    const Number* patch =
        shared_ + level_ * Y::stride * Samples::pitch + lane_ * Samples::segment_pitch;
    add_packs<0, Y::span * span / pack>(patch, taps);
  }

  __device__ __forceinline__ void store(Number* results, TileCorner at) {
    __syncthreads();
    share_results();
    __syncthreads();
    if (at.column + Results::width <= at.width && moves_in_packs(results, at)) {
      store_rows<pack>(results, at);
    } else {
      store_rows<1>(results, at);
    }
  }

 private:
  template <class T>
  __device__ static bool moves_in_packs(const T* array, TileCorner at) {
    return reinterpret_cast<unsigned long long>(array) % alignof(Pack<T, pack>) == 0 &&
           at.pitch % pack == 0;
  }

  // Deals the tile's pieces of `Count` samples to the threads. locate(row, column, copy) fills in
  // where one comes from.
  template <int Count, int Unrolled, class Locate>
  __device__ __forceinline__ void load_pieces(Number fill, const Locate& locate) {
    constexpr unsigned across = Samples::width / Count, pieces = Samples::rows * across;
    constexpr int turns = (pieces + threads - 1) / threads;
    constexpr int batches = (turns + 11) / 12;
    constexpr int batch = Plan::async ? 1 : (turns + batches - 1) / batches;
#pragma unroll Plan::async ? Unrolled : 1
    for (int turn = 0; turn < turns; turn += batch) {
      start_copies<Plan, Count, batch>(fill, [&](int i) {
        const unsigned piece = (turn + i) * threads + thread_;
        const unsigned row = Samples::rows == 1 ? 0 : piece / across;
        const unsigned column = (piece - row * across) * Count;
        SampleCopy<Number, Sample> copy{shared_ + Samples::offset(row, column), nullptr, true,
                                        piece < pieces};
        locate(row, column, copy);
        return copy;
      });
    }
  }

  template <int Count>
  __device__ __forceinline__ void load_inside(const Sample* samples, TileCorner at) {
    const Sample* corner = samples + at.row * at.pitch + at.column;
    load_pieces<Count, 8>(Number{},
                          [&](unsigned row, unsigned column, SampleCopy<Number, Sample>& copy) {
                            copy.source = corner + row * at.pitch + column;
                          });
  }

  __device__ __forceinline__ void load_with_border(const Sample* samples, TileCorner at,
                                                   Number fill) {
    load_pieces<1, 1>(fill, [&](unsigned row, unsigned column, SampleCopy<Number, Sample>& copy) {
      const long long y = fold<Plan::border>(at.row + row, at.rows);
      long long x = at.column + column;
      if (folds<Plan::border> && !is_inside(x, at.width)) {
        x = fold<Plan::border>(floor_div(x, channels), at.width / channels) * channels +
            floor_mod(x, channels);
      }
      copy.source = samples + y * at.pitch + x;
      copy.inside = folds<Plan::border> || (is_inside(y, at.rows) && is_inside(x, at.width));
    });
  }

  // As a loop, this would be too long for the compiler to unroll.
  template <int First, int Count, class Taps>
  __device__ __forceinline__ void add_packs(const Number* patch, const Taps& taps) {
    if constexpr (Count > 1) {
      add_packs<First, Count / 2>(patch, taps);
      add_packs<First + Count / 2, Count - Count / 2>(patch, taps);
    } else {
      add_pack<First * pack / span, First * pack % span>(patch, taps);
    }
  }

  // Adds each sample to every output of the patch whose window holds it.
  template <int row, int first, class Taps>
  __device__ __forceinline__ void add_pack(const Number* patch, const Taps& taps) {
    const auto loaded = *reinterpret_cast<const Numbers*>(patch + Samples::offset(row, first));
#pragma unroll
    for (int i = 0; i < pack * Y::outputs * X::outputs; ++i) {
      const int y = i / X::outputs % Y::outputs, x = i % X::outputs;
      const int item = i / X::outputs / Y::outputs, column = first + item - Plan::skipped;
      if (column >= 0 && Y::meet(row, y) && X::meet(column / channels, x)) {
        const int y_tap = Y::tap(row, y), x_tap = X::tap(column / channels, x);
        add_term(y, x * channels + column % channels, loaded.items[item],
                 taps[y_tap * X::taps + x_tap], has_runs && ends_run(y_tap, x_tap));
      }
    }
  }

  // A run is a part of a row of the window, or a few whole rows.
  __device__ static constexpr bool ends_run(int y_tap, int x_tap) {
    constexpr int rows = greater(longest_run / X::most_terms, 1);
    return (x_tap / X::up + 1) % longest_run == 0 ||
           (x_tap + X::up >= X::taps && (y_tap / Y::up + 1) % rows == 0);
  }

  __device__ __forceinline__ void add_term(int y, int x, Number sample, Number tap, bool is_last) {
    run_[y][x] = add_product(run_[y][x], tap, sample);
    if (is_last) {
      total_[y][x] = total_[y][x] + run_[y][x];
      run_[y][x] = Number{};
    }
  }

  __device__ __forceinline__ void share_results() {
    Number* patch = shared_ + level_ * Y::outputs * Results::pitch + lane_ * Results::segment_pitch;
#pragma unroll
    for (int y = 0; y < Y::outputs; ++y) {
#pragma unroll
      for (int x = 0; x < columns; x += pack) {
        Numbers sums;
#pragma unroll
        for (int i = 0; i < pack; ++i) {
          sums.items[i] = has_runs ? total_[y][x + i] + run_[y][x + i] : run_[y][x + i];
        }
        *reinterpret_cast<Numbers*>(patch + Results::offset(y, x)) = sums;
      }
    }
  }

  template <int Count>
  __device__ __forceinline__ void store_rows(Number* results, TileCorner at) const {
    constexpr unsigned across = Results::width / Count;
    Number* corner = results + at.row * at.pitch + at.column;
    const unsigned rows_left = lesser(at.rows - at.row, Results::rows);
    const unsigned columns_left = lesser(at.width - at.column, Results::width);
#pragma unroll
    for (int turn = 0; turn < Y::outputs * columns / Count; ++turn) {
      const unsigned piece = turn * threads + thread_;
      const unsigned row = Results::rows == 1 ? 0 : piece / across;
      const unsigned column = (piece - row * across) * Count;
      if (row < rows_left && (Count > 1 || column < columns_left)) {
        *reinterpret_cast<Pack<Number, Count>*>(corner + row * at.pitch + column) =
            *reinterpret_cast<const Pack<Number, Count>*>(shared_ + Results::offset(row, column));
      }
    }
  }

  Number* const shared_ = dynamic_shared<Number>();
  const unsigned thread_ = threadIdx.x % threads;  // which tells the compiler its range
  const unsigned lane_ = thread_ % Plan::lanes, level_ = thread_ / Plan::lanes;
  Number run_[Y::outputs][columns] = {};
  Number total_[Y::outputs][columns] = {};
};
