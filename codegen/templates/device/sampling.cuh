#include "borders.cuh"
// The samples of an array at coordinates that are data. None is loaded from outside the array.

// An index into each of the indexed axes.
template <int Rank>
struct Place {
  long long along[Rank];
};

// A float beyond 2^62 counts as lying there, and NaN as lying at -2^62.
template <class C>
__device__ __forceinline__ C within_reach(C coordinate) {
  return fmin(fmax(coordinate, C(-0x1p62)), C(0x1p62));
}

// Halves round up.
template <class C>
__device__ __forceinline__ long long nearest_index(C coordinate) {
  if constexpr (is_float<C>) {
    const C near = within_reach(coordinate);
    const C whole = floor(near);
    return static_cast<long long>(near - whole < C(0.5) ? whole : whole + 1);
  } else {
    return coordinate;
  }
}

// A place after the border has folded it. It is outside only if the border is a number.
template <int Rank>
struct Spot : Place<Rank> {
  bool inside;
};

template <Border border, int Rank>
__device__ __forceinline__ Spot<Rank> locate(Place<Rank> place, Place<Rank> extents) {
  bool inside = true;
#pragma unroll
  for (int axis = 0; axis < Rank; ++axis) {
    place.along[axis] = fold<border>(place.along[axis], extents.along[axis]);
    inside &= folds<border> || is_inside(place.along[axis], extents.along[axis]);
  }
  return {place, inside};
}

template <class T>
struct RealPart {
  using Type = T;
};
template <class T>
struct RealPart<Complex<T>> {
  using Type = T;
};

// Linear interpolation from 2 taps along each axis, or Keys' cubic from 4.
template <class T, int Taps, int Rank>
class TapWeights {
 public:
  using Real = typename RealPart<T>::Type;
  static constexpr int lead = Taps / 2 - 1;  // taps before the floor of the coordinate

  __device__ __forceinline__ void weigh(int axis, Real t) {
    const Real s = 1 - t;
    Real* const weights = weights_[axis];
    if constexpr (Taps == 2) {
      weights[0] = s;
      weights[1] = t;
    } else {
      const Real dip = Real(-0.5) * s * t;
      weights[0] = dip * s;
      weights[1] = s * fma(t, fma(t, Real(-1.5), Real(1)), Real(1));
      weights[2] = t * fma(s, fma(s, Real(-1.5), Real(1)), Real(1));
      weights[3] = dip * t;
    }
  }

  // `fetch` takes the number of a tap along each axis.
  template <int Axis = 0, class Fetch>
  __device__ __forceinline__ T sum(Fetch fetch, Place<Rank> taps = {}) const {
    if constexpr (Axis == Rank) {
      return fetch(taps);
    } else {
      constexpr int unrolled = Rank - Axis <= 3 ? Taps : 1;
      T total{};
#pragma unroll unrolled
      for (int tap = 0; tap < Taps; ++tap) {
        taps.along[Axis] = tap;
        total = add_weighted(total, weights_[Axis][tap], sum<Axis + 1>(fetch, taps));
      }
      return total;
    }
  }

 private:
  Real weights_[Rank][Taps];
};

// For any coordinates, in 64 bits.
template <Border border, int Taps, class T, class C, int Rank, class Load>
__device__ __forceinline__ T interpolate_anywhere(const C (&coordinates)[Rank], Place<Rank> extents,
                                                  T fill, Load load) {
  if constexpr (!folds<border>) {
    bool is_far = false;
    bool is_number = is_finite(fill);
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis) {
      is_far |= coordinates[axis] < -Taps / 2 || coordinates[axis] > C(extents.along[axis] + Taps);
      is_number &= !is_nan(coordinates[axis]);
    }
    if (is_far && is_number) {
      return fill;
    }
  }
  TapWeights<T, Taps, Rank> stencil;
  long long places[Rank][Taps];
#pragma unroll
  for (int axis = 0; axis < Rank; ++axis) {
    const C near = within_reach(coordinates[axis]);
    const C whole = floor(near);
    stencil.weigh(axis, is_nan(coordinates[axis]) ? coordinates[axis] : near - whole);
#pragma unroll
    for (int tap = 0; tap < Taps; ++tap) {
      const long long index = static_cast<long long>(whole) - stencil.lead + tap;
      places[axis][tap] = fold<border>(index, extents.along[axis]);
    }
  }
  return stencil.sum([&](Place<Rank> place) {
    bool inside = true;
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis) {
      place.along[axis] = places[axis][place.along[axis]];
      inside &= folds<border> || is_inside(place.along[axis], extents.along[axis]);
    }
    return inside ? load(place) : fill;
  });
}

// Most stencils lie wholly inside. Their first taps have 32-bit indices, and the others lie at
// offsets from there that the compiler knows.
template <Border border, int Taps, class T, class C, int Rank, class Load>
__device__ __forceinline__ T interpolate(const C (&coordinates)[Rank], Place<Rank> extents, T fill,
                                         Load load) {
  TapWeights<T, Taps, Rank> stencil;
  constexpr int lead = TapWeights<T, Taps, Rank>::lead;
  constexpr long long exact = sizeof(C) == 4 ? 1 << 24 : 1 << 30;  // in C and in an int
  bool is_interior = true;
#pragma unroll
  for (int axis = 0; axis < Rank; ++axis) {
    const C end = C(int(lesser(extents.along[axis] - Taps / 2, exact)));
    is_interior &= coordinates[axis] >= lead && coordinates[axis] < end;
  }
  if (!is_interior) {
    return interpolate_anywhere<border, Taps>(coordinates, extents, fill, load);
  }
  Place<Rank> first;
#pragma unroll
  for (int axis = 0; axis < Rank; ++axis) {
    const C whole = floor(coordinates[axis]);
    stencil.weigh(axis, coordinates[axis] - whole);
    first.along[axis] = static_cast<unsigned>(whole);
  }
  return stencil.sum([&](Place<Rank> place) {
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis) {
      place.along[axis] += first.along[axis] - lead;
    }
    return load(place);
  });
}
