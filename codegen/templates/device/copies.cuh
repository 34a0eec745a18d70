#include "borders.cuh"
// Brings samples from global to shared memory, converting them if need be.

template <class Number, class Sample>
struct SampleCopy {
  Number* target;
  const Sample* source;
  bool inside;  // else the target gets the border's fill
  bool wanted;
};

// Makes the copies locate(0) to locate(Batch - 1) of `Count` samples each, all under way at once.
// They are complete after finish_copies(). `Plan` has the type Sample and the border, and says
// whether copies are `async` or pass through registers.
template <class Plan, int Count, int Batch, class Number, class Locate>
__device__ __forceinline__ void start_copies(Number fill, const Locate& locate) {
  using Sample = typename Plan::Sample;
  static_assert(is_same<Sample, Number> || !Plan::async);
  SampleCopy<Number, Sample> copies[Batch];
  [[maybe_unused]] Pack<Sample, Count> loaded[Batch] = {};
#pragma unroll
  for (int i = 0; i < Batch; ++i) {
    copies[i] = locate(i);
    if (!Plan::async && copies[i].wanted && copies[i].inside) {
      loaded[i] = *reinterpret_cast<const Pack<Sample, Count>*>(copies[i].source);
    }
  }
#pragma unroll
  for (int i = 0; i < Batch; ++i) {
    if (Plan::async && copies[i].wanted && (copies[i].inside || Plan::border == Border::zero)) {
      copy_async<Count * sizeof(Number)>(copies[i].target, copies[i].source, copies[i].inside);
    } else if (copies[i].wanted) {
      Pack<Number, Count> numbers;
#pragma unroll
      for (int j = 0; j < Count; ++j) {
        numbers.items[j] =
            !Plan::async && copies[i].inside ? convert<Number>(loaded[i].items[j]) : fill;
      }
      *reinterpret_cast<Pack<Number, Count>*>(copies[i].target) = numbers;
    }
  }
}

// For the whole block.
[[maybe_unused]] __device__ __forceinline__ void finish_copies() {
  commit_copies();
  wait_for_copies<0>();
  __syncthreads();
}
