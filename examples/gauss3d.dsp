# Blurs a volume with a Gaussian. Outside the volume lie zeros.
param sigma = 2.0
input volume: f32[D, H, W]
output blurred = gaussian_blur(volume, sigma, axes=[0, 1, 2], border=zero)
