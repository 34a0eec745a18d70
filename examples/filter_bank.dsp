# Correlates one image with F filters. The bank's axis leads the result, which is f32[F, H, W].
input image: f32[H, W]
setup bank: f32[F, KH, KW]
output responses = corr(image, bank, axes=[0, 1], border=nearest)
