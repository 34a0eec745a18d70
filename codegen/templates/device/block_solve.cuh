#include "pivots.cuh"
#include "reductions.cuh"
// Gaussian elimination with partial pivoting by a block of threads, for a system of any size.

template <class T, int Threads>
struct BlockSystem {
  T* rows;  // [a b], in global memory
  long long unknowns;
  long long sides;

  // a(i, j) and b(i, j) give the entries, and store(i, j, x) takes those of the solution.
  template <class A, class B, class Store>
  __device__ void solve(A a, B b, Store store) const {
    for_each(unknowns, unknowns, [&](long long i, long long j) { at(i, j) = a(i, j); });
    for_each(unknowns, sides, [&](long long i, long long j) { side(i, j) = b(i, j); });
    for (long long k = 0; k + 1 < unknowns; ++k) {
      raise_pivot(k);
      clear_below(k);
    }
    for (long long k = unknowns - 1; k > 0; --k) {
      for_each(k, sides, [&](long long i, long long j) {
        side(i, j) = add_product(side(i, j), -at(i, k), unknown(k, j));
      });
    }
    for_each(unknowns, sides, [&](long long i, long long j) { store(i, j, unknown(i, j)); });
  }

  __device__ long long width() const { return unknowns + sides; }
  __device__ T& at(long long i, long long j) const { return rows[i * width() + j]; }
  __device__ T& side(long long i, long long j) const { return at(i, unknowns + j); }
  __device__ T unknown(long long i, long long j) const { return quotient(side(i, j), at(i, i)); }

  template <class Visit>
  __device__ static void for_each(long long height, long long length, Visit visit) {
    for (long long place = threadIdx.x; place < height * length; place += Threads) {
      visit(place / length, place % length);
    }
    __syncthreads();
  }

  __device__ void raise_pivot(long long k) const {
    using Largest = FirstExtreme<decltype(pivot_size(T{})), true>;
    __shared__ long long pivot;
    const Largest largest = Team<Threads, false>{Threads, 1}.template reduce<Largest, 1>(
        unknowns - k, [&](long long i) { return Largest::of(pivot_size(at(k + i, k)), i); });
    if (threadIdx.x == 0) {
      pivot = k + largest.result();
    }
    __syncthreads();
    for (long long j = k + threadIdx.x; j < width(); j += Threads) {
      const T upper = at(k, j);
      at(k, j) = at(pivot, j);
      at(pivot, j) = upper;
    }
    __syncthreads();
  }

  // A warp takes several rows at a time, so that their loads are in flight together.
  __device__ void clear_below(long long k) const {
    constexpr int together = 8;
    for (long long i = k + 1 + threadIdx.x / 32 * together; i < unknowns;
         i += Threads / 32 * together) {
      const auto row = [&](int r) { return lesser(i + r, unknowns - 1); };
      T factors[together];
#pragma unroll
      for (int r = 0; r < together; ++r) {
        factors[r] = -quotient(at(row(r), k), at(k, k));
      }
      for (long long j = k + 1 + threadIdx.x % 32; j < width(); j += 32) {
        T entries[together];
#pragma unroll
        for (int r = 0; r < together; ++r) {
          entries[r] = add_product(at(row(r), j), factors[r], at(k, j));
        }
#pragma unroll
        for (int r = 0; r < together; ++r) {
          if (i + r < unknowns) {
            at(i + r, j) = entries[r];
          }
        }
      }
    }
    __syncthreads();
  }
};
