# Removes speckle: each pixel becomes the median of the square around it.
param size = 3
input image: f32[H, W]
output filtered = window_median(image, size, border=nearest)
