# Convolves a volume with a kernel, such as a microscope's point spread function.
input volume: f32[D, H, W]
setup kernel: f32[KD, KH, KW]
output out = conv(volume, kernel)
