# Blurs an image with a Gaussian. Outside the image lie zeros.
param sigma = 2.0
input image: f32[H, W]
output blurred = gaussian_blur(image, sigma, border=zero)
