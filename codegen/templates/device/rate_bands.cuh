#include "borders.cuh"
#include "copies.cuh"
#include "sums.cuh"
// A polyphase product as a product of matrices. The outputs are cut into rows of a whole number of
// the filter's periods, so that those of one column share their taps. A few neighbouring columns,
// a band, share most of their samples. A warp takes a band and its lanes take rows: at each step a
// thread reads a sample for each of its rows and a tap for each column, and multiplies them all.

// `Rate` has up, down, the `period` of a row and the `columns` of a band.
template <class Rate>
struct Bands {
  long long start, taps;
  int steps;  // the samples that a band spans

  // Counted from the row's own position.
  __device__ __forceinline__ long long first_sample(long long column) const {
    return floor_div(start + column * Rate::down + Rate::up - 1, Rate::up);
  }

  // Which pairs the sample with the column, unless it is outside the filter.
  __device__ __forceinline__ long long tap(long long sample, long long column) const {
    return sample * Rate::up - start - column * Rate::down;
  }
};

// The arrays are [outer, samples, inner] and [outer, outputs, inner].
struct BandArrays {
  long long samples, outputs, inner;
  long long periods, rows;  // of one signal, and of all
};

// `Plan` adds to `Rate` the types Sample and Number; the border; the `rows` of a thread; the
// `warps` of a block; the `chunk` of each row that is in shared memory at a time, which is a run of
// the sum, and the most steps of a band in it; and whether sums have runs, which are added in
// Total.
template <class Plan>
class BandTile {
  using Sample = typename Plan::Sample;
  using Number = typename Plan::Number;
  using Total = typename Plan::Total;

  static constexpr int pack = 16 / sizeof(Number);
  static constexpr int warps = Plan::warps, columns = Plan::columns, chunk = Plan::chunk;
  static constexpr int height = 32 * Plan::rows, width = warps * columns;
  static constexpr int pitch = greater(chunk, width) | 1;  // odd, so that lanes meet in no bank
  // With fewer interleaved signals, a warp had better move neighbours in a row than in a column.
  static constexpr int many_signals = 8;

  // A row of an array, from the block's first column on.
  struct alignas(16) Row {
    long long first;
    Overlap inside;
  };

  struct Shared {
    Pack<Number, pack> taps[warps][Plan::steps_in_chunk * columns / pack];
    Row sample_rows[height];
    Row result_rows[height];
    long long first_samples[height];
    Number numbers[height * pitch];  // samples, and in the end results
  };

 public:
  static constexpr int shared_bytes = sizeof(Shared);

  __device__ __forceinline__ BandTile(const Sample* samples, Bands<Plan> bands, BandArrays arrays,
                                      long long first_column, Number fill)
      : samples_(samples),
        bands_(bands),
        arrays_(arrays),
        first_column_(first_column),
        origin_(bands.first_sample(first_column)),
        span_(((warps - 1LL) * columns * Plan::down + Plan::up - 1) / Plan::up + bands.steps),
        fill_(fill) {}

  __device__ __forceinline__ void place_rows(long long first_row) {
#pragma unroll 1
    for (int i = threadIdx.x; i < height; i += 32 * warps) {
      const unsigned long long row = lesser(first_row + i, arrays_.rows - 1);
      const unsigned long long line = row / arrays_.inner, outer = line / arrays_.periods;
      const long long signal = row - line * arrays_.inner, period = line - outer * arrays_.periods;
      const long long sample = period * (1LL * Plan::period * Plan::down / Plan::up) + origin_;
      const long long output = period * Plan::period + first_column_;
      const long long end =
          row == first_row + i ? lesser((period + 1) * Plan::period, arrays_.outputs) : 0;
      const auto offset = [&](long long index, long long length) {
        return (static_cast<long long>(outer) * length + index) * arrays_.inner + signal;
      };
      shared_.first_samples[i] = sample;
      shared_.sample_rows[i] = {offset(sample, arrays_.samples), {sample, arrays_.samples, span_}};
      shared_.result_rows[i] = {offset(output, arrays_.outputs), {output, end, width}};
    }
  }

  // `table` holds the taps of each band, step and column.
  __device__ __forceinline__ void multiply(const Number* table) {
    const long long column = first_column_ + warp_ * columns;
    const int own_first = bands_.first_sample(column) - origin_;
    const int own_steps = column < lesser(Plan::period, arrays_.outputs) ? bands_.steps : 0;
#pragma unroll 1
    for (int first = 0; first < span_; first += chunk) {
      const int begin = greater(own_first, first);
      const int steps = lesser(own_first + own_steps, first + chunk) - begin;
      __syncthreads();
      load_samples(first);
      load_taps(table + column * bands_.steps + (begin - own_first) * columns, steps);
      finish_copies();
      add_run(begin - first, steps);
    }
  }

  // A band has zeros for the taps that lie outside the filter, which a NaN or Inf gets past. So
  // results that are not finite are redone from the definition.
  __device__ __forceinline__ void store(Number* results, const Number* taps) {
    __syncthreads();
    if (__syncthreads_or(!share_results())) {
      mend(taps);
      __syncthreads();
    }
#pragma unroll 4
    for (int turn = 0; turn < turns; ++turn) {
      const Place place = dealt(turn);
      const Row row = shared_.result_rows[place.row];
#pragma unroll
      for (int i = 0; i < width; i += 32) {
        if (row.inside.holds(place.column + i)) {
          (results + row.first)[(place.column + i) * arrays_.inner] =
              *number(place.row, place.column + i);
        }
      }
    }
  }

