# Optical flow from narrow steerable filters, coarse to fine: after[y + v, x + u] is before[y, x].
param levels = 6
param rounds = 2          # of warping, at each level
param order = 4           # of the Gaussian's derivative; the higher, the narrower in angle
param orientations = 8
param sigma = 1.25        # of the filters
param window = 4.0        # the sigma over which constraints are pooled
param noise = 0.001       # a response this weak counts half; white is 1
param damping = 0.001     # keeps the flow where there is no texture
input before: f32[H, W]
input after: f32[H, W]

def derivatives(x, n) = conv(x, steerable_basis(sigma, n), axes=[0, 1], border=symmetric)
def steered(basis) = steer(basis, pi / orientations * arange(orientations)[:, None, None])

def flow(a, b, levels) {
  let y, x = arange(shape(a)[0])[:, None], arange(shape(a)[1])

  # Each orientation's response g moves with the image, so gx * du + gy * dv + gt = 0.
  def refine(u, v) {
    let moved = sample(b, y + v, x + u, border=nearest)
    let slopes = derivatives((a + moved) / 2, order + 1)
    let gx, gy = steered(slopes[:-1]), steered(slopes[1:])
    let gt = steered(derivatives(moved - a, order))
    # A faint direction has as much say as a strong edge, and a large change has little.
    let weight = 1 / (gx^2 + gy^2 + gt^2 + noise^2)
    def pooled(p, q, prior) = (
      gaussian_blur(sum(weight * p * q, axes=0) + damping * prior, window, border=zero))
    let xx, xy, yy = pooled(gx, gx, 1), pooled(gx, gy, 0), pooled(gy, gy, 1)
    let motion = gx * u + gy * v - gt
    let xt, yt = pooled(gx, motion, u), pooled(gy, motion, v)
    let determinant = xx * yy - xy^2
    return (yy * xt - xy * yt) / determinant, (xx * yt - xy * xt) / determinant
  }
  def from_coarser() {
    let u, v = flow(pyramid_reduce(a), pyramid_reduce(b), levels - 1)
    return 2 * pyramid_expand(u, shape(a)), 2 * pyramid_expand(v, shape(a))
  }
  return iterate(refine, (0, 0) if levels == 1 else from_coarser(), times=rounds)
}

output u, v = flow(before, after, levels)
