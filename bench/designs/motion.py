"""Two frames of a textured scene that moves by a few pixels."""

from scipy import ndimage

from command import Array
from images import photograph
from jobs import Job


def before(job: Job) -> Array:
    return photograph("gravel", (job.data["H"], job.data["W"])) / 255


def after(job: Job) -> Array:
    moved: Array = ndimage.shift(before(job), (-3.3, 5.6), mode="reflect")
    return moved
