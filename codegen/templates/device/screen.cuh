#include "pairs.cuh"
// A search in which a matrix product rules pairs out; docs/neighbours.md works out its bound.
// A score is a measure, negated if the greatest wins, so the least score wins.

// Lower bounds on the scores of a query against the points of one thread of a ProductTile.
struct PointGroup {
  float least;  // NaN if the query holds a NaN
  float second;
  int best;  // the point that has the least, counted within its part, or -1
};

// The points are cut into parts of `span`, and each part into the groups of a tile's threads.
template <int TileColumns, int OwnColumns>
struct Grouping {
  static constexpr int in_part = TileColumns / OwnColumns;

  long long points;
  long long span;

  __device__ long long count() const { return (points + span - 1) / span * in_part; }
  __device__ long long first_point(long long group) const { return group / in_part * span; }

  // It may lie beyond the part.
  __device__ static int member(long long group, int number) {
    const int slot = group % in_part, j = number % OwnColumns;
    return number / OwnColumns * TileColumns + slot / 4 * 4 * OwnColumns + j / 8 * 32 +
           slot % 4 * 8 + j % 8;
  }
};

// What a thread keeps of the products of its rows.
template <class Tile, bool IsCoarse, bool IsDistance, bool Greatest, bool NanFirst>
class Screen {
 public:
  using Groups = Grouping<Tile::columns, Tile::own_columns>;

  // `squares` has the sum of squares of each of the tile's queries.
  template <class T>
  __device__ __forceinline__ Screen(const T* squares, long long height, long long depth)
      : underflow_(depth * 0x1p-100F) {
    const float error = slack + (IsCoarse ? 0x1p-10F + depth * 0x1p-22F : 0);
#pragma unroll
    for (int i = 0; i < Tile::own_rows; ++i) {
      doubts_[i] = (IsDistance ? 2 : 1) * error * length(squares[lesser(Tile::row(i), height - 1)]);
      groups_[i] = {infinity<float>(), infinity<float>(), -1};
    }
  }

  // The tile's points start at `first` within the part, and `squares` at the tile.
  template <class T>
  __device__ __forceinline__ void take(const typename Tile::Sums& products, const T* squares,
                                       int first, long long width) {
#pragma unroll
    for (int j = 0; j < Tile::own_columns; ++j) {
      const float square = squares[lesser(Tile::column(j), width - 1)];
      const bool is_last = Tile::column(j) >= width || (!NanFirst && is_nan(square));
      const float lowest = is_last ? infinity<float>() : -infinity<float>();
      const float share = share_of(square);
      const float own_length = length(square);
#pragma unroll
      for (int i = 0; i < Tile::own_rows; ++i) {
        const float near = fma(products[i][j], IsDistance ? -2 * sign : sign, share);
        const float bound = fmax(fma(-doubts_[i], own_length, near), lowest);
        PointGroup& group = groups_[i];
        group.second = fmin(group.second, fmax(group.least, bound));
        group.best = bound < group.least ? first + Tile::column(j) : group.best;
        group.least = fmin(group.least, bound);
      }
    }
  }

  // `groups` are those of the part for the tile's first query, and the next are `pitch` further.
  template <class T>
  __device__ __forceinline__ void store(const T* squares, long long height, PointGroup* groups,
                                        long long pitch) const {
    const int slot = threadIdx.x / 32 % (Groups::in_part / 4) * 4 + threadIdx.x % 4;
#pragma unroll
    for (int i = 0; i < Tile::own_rows; ++i) {
      if (Tile::row(i) < height) {
        const float square = squares[Tile::row(i)];
        const auto whole = [&](float x) { return fmax(x + share_of(square), -infinity<float>()); };
        groups[Tile::row(i) * pitch + slot] = {is_nan(square) ? square : whole(groups_[i].least),
                                               whole(groups_[i].second), groups_[i].best};
      }
    }
  }

 private:
  static constexpr float sign = Greatest ? -1 : 1;
  static constexpr float slack = 0x1p-15F;

  // A row's own term of the bound. A row whose products may overflow is always measured.
  __device__ static float share_of(float square) {
    return square <= 1e36F ? (IsDistance ? (sign - slack) * square : 0) : -infinity<float>();
  }

  __device__ float length(float square) const {
    return (square + underflow_) * inverse_root(square + underflow_);
  }

  float underflow_;
  float doubts_[Tile::own_rows];
  PointGroup groups_[Tile::own_rows];
};

// A warp finds the winners of one query among its groups. `measure` is as for measure_pairs.
template <class T, bool Greatest, bool NanFirst, int Capacity, class Groups, class Measure>
__device__ __forceinline__ void search_groups(Contest<typename Keys<T>::Key, Capacity>& contest,
                                              long long wanted, const PointGroup* groups,
                                              const Groups& grouping, const Measure& measure) {
  using Order = Preference<T, Greatest, NanFirst>;
  using Candidate = Entry<typename Order::Key>;
  if (is_nan(groups[0].least)) {  // and so are all the measures
    hold_contest<1>(contest, 0, wanted, [](long long) { return Order::key(not_a_number<T>()); });
    return;
  }
  const auto offer = [&](bool is_wanted, long long point) {
    const T x = measure(is_wanted, point);
    contest.offer(is_wanted ? Candidate{Order::key(x), point} : Candidate::worst());
  };
  const auto key_of = [](float bound) {
    return bound == -infinity<float>() ? 0 : Order::key(Greatest ? -bound : bound);
  };

  // The most promising groups set the bar. Their list shares its memory with that of the points,
  // which overwrites only what has been read.
  Contest<typename Order::Key, Capacity> promising = contest;
  hold_contest<1>(promising, 0, grouping.count(),
                  [&](long long group) { return key_of(groups[group].least); });
  for (int rank = own_lane(); rank - own_lane() < promising.size(); rank += 32) {
    const long long group = rank < promising.size() ? promising[rank].index : 0;
    __syncwarp();
    offer(rank < promising.size() && groups[group].best >= 0,
          grouping.first_point(group) + groups[group].best);
  }
  contest.settle();

  for (long long first = 0; first < grouping.count(); first += 32) {
    const long long own = first + own_lane();
    const PointGroup group = groups[lesser(own, grouping.count() - 1)];
    const bool passes = own < grouping.count() && key_of(group.least) <= contest.bar().key;
    const bool is_new = promising.bar().beats({key_of(group.least), own});
    offer(passes && is_new && group.best >= 0, grouping.first_point(own) + group.best);
    unsigned doubtful = lanes_where(passes && key_of(group.second) <= contest.bar().key);
    for (; doubtful != 0; doubtful &= doubtful - 1) {
      const long long whole = first + __popc((doubtful & -doubtful) - 1);
      const long long start = grouping.first_point(whole);
      const long long size = lesser(grouping.span, grouping.points - start);
      for (int done = 0; Groups::member(whole, done) < size; done += 32) {
        const int member = Groups::member(whole, done + own_lane());
        offer(member < size && member != groups[whole].best, start + member);
      }
      contest.settle();
    }
  }
  contest.settle();
}
