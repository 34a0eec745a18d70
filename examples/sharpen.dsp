# An unsharp mask: adds the detail that a Gaussian blur takes away.
param sigma = 1.0
param amount = 1.5
input image: f32[H, W]
output sharp = image + amount * (image - gaussian_blur(image, sigma, border=zero))
