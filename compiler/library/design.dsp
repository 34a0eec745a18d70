# The design of FIR filters, and resampling with them.

def sinc(x) = where(x == 0, 1, sin(pi * x) / (pi * x))

# The ideal response, cut off by a window.
def firwin(numtaps, cutoff, window=hamming, pass_zero=true, scale=true, fs=2) {
  require _is_integer(numtaps), "numtaps is one integer"
  require numtaps >= 1, "a filter has at least one tap"
  require rank(cutoff) <= 1, "cutoff is a frequency, or a list of them"
  require rank(fs) == 0 and 0 < fs < inf, "fs= is a number above 0"
  let edges = concat([0.0], reshape(2 * f64(cutoff) / fs, -1), [1.0])
  require all(edges[:-1] < edges[1:]), "cutoffs must ascend, strictly between 0 and fs / 2"
  let passes_top = pass_zero == (len(edges) % 2 == 0)
  require not passes_top or numtaps % 2 == 1, "to pass fs / 2, numtaps must be odd"

  let first = 0 if pass_zero else 1
  let low, high = edges[first:-1:2, None], edges[first + 1::2, None]
  let m = f64(arange(numtaps)) - f64(numtaps - 1) / 2
  let ideal = sum(high * sinc(high * m) - low * sinc(low * m), axes=0)
  let taps = ideal * _window_samples(window, numtaps, true)
  # The gain is 1 in the first pass band: at 0 or fs / 2 if it reaches there, else at its centre.
  let centre = where(low[0] == 0, 0, where(high[0] == 1, 1, (low[0] + high[0]) / 2))
  return untyped(taps / sum(taps * cos(pi * m * centre)) if scale else taps)
}

def _gcd(a, b) = a if b == 0 else _gcd(b, a % b)

def resample_poly(x, up, down, axis=-1, window=None, border=zero) {
  require _is_integer(up) and _is_integer(down), "a rate is one integer"
  require fixed([up, down]), "resample_poly designs its filter, so its rates cannot be open sizes"
  require up >= 1 and down >= 1, "a rate is at least 1"
  let common = _gcd(up, down)
  let along = _one_axis(x, axis)
  return (x * 1.0 if up == down else
          _resampled(x, up // common, down // common, along, window, border))
}

def _resampled(x, up, down, axis, window, border) {
  let rate = maximum(up, down)
  let length = 20 * rate + 1
  let taps = (firwin(length, 1 / rate, kaiser(length, 5)) if window == None else
              firwin(length, 1 / rate, window) if is_function(window) else window)
  require rank(taps) == 1, "window= is a function such as hann, or a vector of taps"
  # Zeros before the taps make their delay a whole number of outputs; those after reach the last.
  let delay = (len(taps) - 1) // 2
  let lead = -delay % down
  let h = pad(up * taps, lead, maximum(up + delay - len(taps), 0))
  let y = upfirdn(x, h, up, down, axes=axis, border=border)
  return section(y, axis, (delay + lead) // down, (shape(x)[axis] * up + down - 1) // down)
}
