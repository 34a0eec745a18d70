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
