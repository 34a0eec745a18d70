# Short-time spectra and the analytic signal.

def fftfreq(n, d=1) {
  require _is_integer(n), "the length of a transform is one integer"
  require n >= 1, "a transform has at least one sample"
  require not _known_to_fail(d != 0), "d= is the spacing of the samples, and cannot be 0"
  let k = arange(n)
  return untyped(where(2 * k < n, k, k - n)) / (n * d)
}

def rfftfreq(n, d=1) = abs(fftfreq(n, d)[:n // 2 + 1])

# The window of each segment, the step between segments, and the length of their transforms.
def _segments(window, nperseg, noverlap, nfft) {
  require is_function(window) or rank(window) == 1, "window= is a function such as hann, or a vector"
  let length = nperseg if nperseg != None else 256 if is_function(window) else len(window)
  let samples = _window_samples(window, length, false)
  let overlap = length // 2 if noverlap == None else noverlap
  let size = length if nfft == None else nfft
  require _is_integer(overlap) and _is_integer(size), "noverlap= and nfft= are integers"
  require 0 <= overlap < length, "noverlap= is from 0 to nperseg - 1"
  require size >= length, "nfft= is at least nperseg"
  return samples, length - overlap, size
}

# A real signal needs only half of its bins.
def _transform(x, size, axis=-1) = (fft if is_complex(x) else rfft)(x, size=size, axes=axis)

def stft(x, nperseg=None, noverlap=None, window=hann, nfft=None, boundary=zero, padded=true,
         axis=-1) {
  let w, step, size = _segments(window, nperseg, noverlap, nfft)
  let along = _one_axis(x, axis)
  let rim = 0 if boundary == None else len(w) // 2
  let rest = (len(w) - shape(x)[along] - 2 * rim) % step if padded else 0
  let extended = (pad(x, rim, rim + rest, axes=along) if boundary == zero else
                  pad(pad(x, rim, rim, boundary, along), 0, rest, axes=along))
  let segments = frames(extended, len(w), step, axes=along) * (w / sum(w))
  # Swapped first, since a view costs nothing on a transform's loads.
  return _transform(_swap_axes(segments, along, rank(x)), size, along)
}

# Each frame is cut into pieces of one step. Row j holds piece j of all frames, end to end, and is
# to be delayed by j steps. Reading the rows back one step shorter than they were written does that.
def overlap_add(x, step) {
  require rank(x) >= 2, "overlap_add takes frames: an array [..., count, size]"
  require _is_integer(step) and step >= 1, "a step is an integer of at least 1"
  let items = prod(shape(x)[:-2])
  let count, size = shape(x)[-2:]
  let pieces = (size + step - 1) // step
  let length = (count + pieces - 1) * step
  let cut = reshape(pad(x, 0, pieces * step - size, axes=-1), [items, count, pieces, step])
  let rows = pad(transpose(cut, [0, 2, 1, 3]), 0, pieces, axes=2)
  let flat = section(reshape(rows, [items, pieces * (length + step)]), 1, 0, pieces * length)
  let total = sum(reshape(flat, [items, pieces, length]), axes=1)
  let kept = (count - 1) * step + size
  return reshape(section(total, 1, 0, kept), concat(shape(x)[:-2], [kept]))
}

# The signal whose stft is nearest to z, in the least-squares sense.
def istft(z, nperseg=None, noverlap=None, window=hann, nfft=None, boundary=true,
          input_onesided=true) {
  require rank(z) >= 2, "istft takes spectra: an array [..., bins, count]"
  let bins, count = shape(z)[-2:]
  let length = (nperseg if nperseg != None else len(window) if not is_function(window) else
                2 * (bins - 1) if input_onesided else bins)
  let usual = where(length == 2 * bins - 1, length, 2 * (bins - 1)) if input_onesided else bins
  let w, step, size = _segments(window, length, noverlap, usual if nfft == None else nfft)
  let spectra = _swap_axes(z, rank(z) - 2, rank(z) - 1)
  let segments = (irfft if input_onesided else ifft)(spectra, size=size)
  let total = overlap_add(section(segments, rank(z) - 1, 0, length) * (w * sum(w)), step)
  let weight = overlap_add(ones([count, 1]) * w^2, step)
  let rim = length // 2 if boundary else 0
  return section(total / where(weight > 1e-10, weight, 1), rank(z) - 2, rim, len(weight) - 2 * rim)
}

def welch(x, nperseg=None, noverlap=None, window=hann, nfft=None, fs=1, detrend=true, density=true,
          axis=-1) {
  require rank(fs) == 0 and not _known_to_fail(fs > 0), "fs= is one number above 0"
  let w, step, size = _segments(window, nperseg, noverlap, nfft)
  let along = _one_axis(x, axis)
  let segments = frames(x, len(w), step, axes=along)
  let centred = segments - mean(segments, axes=-1, keepdims=true) if detrend else segments
  let spectra = _transform(centred * w, size)
  let power = mean(real(spectra)^2 + imag(spectra)^2, axes=along, keepdims=true)
  let counts = 1 if is_complex(x) else _mirror_counts(size)
  let scale = counts / (fs * sum(w^2) if density else sum(w)^2)
  let swapped = _swap_axes(power * scale, along, rank(x))
  return reshape(swapped, shape(swapped)[:-1])
}

# For each bin of the rfft of n samples, how many bins of the fft it stands for.
def _mirror_counts(n) {
  let k = arange(n // 2 + 1)
  return untyped(where((k == 0) | (2 * k == n), 1, 2))
}

# The negative frequencies are moved onto the positive ones.
def hilbert(x, size=None, axis=-1) {
  require not is_complex(x), "hilbert takes a real signal"
  let along = _one_axis(x, axis)
  let n = shape(x)[along] if size == None else size
  return ifft(rfft(x, size=n, axes=along) * _along(_mirror_counts(n), x, along), size=n, axes=along)
}
