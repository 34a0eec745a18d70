# The strongest response among F oriented filters, at each pixel.
input image: f32[H, W]
setup bank: f32[F, KH, KW]
output strongest = max(corr(image, bank, axes=[0, 1]), axes=0)
