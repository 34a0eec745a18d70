# Burt and Adelson's pyramids. A pyramid is a tuple of its levels, the finest first.

def _binomial() = [1, 4, 6, 4, 1] / 16

def _pyramid_axes(x, axes) {
  require axes != None or rank(x) <= 2, "above rank 2, a pyramid needs axes="
  return chosen_axes(x, axes, rank(x))
}

def pyramid_reduce(x, axes=None, border=symmetric) {
  let along = _pyramid_axes(x, axes)
  def halve(y, i) = downsample(corr(y, _binomial(), border=border, axes=along[i]), 2, axes=along[i])
  return _fold(halve, x, len(along))
}

# The border extends the coarse samples, so that a flat image stays flat at any size.
def pyramid_expand(x, size=None, axes=None, border=symmetric) {
  let along = _pyramid_axes(x, axes)
  let extents = 2 * shape(x)[along] if size == None else reshape(size, -1)
  require len(extents) == len(along), "size= needs one extent for each axis"
  require all((extents + 1) // 2 == shape(x)[along]), "an extent n expands to 2 n or to 2 n - 1"
  def double(y, i) {
    let stuffed = upsample(pad(y, 1, 1, border, along[i]), 2, axes=along[i], size=extents[i] + 4)
    return corr(stuffed, 2 * _binomial(), mode=valid, axes=along[i])
  }
  return _fold(double, x, len(along))
}

def _levels(detail, x, levels, axes, border) {
  require _is_integer(levels) and 1 <= levels <= 64, "a pyramid has 1 to 64 levels"
  def several() {
    let coarse = pyramid_reduce(x, axes, border)
    return prepend(detail(x, coarse), _levels(detail, coarse, levels - 1, axes, border))
  }
  return (x,) if levels == 1 else several()
}

def _expanded_like(fine, coarse, axes, border) = (
  pyramid_expand(coarse, shape(fine)[_pyramid_axes(fine, axes)], axes, border))

def gaussian_pyramid(x, levels, axes=None, border=symmetric) {
  def whole(fine, coarse) = fine
  return _levels(whole, x, levels, axes, border)
}

def laplacian_pyramid(x, levels, axes=None, border=symmetric) {
  def detail(fine, coarse) = fine - _expanded_like(fine, coarse, axes, border)
  return _levels(detail, x, levels, axes, border)
}

def collapse_pyramid(pyramid, axes=None, border=symmetric) {
  require fixed(len(pyramid)), "collapse_pyramid takes a tuple of levels"
  let last = len(pyramid) - 1
  def refine(coarse, i) {
    let detail = pyramid[last - 1 - i]
    return detail + _expanded_like(detail, coarse, axes, border)
  }
  return _fold(refine, pyramid[last], last)
}
