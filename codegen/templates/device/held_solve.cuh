#include "held.cuh"
#include "pivots.cuh"
// Gaussian elimination with partial pivoting, in registers. Each lane works on its own columns.

template <class T>
__device__ __forceinline__ void swap_if(bool swaps, T& a, T& b) {
  const T first = swaps ? b : a;
  b = swaps ? a : b;
  a = first;
}

// These two leave alone the slots that hold only columns before `first`.
template <class Matrix>
__device__ __forceinline__ void swap_rows_if(bool swaps, Matrix& m, int k, int i, int first) {
#pragma unroll
  for (int slot = 0; slot < Matrix::slots; ++slot) {
    if (slot >= first / Matrix::lanes) {
      swap_if(swaps, m.held[k][slot], m.held[i][slot]);
    }
  }
}

template <class Matrix, class T>
__device__ __forceinline__ void add_row(Matrix& m, int i, T factor, int k, int first) {
#pragma unroll
  for (int slot = 0; slot < Matrix::slots; ++slot) {
    if (slot >= first / Matrix::lanes) {
      m.held[i][slot] = add_product(m.held[i][slot], factor, m.held[k][slot]);
    }
  }
}

template <class A, class B>
__device__ __forceinline__ B solved(A a, B b) {
  using T = typename A::Element;
  constexpr int n = A::rows;
  T column[n];  // the current one, which all lanes need; above it, the inverses of the pivots
#pragma unroll
  for (int k = 0; k < n; ++k) {
    column[k] = a(k, k);
#pragma unroll
    for (int i = k + 1; i < n; ++i) {
      column[i] = a(i, k);
      const bool swaps = pivot_size(column[k]) < pivot_size(column[i]);
      swap_if(swaps, column[k], column[i]);
      swap_rows_if(swaps, a, k, i, k + 1);
      swap_rows_if(swaps, b, k, i, 0);
    }
    column[k] = quotient(convert<T>(1), column[k]);
#pragma unroll
    for (int i = k + 1; i < n; ++i) {
      const T factor = -column[i] * column[k];
      add_row(a, i, factor, k, k + 1);
      add_row(b, i, factor, k, 0);
    }
  }
#pragma unroll
  for (int k = n - 1; k >= 0; --k) {
#pragma unroll
    for (T& x : b.held[k]) {
      x = x * column[k];
    }
#pragma unroll
    for (int i = 0; i < k; ++i) {
      add_row(b, i, -a(i, k), k, 0);
    }
  }
  return b;
}

// For a right side that is held as a row.
template <class A, class B>
__device__ __forceinline__ B solved_vector(const A& a, const B& b) {
  using Column = Held<typename A::Element, A::rows, 1>;
  const Column x = solved(a, Column::of([&](int i, int) { return b(0, i); }));
  return B::deal([&](int, int j) { return x(j, 0); });
}
