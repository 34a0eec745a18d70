# The strength and direction of edges, from Sobel's derivatives.
input image: f32[H, W]

let slope = [[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]] / 8
let gx = corr(image, slope, border=nearest)
let gy = corr(image, transpose(slope), border=nearest)
output strength = sqrt(gx^2 + gy^2)
output direction = atan2(gy, gx)
