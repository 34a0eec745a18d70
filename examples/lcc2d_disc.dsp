# Matches a round object: only the disc inscribed in the template counts.
input image: f32[H, W]
setup template: f32[KH, KW]

def centred(n) = (2 * arange(n) + 1 - n) / n

let disc = centred(KH)[:, None]^2 + centred(KW)^2 <= 1
output scores = lcc(image, template, mask=disc)
