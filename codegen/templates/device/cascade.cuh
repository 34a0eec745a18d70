// Second-order sections in the transposed direct form II. A *stage* is as many of them as a thread
// holds in registers; a longer cascade takes several stages.

template <class Number, int Sections>
struct StageState {
  Number delays[2 * Sections];

  template <class Other>
  __device__ __forceinline__ StageState<Other, Sections> as() const {
    StageState<Other, Sections> state;
#pragma unroll
    for (int i = 0; i < 2 * Sections; ++i) {
      state.delays[i] = convert<Other>(delays[i]);
    }
    return state;
  }
};

template <class Weight, int Sections>
class CascadeStage {
 public:
  // From rows (b0, b1, b2, 1, a1, a2). Beyond the last of them, sections pass their input on.
  template <class Stored>
  __device__ __forceinline__ void load(const Stored* sos, long long sections, int stage) {
#pragma unroll
    for (int i = 0; i < Sections; ++i) {
      const long long row = 1LL * stage * Sections + i;
      const auto weight = [&](int column) {
        return row < sections ? convert<Weight>(sos[6 * row + column])
                              : convert<Weight>(column == 0 ? 1.0F : 0.0F);
      };
      sections_[i] = {weight(0), weight(1), weight(2), -weight(4), -weight(5)};
    }
  }

  template <class Number, class State>
  __device__ __forceinline__ Number step(Number x, State& state) const {
#pragma unroll
    for (int i = 0; i < Sections; ++i) {
      const Section& s = sections_[i];
      Number* const z = state.delays + 2 * i;
      const Number y = add_weighted(z[0], s.b0, x);
      z[0] = add_weighted(add_weighted(z[1], s.b1, x), s.minus_a1, y);
      z[1] = add_weighted(add_weighted(Number{}, s.b2, x), s.minus_a2, y);
      x = y;
    }
    return x;
  }

 private:
  struct Section {
    Weight b0, b1, b2, minus_a1, minus_a2;
  };
  Section sections_[Sections];
};

// One sosfilt. Its samples are [outer, length, inner], and its states [sections, outer, 2, inner].
template <class Sample, class Coefficient, int Sections>
struct Recursion {
  using Number = Sample;
  using Weight = Coefficient;
  using State = StageState<Number, Sections>;
  static constexpr int stage_sections = Sections;

  const Weight* sos;
  long long sections;
  long long channels;  // outer * inner
  long long length;
  long long inner;
  const Number* initial;  // null for a start from rest
  Number* final;          // null if it is not wanted

  __device__ int stages() const { return (sections + Sections - 1) / Sections; }

  __device__ __forceinline__ State read(const Number* states, long long channel, int stage) const {
    State state{};
    if (states != nullptr) {
      for_each_delay(channel, stage, [&](int i, long long at) { state.delays[i] = states[at]; });
    }
    return state;
  }

  __device__ __forceinline__ void leave(const State& state, long long channel, int stage) const {
    if (final != nullptr) {
      for_each_delay(channel, stage, [&](int i, long long at) { final[at] = state.delays[i]; });
    }
  }

  template <class Visit>
  __device__ __forceinline__ void for_each_delay(long long channel, int stage, Visit visit) const {
    const long long first = 2 * channel - channel % inner;
#pragma unroll
    for (int i = 0; i < 2 * Sections; ++i) {
      const long long section = 1LL * stage * Sections + i / 2;
      if (section < sections) {
        visit(i, first + 2 * section * channels + i % 2 * inner);
      }
    }
  }
};

// One thread filters a whole channel, in runs whose loads are in flight together. If there are
// several stages, their states wait in `final` between runs. The first stage is loaded ahead, since
// ptxas 13.0 miscompiles the last run if weights are undefined on any path to it.
template <int Run, class Filter, class Load, class Store>
__device__ __forceinline__ void filter_channel(const Filter& filter, long long channel, Load load,
                                               Store store) {
  CascadeStage<typename Filter::Weight, Filter::stage_sections> stage;
  stage.load(filter.sos, filter.sections, 0);
  typename Filter::State state = filter.read(filter.initial, channel, 0);
  const bool swaps = filter.stages() > 1;
  const auto run = [&](long long time, int count) {
    typename Filter::Number x[Run];
#pragma unroll
    for (int i = 0; i < Run; ++i) {
      x[i] = load(channel, time + (i < count ? i : 0));
    }
#pragma unroll 1
    for (int s = 0; s < filter.stages(); ++s) {
      if (swaps) {
        stage.load(filter.sos, filter.sections, s);
        state = filter.read(time == 0 ? filter.initial : filter.final, channel, s);
      }
#pragma unroll
      for (int i = 0; i < Run; ++i) {
        x[i] = i < count ? stage.step(x[i], state) : x[i];
      }
      if (swaps || time + count == filter.length) {
        filter.leave(state, channel, s);
      }
    }
#pragma unroll
    for (int i = 0; i < Run; ++i) {
      if (i < count) {
        store(channel, time + i, x[i]);
      }
    }
  };
  long long time = 0;
#pragma unroll 1
  for (; time + Run <= filter.length; time += Run) {
    run(time, Run);
  }
  if (time < filter.length) {
    run(time, filter.length - time);
  }
}
