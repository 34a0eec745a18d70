// What only a GPU has. Everything after this is plain enough for a host compiler too.

template <class T>
__device__ __forceinline__ T* dynamic_shared() {
  extern __shared__ __align__(16) unsigned char shared_bytes[];
  return reinterpret_cast<T*>(shared_bytes);
}

[[maybe_unused]] __device__ __forceinline__ float half_to_float(unsigned short bits) {
  float number;
  asm("cvt.f32.f16 %0, %1;" : "=f"(number) : "h"(bits));
  return number;
}

[[maybe_unused]] __device__ __forceinline__ unsigned short double_to_half(double number) {
  unsigned short bits;
  asm("cvt.rn.f16.f64 %0, %1;" : "=h"(bits) : "d"(number));
  return bits;
}

// Asks for the line of global memory to be brought into the L2 cache.
[[maybe_unused]] __device__ __forceinline__ void prefetch(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

// One instruction, which the optimiser would otherwise turn into a 64-bit multiplication.
[[maybe_unused]] __device__ __forceinline__ long long wide_product(int a, int b) {
  long long product;
  asm("mul.wide.s32 %0, %1, %2;" : "=l"(product) : "r"(a), "r"(b));
  return product;
}

// The value of the lane whose number differs from this one's in the given bits.
template <class T>
__device__ __forceinline__ T from_lane(T value, int bits) {
  return __shfl_xor_sync(~0U, value, bits);
}

// 1 / sqrt(x) within two units in the last place, for a normal x.
template <class T>
__device__ __forceinline__ T inverse_root(T x) {
  if constexpr (sizeof(T) == 4) {
    asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
  } else {
    return rsqrt(x);
  }
}

// The same pointer to global memory. The optimiser can no longer take its sum apart, which it would
// add up again for each load.
template <class T>
__device__ __forceinline__ const T* settled(const T* pointer) {
  asm("" : "+l"(pointer));
  __builtin_assume(__isGlobal(pointer));
  return pointer;
}
