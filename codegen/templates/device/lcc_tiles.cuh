#include "block_totals.cuh"
#include "deviations.cuh"
#include "tile_list.cuh"
// Correlation coefficients by a tile's FFT, and the test of which of them can be trusted.

// Shared memory holds the transform's exchanges, and before them the moments, in its first
// `Scratch` numbers; then `Scales` reciprocal deviations; then three rows of partial totals.
template <class T, class Samples, class Spread, int Threads, int Points, int Scratch, int Scales>
class TileCoefficients {
  static_assert(Spread::scratch_size <= Scratch && Spread::scales_size <= Scales &&
                Scratch % 4 == 0);

 public:
  template <Border border, bool Padded, class Sample>
  __device__ __forceinline__ void measure_windows(const Sample* array,
                                                  const typename Samples::Axes& axes, T fill) {
    constexpr int rank = Samples::rank;
    if (!Padded || Samples::is_interior(axes)) {
      unproven_ = Spread::invert(InnerSamples<T, Sample, rank>(array, axes), shared(), scales());
    } else if constexpr (Padded) {
      BorderSamples<border, T, Sample, rank> samples{array, {}, fill};
#pragma unroll
      for (int axis = 0; axis < rank; ++axis) {
        samples.axes[axis] = axes[axis];
      }
      unproven_ = Spread::invert(samples, shared(), scales());
    }
  }

  // A template of zero mean does not see a constant, but the transform's rounding does. Any pivot
  // is right, so the mean of a few samples will do. The gain makes up for that of the scales.
  __device__ __forceinline__ void centre(Complex<T> (&points)[Points]) {
    constexpr int stride = 4;
    T sum = 0;
#pragma unroll
    for (int i = 0; i < Points; i += stride) {
      sum += points[i].re + points[i + stride / 2].im;
    }
    const BlockTotal<Threads, T, Add> total(sum, partials(0));
    if (unproven_) {
      T least = 1;
#pragma unroll
      for (int i = 0; i < 2 * Points; ++i) {
        least = Squares<T>::least_but_zero(least, Samples::sample(points, i));
      }
      energy_ = least < Squares<T>::least_sample ? infinity<T>() : 0;
    }
    __syncthreads();
    const T gain = 1 / sqrt(T(Spread::slice_taps));
    const T pivot = total.get() * (gain * stride / (2 * Points * Threads));
#pragma unroll
    for (int i = 0; i < Points; ++i) {
      points[i] = {fma(points[i].re, gain, -pivot), fma(points[i].im, gain, -pivot)};
      energy_ = fma(points[i].re, points[i].re, fma(points[i].im, points[i].im, energy_));
    }
  }

  // Stores the coefficients, and calls redo(position, result) for each that may be off by more than
  // `tolerance`.
  template <class Outputs, class Redo>
  __device__ __forceinline__ void finish(const Complex<T> (&points)[Points], const Outputs& outputs,
                                         int taps, T tolerance, Redo redo) {
    T peak = 0;
    T largest_scale = 0;
#pragma unroll
    for (int i = 0; i < Outputs::count; ++i) {
      const T numerator = Samples::sample(points, i);
      peak = fmax(peak, fabs(numerator));
      const bool wanted = outputs.wanted(i);
      const T scale = wanted ? scales()[Spread::scale_index(outputs.position(i).along)] : 0;
      const T coefficient = within_one(numerator * scale);
      largest_scale = fmax(largest_scale, scale);
      if (wanted) {
        outputs[i] = coefficient;
      }
    }
    // A template that is not finite spoils every numerator, which the peak would overlook.
    const T doubt = error_of_numerators(peak, taps) / tolerance + 0 * points[0].re;
    if (!(doubt * largest_scale <= 1)) {
#pragma unroll 1
      for (int i = 0; i < Outputs::count; ++i) {
        const auto position = outputs.position(i);
        if (outputs.wanted(i) && !(doubt * scales()[Spread::scale_index(position.along)] <= 1)) {
          redo(position.along, outputs[i]);
        }
      }
    }
  }

 private:
  __device__ __forceinline__ static T* shared() { return dynamic_shared<T>(); }
  __device__ __forceinline__ static T* scales() { return shared() + Scratch; }
  __device__ __forceinline__ static T* partials(int row) { return scales() + Scales + 32 * row; }

  // For float32 an empirical model, for float64 the worst case; see docs/lcc.md. Its least value
  // also distrusts the windows whose squares are near underflow.
  __device__ __forceinline__ T error_of_numerators(T own_peak, int taps) const {
    const BlockTotal<Threads, T, Add> energies(energy_, partials(1));
    const BlockTotal<Threads, T, Larger> peaks(own_peak, partials(2));
    __syncthreads();
    const T energy = energies.get();
    const T rms = sqrt(energy / (2 * Points * Threads));
    const T error = Squares<T>::single
                        ? T(0x1p-24) * ((32 + 7 * sqrt(T(taps))) * rms + 16 * peaks.get())
                        : T(200 * 0x1p-53) * sqrt(energy) * sqrt(T(taps));
    constexpr T least_error = T(Squares<T>::single ? 0x1p-64 : 0x1p-480);
    return energy < Squares<T>::greatest_sum ? error + least_error : infinity<T>();
  }

  bool unproven_ = false;
  T energy_ = 0;
};
