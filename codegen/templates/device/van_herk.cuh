#include "median.cuh"
// Van Herk's method. A line is cut into blocks of the window's length, and each window is a suffix
// of one block and a prefix of the next. A team of threads takes a block, in rounds of a few items
// for each member.

// Each of these has an operation with its identity, and carries a total from round to round.

template <class T>
class RunningSum {
 public:
  __device__ static T identity() { return T{}; }
  __device__ static T of(T a, T b) {
    if constexpr (is_same<T, long long>) {
      return wrapping_add(a, b);
    } else {
      return a + b;
    }
  }

  // With Kahan's compensation, since there may be any number of rounds.
  __device__ void add(T x) {
    const T term = x - excess_, sum = of(total_, term);
    if constexpr (!is_same<T, long long>) {
      excess_ = is_finite(sum) ? (sum - total_) - term : T{};
    }
    total_ = sum;
  }
  __device__ T total() const { return total_; }

 private:
  T total_{}, excess_{};
};

template <class T, bool Largest>
class RunningExtreme {
 public:
  __device__ static T identity() { return Largest ? lowest<T>() : highest<T>(); }
  __device__ static T of(T a, T b) { return Largest ? maximum(a, b) : minimum(a, b); }

  __device__ void add(T x) { total_ = of(total_, x); }
  __device__ T total() const { return total_; }

 private:
  T total_ = identity();
};

template <class T>
using RunningMin = RunningExtreme<T, false>;
template <class T>
using RunningMax = RunningExtreme<T, true>;

// is_inside(start, last) says whether inner_sample serves up to start + last, without a border.
template <class Sample, class InnerSample, class IsInside>
struct Line {
  Sample sample;
  InnerSample inner_sample;
  IsInside is_inside;
};

// Along the last axis, the members of a team are neighbouring threads; along the others, the teams
// are. Either way neighbouring threads read neighbouring samples.
template <class T, class Running, int Items, int Threads, bool IsLast>
class HerkTeam {
 public:
  static constexpr int shared_bytes = Threads * (IsLast ? Items + 2 : 2) * sizeof(T);

  __device__ __forceinline__ HerkTeam(int members, long long teams)
      : members_(members),
        gap_(IsLast ? 1 : Threads / members),
        member_(IsLast ? threadIdx.x % members : threadIdx.x / gap_) {
    const int own = IsLast ? threadIdx.x / members : threadIdx.x % gap_;
    is_spare_ = own >= Threads / members || member_ >= members;
    number_ = 1LL * blockIdx.x * (Threads / members) + own;
    is_idle_ = is_spare_ || number_ >= teams;
  }

  __device__ __forceinline__ long long number() const { return number_; }

  // The windows from `first` on, of a line that has `results`. Suffixes beyond the first round wait
  // for their prefixes in spare(place).
  template <class Samples, class Spare, class Put>
  __device__ __forceinline__ void slide(long long first, long long window, long long results,
                                        const Samples& line, Spare spare, Put put) const {
    const int round = members_ * Items;
    const long long outputs = is_idle_ ? 0 : lesser(window, results - first);
    T suffixes[Items] = {}, prefixes[Items] = {};
    // The first window has no prefix. Those past the outputs reach no others, and may be anything.
    load(prefixes, first + window - 1, outputs, line);
    Running after, before;
    for (long long start = (window - 1) / round * round; start >= 0; start -= round) {
      load(suffixes, first + start, window - start, line);
#pragma unroll
      for (int i = 0; i < Items; ++i) {
        suffixes[i] = offset(i) < in_round(window - start) ? suffixes[i] : Running::identity();
      }
      scan<true>(suffixes, after);
      if (start > 0) {
        for_each_item(first + start, outputs - start,
                      [&](int i, long long place) { spare(place) = suffixes[i]; });
      }
    }
    prefixes[0] = member_ == 0 ? Running::identity() : prefixes[0];
    for (long long start = 0;;) {
      scan<false>(prefixes, before);
      for_each_item(first + start, outputs - start, [&](int i, long long place) {
        put(place, Running::of(suffixes[i], prefixes[i]));
      });
      start += round;
      if (start >= window || start >= results) {
        return;
      }
      load(prefixes, first + start + window - 1, outputs - start, line);
      for_each_item(first + start, outputs - start,
                    [&](int i, long long place) { suffixes[i] = spare(place); });
    }
  }

