#include "small_dft.cuh"
// The stages of Stockham's mixed-radix FFT, for lines that a block holds.
//
// A team of threads works on each of the block's lines, its *lanes*. In each stage a thread does a
// few butterflies in registers; then the team trades points through shared memory. Both the samples
// and the bins are in their natural order.

// `Pitch` points of shared memory belong to each lane. If WarpHoldsLines, so does a single warp.
template <class T, int Length, int Team, int Lanes, int Pitch, bool WarpHoldsLines>
struct LineBlock {
  using Real = T;
  using Point = Complex<T>;
  static constexpr int length = Length;
  static constexpr int team = Team;
  static constexpr int lanes = Lanes;
  static constexpr int threads = Team * Lanes;
  static constexpr int shared_bytes = Lanes * Pitch * sizeof(Point);

  // The remainder tells the compiler its range.
  __device__ __forceinline__ static unsigned thread() { return threadIdx.x % threads; }

  template <class Item = Point>
  __device__ __forceinline__ static Item* shared(int lane) {
    return dynamic_shared<Item>() + lane * int(Pitch * sizeof(Point) / sizeof(Item));
  }

  __device__ __forceinline__ static void wait_for_team() {
    if constexpr (WarpHoldsLines) {
      __syncwarp();
    } else {
      __syncthreads();
    }
  }
};

// One thread's part of a stage, which joins transforms of Span points into ones of Span * Radix.
// Butterfly j takes the points j + r * butterflies, and leaves its results at j + r * RowPitch.
// Neighbouring threads have neighbouring butterflies or, if Across, neighbouring lanes.
//
// From Table on, the twiddles have a row for each r from 1 to Direct - 1, and then one for each
// multiple of Direct. Other rows are products of two, which saves loads.
template <class Block, int Radix, int Span, int RowPitch, bool Across, int Table, int Direct>
struct RadixStage {
  using Point = typename Block::Point;
  static constexpr int radix = Radix;
  static constexpr int span = Span;
  static constexpr bool across = Across;
  static constexpr int butterflies = Block::length / Radix;
  static constexpr int sets = (butterflies + Block::team - 1) / Block::team;

  const int lane = Across ? Block::thread() % Block::lanes : Block::thread() / Block::team;
  const int member = Across ? Block::thread() / Block::lanes : Block::thread() % Block::team;
  Point points[sets][Radix];

  __device__ __forceinline__ bool is_busy(int set) const {
    return (set + 1) * Block::team <= butterflies || member + set * Block::team < butterflies;
  }

  // An idle thread repeats the last one, which spares a branch.
  __device__ __forceinline__ int butterfly(int set) const {
    return is_busy(set) ? member + set * Block::team : butterflies - 1;
  }

  // In 64 bits from the start, so that the constant part becomes part of an instruction's address.
  __device__ __forceinline__ long long place(int set, int r) const {
    return static_cast<long long>(butterfly(set)) + r * butterflies;
  }

  // Where the next stage finds the point of this index.
  __device__ __forceinline__ static int slot(unsigned index) {
    return index / Span % Radix * RowPitch + index / (Span * Radix) * Span + index % Span;
  }

  __device__ __forceinline__ void send() const {
#pragma unroll
    for (int set = 0; set < sets; ++set) {
      if (is_busy(set)) {
#pragma unroll
        for (int r = 0; r < Radix; ++r) {
          Block::shared(lane)[butterfly(set) + r * RowPitch] = points[set][r];
        }
      }
    }
  }

  template <class Earlier>
  __device__ __forceinline__ void receive() {
#pragma unroll
    for (int set = 0; set < sets; ++set) {
      const Point* const first = Block::shared(lane) + Earlier::slot(butterfly(set));
#pragma unroll
      for (int r = 0; r < Radix; ++r) {
        points[set][r] = first[r * (butterflies / Earlier::radix)];
      }
    }
  }

  __device__ __forceinline__ void transform(const Point* twiddles) {
#pragma unroll
    for (int set = 0; set < sets; ++set) {
      if constexpr (Span > 1) {
        turn(points[set], twiddles + Table + unsigned(butterfly(set)) % Span);
      }
      small_dft(points[set]);
    }
  }

 private:
  __device__ __forceinline__ static void turn(Point (&x)[Radix], const Point* column) {
#pragma unroll
    for (int r = 1; r < Radix; ++r) {
      const int fine = r % Direct;
      const int coarse = r / Direct;
      Point w = column[(coarse == 0 ? fine - 1 : Direct + coarse - 2) * Span];
      if (coarse != 0 && fine != 0) {
        w = w * column[(fine - 1) * Span];
      }
      x[r] = x[r] * w;
    }
  }
};

// Runs a stage that has its points, and those after it. The last is handed to Sink::take.
template <class Block, class Sink, class Stage>
__device__ __forceinline__ void run_stages(const Sink& sink, const typename Block::Point* twiddles,
                                           Stage& stage) {
  stage.transform(twiddles);
  sink.take(stage);
}

template <class Block, class Sink, class Stage, class Next, class... Later>
__device__ __forceinline__ void run_stages(const Sink& sink, const typename Block::Point* twiddles,
                                           Stage& stage) {
  stage.transform(twiddles);
  if constexpr (Stage::span > 1) {
    Block::wait_for_team();
  }
  stage.send();
  Block::wait_for_team();
  Next next;
  next.template receive<Stage>();
  run_stages<Block, Sink, Next, Later...>(sink, twiddles, next);
}
