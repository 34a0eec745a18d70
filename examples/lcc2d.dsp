# Scores a template against every window inside an image, from -1 to 1. A flat window scores 0.
input image: f32[H, W]
setup template: f32[KH, KW]
output scores = lcc(image, template)
