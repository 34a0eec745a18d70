// Elementary functions of complex numbers.

// Scales by the divisor's larger part, so that no square overflows (Smith's method).
template <class T>
__device__ Complex<T> complex_divide(Complex<T> a, Complex<T> b) {
  if (b == Complex<T>{}) {
    return {a.re / fabs(b.re), a.im / fabs(b.re)};
  }
  if (is_finite(a) && (isinf(b.re) || isinf(b.im))) {
    return {};  // as in C, whatever the divisor's other part
  }
  if (fabs(b.re) < fabs(b.im)) {
    a = {a.im, -a.re};
    b = {b.im, -b.re};
  }
  const T ratio = b.im / b.re;
  const T divisor = fma(b.im, ratio, b.re);
  return {fma(a.im, ratio, a.re) / divisor, fma(-a.re, ratio, a.im) / divisor};
}

template <class T>
__device__ Complex<T> complex_exp(Complex<T> z) {
  const T radius = exp(z.re);
  return {radius * cos(z.im), z.im == 0 ? z.im : radius * sin(z.im)};
}

template <class T>
__device__ Complex<T> complex_log(Complex<T> z) {
  return {log(hypot(z.re, z.im)), atan2(z.im, z.re)};
}

// Finds the larger part first, which does not cancel.
template <class T>
__device__ Complex<T> complex_sqrt(Complex<T> z) {
  const T larger = sqrt(hypot(z.re, z.im) / 2 + fabs(z.re) / 2);
  const T smaller = larger == 0 ? 0 : fabs(z.im) / (2 * larger);
  return {z.re < 0 ? smaller : larger, copysign(z.re < 0 ? larger : smaller, z.im)};
}

template <class T>
__device__ Complex<T> complex_sin(Complex<T> z) {
  return {sin(z.re) * cosh(z.im), cos(z.re) * sinh(z.im)};
}

template <class T>
__device__ Complex<T> complex_cos(Complex<T> z) {
  return {cos(z.re) * cosh(z.im), -sin(z.re) * sinh(z.im)};
}

// In double precision, since the exponential magnifies the logarithm's error.
template <class T>
__device__ Complex<T> complex_power(Complex<T> base, Complex<T> exponent) {
  if (exponent == Complex<T>{}) {
    return {1, 0};
  }
  if (base == Complex<T>{} && exponent.re > 0) {
    return {};
  }
  using Wide = Complex<double>;
  const Wide logarithm = complex_log(convert<Wide>(base));
  return convert<Complex<T>>(complex_exp(convert<Wide>(exponent) * logarithm));
}
