#include "line_forms.cuh"
// Fourier transforms of the lines that a block holds, from their loads to their stores.
//
// The kernel's load(line, n) gives a sample, and its store(line, k, y) takes a result.

enum class Passage {
  direct,  // between memory and the registers of the first or the last stage
  staged,  // through shared memory, with the lines end to end, so that even short ones coalesce
  rolled,  // likewise but in a loop, for work that is too long to repeat
};

template <class Block, Passage Loads, Passage Stores, class First, class... Later>
class LineTransform {
  using Point = typename Block::Point;

 public:
  __device__ __forceinline__ LineTransform(const Point* twiddles, int lines)
      : twiddles_(twiddles),
        first_line_(blockIdx.x * Block::lanes),
        lanes_(lesser(lines - first_line_, Block::lanes)) {}

  template <class Form, class Load>
  __device__ __forceinline__ void gather(const Load& load) {
    if constexpr (Loads == Passage::direct) {
      gather_points<Form>(stage_, twiddles_,
                          [&](int lane, long long n) { return load(line_of(lane), n); });
    } else {
      const bool unrolls = Loads == Passage::staged && lanes_ == Block::lanes;
      unrolls ? copy_in<Form>(load) : copy_in_slowly<Form>(load);
      gather_copied<Form>();
    }
  }

  // `load_inside` is quicker, and serves the lines of which `is_inside` holds.
  template <class Form, class Load, class LoadInside, class IsInside>
  __device__ __forceinline__ void gather(const Load& load, const LoadInside& load_inside,
                                         const IsInside& is_inside) {
    if (__syncthreads_or(!is_inside(line_of(stage_.lane)))) {
      copy_in_slowly<Form>(load);
      gather_copied<Form>();
    } else {
      gather<Form>(load_inside);
    }
  }

  // Replaces the points by their forward transform times response(line, k).
  template <class Form, class Response>
  __device__ __forceinline__ void filter(const Response& response) {
    const SharedLines<Block, Point> spectrum;
    run<typename Form::Forward, true>([&](int lane, long long k, Point bin) {
      spectrum(lane, k, bin * response(line_of(lane), k));
    });
    Block::wait_for_team();
    twiddles_ = settled(twiddles_);  // to load them again costs less than to keep them
    gather_points<Form>(stage_, twiddles_, spectrum);
    Block::wait_for_team();
  }

  template <class Form, class Store>
  __device__ __forceinline__ void finish(const Store& store) {
    if constexpr (Stores != Passage::direct) {
      run<Form, true>(SharedLines<Block, typename Form::Result>{});
      __syncthreads();
      copy_out<Form>(store);
    } else {
      run<Form, false>(
          [&](int lane, long long k, typename Form::Result y) { store(first_line_ + lane, k, y); });
    }
  }

 private:
  // What a thread copies in one turn. Where the turns fit the lines, they differ by constants.
  template <int Extent>
  struct Item {
    __device__ __forceinline__ explicit Item(int turn) {
      const unsigned thread = Block::thread();
      const unsigned skipped = turn * Block::threads;
      at = thread + skipped;
      if constexpr (Block::threads % Extent == 0 || Extent % Block::threads == 0) {
        lane = static_cast<long long>(thread / Extent) + skipped / Extent;
        place = static_cast<long long>(thread % Extent) + skipped % Extent;
      } else {
        lane = at / Extent;
        place = static_cast<long long>(thread) + skipped - lane * Extent;
      }
    }

    static constexpr int count = Block::lanes * Extent;
    static constexpr int turns = (count + Block::threads - 1) / Block::threads;
    unsigned at;
    long long lane;
    long long place;
  };

  // Calls visit(lane, place) for this thread's share of the block's items.
  template <int Extent, bool Across, class Visit>
  __device__ __forceinline__ static void loop(const Visit& visit) {
#pragma unroll 1
    for (unsigned at = threadIdx.x; at < Block::lanes * Extent; at += Block::threads) {
      visit(Across ? at % Block::lanes : at / Extent, Across ? at / Block::lanes : at % Extent);
    }
  }

  // A lane beyond the last line repeats that.
  __device__ __forceinline__ long long line_of(int lane) const {
    return first_line_ + (lane < lanes_ ? lane : lanes_ - 1);
  }

  template <class Form>
  __device__ __forceinline__ void gather_copied() {
    __syncthreads();
    gather_points<Form>(stage_, twiddles_, SharedLines<Block, typename Form::Sample>{});
    Block::wait_for_team();
  }

  // For a whole block, with all its loads in flight together.
  template <class Form, class Load>
  __device__ __forceinline__ void copy_in(const Load& load) const {
    using Sample = Item<Form::samples>;
    typename Form::Sample samples[Sample::turns];
#pragma unroll
    for (int turn = 0; turn < Sample::turns; ++turn) {
      const Sample item(turn);
      samples[turn] = item.at < Sample::count ? load(first_line_ + item.lane, item.place)
                                              : typename Form::Sample{};
    }
#pragma unroll
    for (int turn = 0; turn < Sample::turns; ++turn) {
      if (const Sample item(turn); item.at < Sample::count) {
        SharedLines<Block, typename Form::Sample>{}(item.lane, item.place, samples[turn]);
      }
    }
  }

  template <class Form, class Load>
  __device__ __forceinline__ void copy_in_slowly(const Load& load) const {
    loop<Form::samples, First::across>([&](int lane, int n) {
      SharedLines<Block, typename Form::Sample>{}(lane, n, load(line_of(lane), n));
    });
  }

  template <class Form, class Store>
  __device__ __forceinline__ void copy_out(const Store& store) const {
    using Result = Item<Form::results>;
    const SharedLines<Block, typename Form::Result> results;
    if (Stores == Passage::rolled || lanes_ < Block::lanes) {
      loop<Form::results, (Later::across || ... || false)>([&](int lane, int k) {
        if (lane < lanes_) {
          store(first_line_ + lane, k, results(lane, k));
        }
      });
      return;
    }
#pragma unroll
    for (int turn = 0; turn < Result::turns; ++turn) {
      if (const Result item(turn); item.at < Result::count) {
        store(first_line_ + item.lane, item.place, results(item.lane, item.place));
      }
    }
  }

  template <class Form, bool IsShared, class Store>
  __device__ __forceinline__ void run(const Store& store) {
    using Sink = ResultSink<Block, Form, IsShared, Store>;
    run_stages<Block, Sink, First, Later...>(Sink{twiddles_, store, lanes_}, twiddles_, stage_);
  }

  const Point* twiddles_;
  long long first_line_;
  int lanes_;  // those that have a line
  First stage_;
};
