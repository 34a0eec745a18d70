# Grey dilation: each pixel becomes the greatest of the square around it.
param size = 15
input image: f32[H, W]
output dilated = window_max(image, size, border=nearest)
