# Optical flow between two frames: the shift (u, v) that best explains each neighbourhood's change.
param sigma = 2.0
input before: f32[H, W]
input after: f32[H, W]

def smooth(x) = gaussian_blur(x, sigma, border=zero)

let slope = [[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]] / 8
let gx, gy, gt = corr(before, slope), corr(before, transpose(slope)), after - before
let xx, xy, yy = smooth(gx * gx), smooth(gx * gy), smooth(gy * gy)
let xt, yt = smooth(gx * gt), smooth(gy * gt)
let determinant = xx * yy - xy^2 + 1e-6
output u = (xy * yt - yy * xt) / determinant
output v = (xy * xt - xx * yt) / determinant
