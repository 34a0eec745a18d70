# FLCC_LCC. The library declares `images`, `templates`, `mask` and `image_mask` ahead of this text.
param axes = [-2, -1]
param mode = None
param border = None
param anchor = None
param output_type = None

let patterns = templates * f64(1) if output_type == f64 else templates
let scores = lcc(images, patterns, mode=mode, border=border, anchor=anchor, axes=axes,
                 mask=mask, x_mask=image_mask)
output results = scores if output_type == None else output_type(scores)
