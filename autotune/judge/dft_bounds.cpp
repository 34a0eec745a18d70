// The error of a Fourier transform.
#include "autotune/judge/bound_terms.hpp"

namespace autogpu::bounds {

// Every partial transform in an FFT is a weighted mean of outputs, so rounding follows the largest
// of those. The errors of x add up, and those of half a spectrum count twice.
Value dft_error(const Value& dft, const Bounded& x, const Bindings& sizes) {
  const auto along = [&](std::string_view name, const Value& terms) {
    return ir::make(name, {terms}, {{"axes", dft.sizes("axes")}});
  };
  const auto size = static_cast<double>(dft.sizes("size")[0].evaluate(sizes));
  const Format format = format_of(dft.element());
  const Value peak = along("max", magnitude(dft));
  Value error = number(format.sum_tolerance) * peak + number(size * format.smallest);
  if (x.bound) {
    const double weight =
        (is_complex(dft.element()) ? 1 : 2) / (dft.integer("sign") > 0 ? size : 1);
    error = error + number(weight) * along("sum", error_of_each(x));
  }
  const Value cannot_overflow = op("less", {peak, number(format.largest / (4 * size))});
  return where(cannot_overflow, error, unbounded());
}

}  // namespace autogpu::bounds
