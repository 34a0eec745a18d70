# Scores a template against every window inside a volume, by Pearson's coefficient.
input volume: f32[D, H, W]
setup template: f32[KD, KH, KW]
output scores = lcc(volume, template)
