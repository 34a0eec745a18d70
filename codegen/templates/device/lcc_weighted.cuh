#include "block_totals.cuh"
#include "moments.cuh"
#include "tiles.cuh"
// Weighted correlation coefficients from three correlations of a centred tile d, all in float64:
// the mean of d under the weights, the mean of d^2, and the numerator.

enum Moment { mean, mean_square, numerator };

// Shared memory holds the transform's exchanges in its first `Scratch` numbers, then three rows of
// partial totals, and then a number for each output, which only the output's own thread touches.
template <class Samples, int Threads, int Points, int Scratch>
class WeightedCoefficients {
 public:
  // Centres the samples, about the same pivot each time, and squares them for the mean square.
  __device__ __forceinline__ void prepare(Complex<double> (&points)[Points], int moment) {
    if (moment == mean) {
      measure(points);
    } else {
      __syncthreads();  // the last exchange has been read
    }
#pragma unroll
    for (int i = 0; i < Points; ++i) {
      const Complex<double> d = points[i] - Complex<double>{pivot_, pivot_};
      points[i] = moment == mean_square ? Complex<double>{d.re * d.re, d.im * d.im} : d;
    }
  }

  // Keeps the mean, and then in its place 1 / deviation, or NaN if the variance is not trusted to
  // within `tolerance` of itself. With the numerator it stores the coefficients.
  template <class Outputs>
  __device__ __forceinline__ void take(const Complex<double> (&points)[Points], int moment,
                                       const Outputs& outputs, double tolerance) {
    double* const kept = dynamic_shared<double>() + Scratch + 3 * 32;
#pragma unroll
    for (int i = 0; i < Outputs::count; ++i) {
      if (outputs.wanted(i)) {
        const double sum = Samples::sample(points, i);
        double& own = kept[outputs.number(i)];
        if (moment == mean) {
          own = sum;
        } else if (moment == mean_square) {
          const double variance = fma(-own, own, sum);
          own = variance * tolerance >= error_ ? inverse_root(variance) : not_a_number<double>();
        } else {
          const double r = sum * own;
          doubtful_ |= !isfinite(r);
          outputs[i] = isfinite(r) ? within_one(r) : not_a_number<double>();
        }
      }
    }
  }

  // Calls redo(position, result) for each of this thread's coefficients that is NaN.
  template <class Outputs, class Redo>
  __device__ __forceinline__ void mend(const Outputs& outputs, Redo redo) const {
#pragma unroll 1
    for (int i = 0; doubtful_ && i < Outputs::count; ++i) {
      if (outputs.wanted(i) && is_nan(outputs[i])) {
        redo(outputs.position(i).along, outputs[i]);
      }
    }
  }

 private:
  __device__ __forceinline__ static double* partials(int row) {
    return dynamic_shared<double>() + Scratch + 32 * row;
  }

  // Finds the pivot, and the worst case of the variance's error; see docs/lcc.md.
  __device__ __forceinline__ void measure(const Complex<double> (&points)[Points]) {
    double sum = 0;
#pragma unroll
    for (int i = 0; i < Points; ++i) {
      sum += points[i].re + points[i].im;
    }
    const BlockTotal<Threads, double, Add> total(sum, partials(0));
    __syncthreads();
    pivot_ = total.get() / (2 * Points * Threads);

    double energy = 0;
    double reach = 0;
#pragma unroll
    for (int i = 0; i < 2 * Points; ++i) {
      const double d = Samples::sample(points, i) - pivot_;
      energy = fma(d, d, energy);
      reach = fmax(reach, fabs(d));
    }
    const BlockTotal<Threads, double, Add> energies(energy, partials(1));
    const BlockTotal<Threads, double, Larger> reaches(reach, partials(2));
    __syncthreads();
    energy = energies.get();
    const double error = 3 * 300 * 0x1p-53 * sqrt(energy) * reaches.get() + 0x1p-480;
    error_ = energy < 0x1p480 ? error : not_a_number<double>();
  }

  double pivot_ = 0;
  double error_ = 0;
  bool doubtful_ = false;
};
