#include "complex_functions.cuh"
// The arithmetic of Gaussian elimination, for real and complex numbers alike.

template <class T>
__device__ __forceinline__ auto pivot_size(T x) {
  if constexpr (is_complex<T>) {
    return fabs(x.re) + fabs(x.im);
  } else {
    return fabs(x);
  }
}

template <class T>
__device__ __forceinline__ T quotient(T a, T b) {
  if constexpr (is_complex<T>) {
    return complex_divide(a, b);
  } else {
    return a / b;
  }
}
