# Convolves many images with one kernel. The kernel slides along the last axes; the rest are a batch.
input images: f32[B, H, W]
setup kernel: f32[KH, KW]
output out = conv(images, kernel)
