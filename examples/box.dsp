# The mean of each square window. Outside the image lie zeros, which count.
param size = 31
input image: f32[H, W]
output blurred = window_mean(image, size, border=zero)