 private:
  // Where in the round the member's items lie as they are loaded and stored.
  __device__ __forceinline__ int offset(int item) const {
    return IsLast ? item * members_ + member_ : member_ * Items + item;
  }

  // Summed so that the compiler sees the items' even steps.
  __device__ __forceinline__ long long place(long long start, int item) const {
    return start + offset(0) + 1LL * item * (IsLast ? members_ : 1);
  }

  __device__ __forceinline__ static int in_round(long long count) {
    return greater(lesser(count, Threads * Items), 0);
  }

  template <class Visit>
  __device__ __forceinline__ void for_each_item(long long start, long long count,
                                                Visit visit) const {
    const int end = in_round(count);
    if (!IsLast && offset(Items - 1) < end) {  // without tests, addresses follow from each other
#pragma unroll
      for (int i = 0; i < Items; ++i) {
        visit(i, place(start, i));
      }
      return;
    }
#pragma unroll
    for (int i = 0; i < Items; ++i) {
      if (offset(i) < end) {
        visit(i, place(start, i));
      }
    }
  }

  // Items from `count` on may be anything. No load has a branch of its own, which would wait for
  // it.
  template <class Samples>
  __device__ __forceinline__ void load(T (&items)[Items], long long start, long long count,
                                       const Samples& line) const {
    const int end = is_idle_ ? 0 : in_round(count);
    if (end > 0 && line.is_inside(start, members_ * Items - 1)) {
#pragma unroll
      for (int i = 0; i < Items; ++i) {
        items[i] = line.inner_sample(place(start, i));
      }
    } else if (end > 0) {
#pragma unroll
      for (int i = 0; i < Items; ++i) {
        items[i] = line.sample(start + (offset(i) < end ? offset(i) : end - 1));
      }
    }
  }

  // Each item becomes the total of all up to it, or from it on.
  template <bool Backward>
  __device__ __forceinline__ void scan(T (&items)[Items], Running& carried) const {
    exchange<true>(items);
    const auto at = [&](int i) -> T& { return items[Backward ? Items - 1 - i : i]; };
#pragma unroll
    for (int i = 1; i < Items; ++i) {
      at(i) = Running::of(at(i - 1), at(i));
    }
    const T earlier = scan_members<Backward>(at(Items - 1), carried);
#pragma unroll
    for (int i = 0; i < Items; ++i) {
      items[i] = Running::of(earlier, items[i]);
    }
    exchange<false>(items);
  }

  // The total of all that comes before the member's items, by doubling.
  template <bool Backward>
  __device__ __forceinline__ T scan_members(T own, Running& carried) const {
    const int ahead = is_spare_ ? 0 : Backward ? members_ - 1 - member_ : member_;
    const int behind = is_spare_ ? 0 : members_ - 1 - ahead;
    const int step = Backward ? -gap_ : gap_;
    T* slot = dynamic_shared<T>() + threadIdx.x;
    T* other = slot + Threads;
    __syncthreads();
    for (int reach = 1;; reach *= 2) {
      *slot = own;
      __syncthreads();
      if (reach >= members_) {
        break;
      }
      own = ahead >= reach ? Running::of(slot[-reach * step], own) : own;
      T* const read = slot;
      slot = other;
      other = read;
    }
    const T earlier = ahead > 0 ? Running::of(carried.total(), slot[-step]) : carried.total();
    carried.add(slot[behind * step]);
    return earlier;
  }

  // Along the last axis, members load every so many items, but scan neighbouring ones.
  template <bool ToNeighbours>
  __device__ __forceinline__ void exchange(T (&items)[Items]) const {
    if constexpr (IsLast) {
      T* const team = dynamic_shared<T>() + 2 * Threads + (threadIdx.x - member_) * Items;
      const auto slot = [&](int i, bool neighbours) {
        return neighbours || is_spare_ ? member_ * Items + i : offset(i);
      };
#pragma unroll
      for (int i = 0; i < Items; ++i) {
        team[slot(i, !ToNeighbours)] = items[i];
      }
      __syncthreads();
#pragma unroll
      for (int i = 0; i < Items; ++i) {
        items[i] = team[slot(i, ToNeighbours)];
      }
    }
  }

  int members_, gap_, member_;  // `gap_` threads lie from one member to the next
  long long number_;
  bool is_spare_, is_idle_;  // a spare thread is in no team, and an idle one has no block
};
