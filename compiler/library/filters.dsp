# Common linear filters. An error in here is reported at the user's call.

# Taps out to 4 sigma, rounded, that sum to 1. Like a literal, they adopt the data's precision.
def gaussian(sigma) {
  require rank(sigma) == 0, "gaussian takes one sigma"
  require 0 <= sigma < inf, "sigma must be finite and not negative"
  let radius = i64(floor(4 * f64(sigma) + 0.5))
  let offsets = f64(arange(-radius, radius + 1))
  let taps = [1.0] if radius == 0 else exp(-0.5 * (offsets / sigma)^2)
  return untyped(taps / sum(taps))
}

# One pass of gaussian(sigma) along each axis.
def gaussian_blur(x, sigma, axes=None, mode=same, border=symmetric) {
  require axes != None or rank(sigma) > 0 or rank(x) <= 2, "above rank 2, one sigma needs axes="
  let sigmas = reshape(sigma, -1)
  require len(sigmas) <= rank(x), "there are more sigmas than axes"
  let along = chosen_axes(x, axes, len(sigmas) if rank(sigma) > 0 else rank(x))
  require rank(sigma) == 0 or len(sigmas) == len(along), "sigma and axes= differ in length"

  def blur(y, i) = y if i == len(along) else blur(
    corr(y, gaussian(sigmas[i % len(sigmas)]), axes=along[i], mode=mode, border=border), i + 1)
  return blur(x, 0)
}

# The difference [-1, 0, 1] along `axis`, smoothed by [1, 2, 1] along the others of `axes`.
def sobel(x, axis=-1, axes=None, mode=same, border=symmetric) {
  let along = chosen_axes(x, axes, rank(x))
  let is_axis = along == chosen_axes(x, axis, 1)
  require sum(is_axis) == 1, "axis= must be one of axes="

  def taps(i) = [-1, 0, 1] if is_axis[i] else [1, 2, 1]
  def kernel(count) = 1 if count == 0 else kernel(count - 1)[..., None] * taps(count - 1)
  return corr(x, kernel(len(along)), axes=along, mode=mode, border=border)
}
