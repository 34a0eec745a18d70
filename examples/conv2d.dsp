# Convolves an image with a kernel. The result has the image's size; outside it lie zeros.
input image: f32[H, W]
setup kernel: f32[KH, KW]
output out = conv(image, kernel)
