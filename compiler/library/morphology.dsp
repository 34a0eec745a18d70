# Grey-level morphology with a flat structuring element: a box of some size, or a footprint.

# The greatest or the least sample under the element. Dilation mirrors the element, so that an
# opening never brightens, whatever the element's shape.
def _extreme(dilates, x, size, footprint, axes, border) {
  require (size == None) != (footprint == None), "give either size= or footprint="
  def over_box() = (window_max(x, size, border=border, anchor=(size - 1) // 2, axes=axes) if dilates
                    else window_min(x, size, border=border, axes=axes))
  return over_box() if footprint == None else _extreme_under(
    dilates, x, flip(footprint) if dilates else footprint, axes, border)
}

def _extreme_under(dilates, x, footprint, axes, border) {
  require 1 <= rank(footprint) <= rank(x), "a footprint has at least one axis, and no more than x"
  require prod(shape(footprint)) > 0 and not _known_to_fail(any(footprint)), "the footprint is empty"
  let along = chosen_axes(x, axes, rank(footprint))
  require len(along) == rank(footprint), "footprint= needs one axis for each of axes="
  let loser = type(x)(not dilates if type(x) == bool else -inf if dilates else inf)
  let size = shape(footprint)
  let before = (size - 1) // 2 if dilates else size // 2
  let extended = pad(x, before, size - 1 - before, loser if border == ignore else border, along)
  let rivals = where(footprint, frames(extended, size, axes=along), loser)
  let extreme = (max if dilates else min)(rivals, axes=arange(rank(x), rank(rivals)))
  return extreme if type(x) == f16 else type(x)(extreme)
}

def dilate(x, size=None, footprint=None, axes=None, border=symmetric) = (
  _extreme(true, x, size, footprint, axes, border))

def erode(x, size=None, footprint=None, axes=None, border=symmetric) = (
  _extreme(false, x, size, footprint, axes, border))

def opening(x, size=None, footprint=None, axes=None, border=symmetric) = (
  dilate(erode(x, size, footprint, axes, border), size, footprint, axes, border))

def closing(x, size=None, footprint=None, axes=None, border=symmetric) = (
  erode(dilate(x, size, footprint, axes, border), size, footprint, axes, border))

def morphological_gradient(x, size=None, footprint=None, axes=None, border=symmetric) = (
  dilate(x, size, footprint, axes, border) - erode(x, size, footprint, axes, border))

def white_tophat(x, size=None, footprint=None, axes=None, border=symmetric) = (
  x - opening(x, size, footprint, axes, border))

def black_tophat(x, size=None, footprint=None, axes=None, border=symmetric) = (
  closing(x, size, footprint, axes, border) - x)