 private:
  struct Place {
    int row, column;
  };

  __device__ __forceinline__ Number* number(int row, int column) const {
    return shared_.numbers + row * pitch + column;
  }

  // The threads take the first 32 columns of all rows in `turns` turns, and others likewise. What a
  // warp takes at once lies together in global memory.
  static constexpr int turns = height / warps;
  __device__ __forceinline__ Place dealt(int turn) const {
    const int line = turn * warps + warp_;
    return arrays_.inner < many_signals ? Place{line, lane_}
                                        : Place{line / 32 * 32 + lane_, line % 32};
  }

  __device__ __forceinline__ SampleCopy<Number, Sample> locate(int row, int column) const {
    const Row samples = shared_.sample_rows[row];
    SampleCopy<Number, Sample> copy{nullptr, samples_ + samples.first + column * arrays_.inner,
                                    samples.inside.holds(column), true};
    if (folds<Plan::border> && !copy.inside) {
      const long long first = shared_.first_samples[row];
      const long long folded = fold<Plan::border>(first + column, arrays_.samples);
      copy.source = samples_ + samples.first + (folded - first) * arrays_.inner;
      copy.inside = true;
    }
    return copy;
  }

  __device__ __forceinline__ void load_samples(int first) {
    constexpr int passes = (chunk + 31) / 32;
    constexpr int together = lesser(turns, 4);
#pragma unroll 1
    for (int turn = 0; turn < turns; turn += together) {
      start_copies<Plan, 1, together * passes>(fill_, [&](int i) {
        const Place place = dealt(turn + i / passes);
        const int column = place.column + i % passes * 32;
        SampleCopy<Number, Sample> copy = locate(place.row, first + column);
        copy.target = number(place.row, column);
        copy.wanted = i % passes < chunk / 32 || column < chunk;
        return copy;
      });
    }
  }

  __device__ __forceinline__ void load_taps(const Number* taps, int steps) {
#pragma unroll 1
    for (int i = lane_; i < steps * (columns / pack); i += 32) {
      copy_async<16>(&shared_.taps[warp_][i], taps + i * pack, true);
    }
  }

  __device__ __forceinline__ void add_run(int first, int steps) {
    const Number* samples = number(lane_, first);
    const Pack<Number, pack>* all_taps = shared_.taps[warp_];
#pragma unroll 4
    for (int step = 0; step < steps; ++step) {
#pragma unroll
      for (int column = 0; column < columns; column += pack) {
        const Pack<Number, pack> taps = all_taps[step * (columns / pack) + column / pack];
#pragma unroll
        for (int i = 0; i < Plan::rows * pack; ++i) {
          Number& sum = run_[i / pack][column + i % pack];
          sum = add_product(sum, taps.items[i % pack], samples[i / pack * 32 * pitch + step]);
        }
      }
    }
    if (Plan::has_runs && steps > 0) {
      end_run();
    }
  }

  __device__ __forceinline__ void end_run() {
#pragma unroll
    for (int i = 0; i < Plan::rows * columns; ++i) {
      Number& run = run_[i / columns][i % columns];
      total_[i] = total_[i] + convert<Total>(run);
      run = Number{};
    }
  }

  // False if some may not be finite.
  __device__ __forceinline__ bool share_results() {
    Number all{};
#pragma unroll
    for (int i = 0; i < Plan::rows * columns; ++i) {
      const Number sum =
          Plan::has_runs ? convert<Number>(total_[i]) : run_[i / columns][i % columns];
      *number(i / columns * 32 + lane_, warp_ * columns + i % columns) = sum;
      all = all + sum;
    }
    return is_finite(all);
  }

  __device__ __forceinline__ void mend(const Number* taps) {
#pragma unroll 1
    for (int i = threadIdx.x; i < height * width; i += 32 * warps) {
      Number& result = *number(i / width, i % width);
      if (!is_finite(result) && shared_.result_rows[i / width].inside.holds(i % width)) {
        result = from_definition(i / width, first_column_ + i % width, taps);
      }
    }
  }

  __device__ __forceinline__ Number from_definition(int row, long long column,
                                                    const Number* taps) const {
    DotProduct<Number> sum;
    const long long first = bands_.first_sample(column);
    int sample = first - origin_;
#pragma unroll 1
    for (long long tap = bands_.tap(first, column); tap < bands_.taps; tap += Plan::up) {
      const SampleCopy<Number, Sample> place = locate(row, sample++);
      if (!sum.add(place.inside ? convert<Number>(*place.source) : fill_, taps[tap])) {
        break;
      }
    }
    return sum.value();
  }

  const Sample* const samples_;
  const Bands<Plan> bands_;
  const BandArrays arrays_;
  const long long first_column_;
  const long long origin_;  // the first sample of that column
  const int span_;          // the samples of a row that the block reads
  const Number fill_;
  Shared& shared_ = *dynamic_shared<Shared>();
  const int lane_ = threadIdx.x % 32, warp_ = threadIdx.x / 32 % warps;
  Number run_[Plan::rows][columns] = {};
  Total total_[Plan::rows * columns] = {};
};
