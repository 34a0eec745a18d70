# Sharpens an 8-bit image by adding what a blur takes away. Try -D amount=3.
param amount = 1.5
input image: f32[H, W]
setup kernel: f32[KH, KW]

let blurred = conv(image, kernel, border=symmetric)
output sharp = clamp(image + amount * (image - blurred), 0, 255)
