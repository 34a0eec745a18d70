# Window functions. Each is a profile over the distance from its centre, so it is exactly symmetric.

# profile(t, span), where the window spans `span` steps, and t is 0 at its centre and 1 at its ends.
# A periodic window is a symmetric one of n + 1 samples, without the last.
def _window(profile, n, sym) {
  require _is_integer(n), "the length of a window is one integer"
  require n >= 1, "a window has at least one sample"
  require rank(sym) == 0 and type(sym) == bool, "sym= is true or false"
  let span = maximum(n - 1, 1) if sym else n
  let t = abs(2 * f64(arange(n)) - span) / span
  return untyped(where(n == 1, 1, profile(t, f64(span))))
}

def general_cosine(n, a, sym=true) {
  require rank(a) == 1, "general_cosine takes a list of coefficients"
  def profile(t, span) = sum(a * cos(pi * t[:, None] * arange(len(a))), axes=1)
  return _window(profile, n, sym)
}

def boxcar(n, sym=true) = general_cosine(n, [1], sym)
def hann(n, sym=true) = general_cosine(n, [0.5, 0.5], sym)
def hamming(n, sym=true) = general_cosine(n, [0.54, 0.46], sym)
def blackman(n, sym=true) = general_cosine(n, [0.42, 0.5, 0.08], sym)
def blackmanharris(n, sym=true) = general_cosine(n, [0.35875, 0.48829, 0.14128, 0.01168], sym)
def nuttall(n, sym=true) = general_cosine(n, [0.3635819, 0.4891775, 0.1365995, 0.0106411], sym)
def flattop(n, sym=true) = general_cosine(
  n, [0.21557895, 0.41663158, 0.277263158, 0.083578947, 0.006947368], sym)

def bartlett(n, sym=true) {
  def profile(t, span) = 1 - t
  return _window(profile, n, sym)
}

def tukey(n, alpha=0.5, sym=true) {
  require rank(alpha) == 0 and 0 <= alpha <= 1, "alpha= is a number from 0 to 1"
  def profile(t, span) = where(t > 1 - alpha, 0.5 - 0.5 * cos(pi * (1 - t) / alpha), 1)
  return _window(profile, n, sym)
}

def gaussian_window(n, std, sym=true) {
  require rank(std) == 0 and std > 0, "std is a number above 0"
  def profile(t, span) = exp(-0.5 * (t * span / 2 / std)^2)
  return _window(profile, n, sym)
}

def kaiser(n, beta, sym=true) {
  require rank(beta) == 0 and 0 <= beta <= 200, "beta is a number from 0 to 200"
  # Bessel's I0(2 sqrt(q)) is the sum of q^k / k!^2. The terms peak at k = beta / 2, and then fall
  # like a Gaussian.
  let terms = i64(beta / 2 + sqrt(20 * beta)) + 10
  def bessel(q) {
    def horner(tail, i) = 1 + tail * q / (terms - i)^2
    return _fold(horner, 1, terms)
  }
  let most = f64(beta)^2 / 4
  def profile(t, span) = bessel(most * (1 - t) * (1 + t)) / bessel(most)
  return _window(profile, n, sym)
}

# `window` is an array of n samples, or a function such as hann.
def _window_samples(window, n, sym) {
  let samples = window(n, sym=sym) if is_function(window) else window
  require rank(samples) == 1, "window= is a function such as hann, or a vector"
  require len(samples) == n, "window= has the wrong length"
  return samples
}
