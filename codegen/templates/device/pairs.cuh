#include "contests.cuh"
#include "sums.cuh"
// Squared distances and products of rows, from the definition. `Lanes` lanes share each pair, and
// nothing else decides the order of its sum, so a pair has one measure in every kernel.

template <class T>
struct Coordinates {
  T query;
  T point;
};

// A lane's share of one pair. Short runs are added in T, and those in double precision.
template <class T, bool IsDistance, int Lanes, class CoordinatesAt>
__device__ __forceinline__ double share_of_measure(long long depth, const CoordinatesAt& at) {
  constexpr int run = 8;
  const auto added = [](T sum, Coordinates<T> x) {
    return IsDistance ? fma(x.query - x.point, x.query - x.point, sum) : fma(x.query, x.point, sum);
  };
  double total = 0;
  long long k = own_lane() % Lanes;
#pragma unroll 2
  for (long long runs = depth / (run * Lanes); runs > 0; --runs, k += run * Lanes) {
    T sum = 0;
#pragma unroll
    for (int i = 0; i < run; ++i) {
      sum = added(sum, at(k + i * Lanes));
    }
    total += sum;
  }
  T sum = 0;
#pragma unroll
  for (int i = 0; i < run; ++i) {
    if (i * Lanes < depth % (run * Lanes) && k + i * Lanes < depth) {
      sum = added(sum, at(k + i * Lanes));
    }
  }
  return total + sum;
}

// The measure of each lane's pair, if it is wanted. rows_of(pair)(k) gives a pair's coordinates.
// All lanes must ask.
template <class T, bool IsDistance, int Lanes, class RowsOf>
__device__ __forceinline__ T measure_pairs(bool wanted, long long pair, long long depth,
                                           const RowsOf& rows_of) {
  if constexpr (Lanes == 1) {
    return wanted ? T(share_of_measure<T, IsDistance, 1>(depth, rows_of(pair))) : T(0);
  } else {
    constexpr int teams = 32 / Lanes;
    T measure = 0;
    for (unsigned waiting = lanes_where(wanted); waiting != 0;) {
      const int turn = waiting >> own_lane() & 1 ? lanes_before(waiting) : teams;
      unsigned asking = 0;  // the bit of the lane that this team serves
#pragma unroll
      for (int team = 0; team < teams; ++team) {
        asking = team == own_lane() / Lanes ? waiting & -waiting : asking;
        waiting &= waiting - 1;
      }
      const long long own = read_lane(pair, __popc(asking - 1) % 32);
      double sum = asking != 0 ? share_of_measure<T, IsDistance, Lanes>(depth, rows_of(own)) : 0;
#pragma unroll
      for (int bits = Lanes / 2; bits > 0; bits /= 2) {
        sum += from_lane(sum, bits);
      }
      const T answer = read_lane(T(sum), turn % teams * Lanes);
      measure = turn < teams ? answer : measure;
    }
    return measure;
  }
}
