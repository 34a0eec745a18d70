"""Optical flow on photographs under known motions, and on a stereo pair with ground truth."""

from pathlib import Path

import numpy as np
from matplotlib.colors import hsv_to_rgb
from matplotlib.figure import Figure
from skimage import data
from skimage.registration import optical_flow_ilk

from examples import harness
from examples.harness import Array
from examples.motions import Field, centred_points, grey, moved

PROGRAM = Path(__file__).with_name("flow.dsp")
PHOTOGRAPHS = ["camera", "astronaut", "coffee", "rocket"]
MOTIONS = ["shift", "rotation", "zoom"]
FARTHEST = 8  # pixels that any point moves
MARGIN = 16  # pixels along the border that are not scored


def flow(before: Array, after: Array, device: str) -> Array:
    outputs = harness.run(PROGRAM, device=device, before=before, after=after)
    return np.asarray(outputs["u"] + 1j * outputs["v"])


def field_of(motion: str, shape: tuple[int, ...]) -> Field:
    rate = FARTHEST / abs(centred_points(shape)[0, 0])
    gain = {"shift": 0, "rotation": np.exp(1j * rate) - 1, "zoom": rate}[motion]
    shift = FARTHEST * np.exp(-0.6j) if motion == "shift" else 0
    return lambda points: gain * points + shift


def track(before: Array, motion: str, device: str) -> tuple[Array, Array, float]:
    """The photograph, its flow, and the mean endpoint error."""
    field = field_of(motion, before.shape)
    found = flow(before, moved(before, field), device)
    errors = abs(found - field(centred_points(before.shape)))
    return before, found, float(errors[MARGIN:-MARGIN, MARGIN:-MARGIN].mean())


def stereo_pair() -> tuple[Array, Array, Array]:
    """The two views, and the flow between them, which is not finite where it is unknown."""
    left, right, disparity = data.stereo_motorcycle()
    return grey(left), grey(right), -disparity


def ilk(before: Array, after: Array, **settings: int) -> Array:
    v, u = optical_flow_ilk(before, after, **settings)
    return np.asarray(u + 1j * v)


def stereo_errors(found: Array, truth: Array) -> dict[str, float]:
    errors = abs(found - truth)[np.isfinite(truth)]
    return {"mean": errors.mean(), "median": np.median(errors), "over 2": np.mean(errors > 2)}


def colours(shifts: Array) -> Array:
    """The hue is the direction, and the saturation the length."""
    hue, length = np.angle(shifts) / (2 * np.pi) % 1, np.minimum(abs(shifts) / FARTHEST, 1)
    return np.asarray(hsv_to_rgb(np.dstack([hue, length, np.ones_like(hue)])))


def application(device: str) -> Figure:
    """Finds the optical flow of moved photographs and of a stereo pair."""
    print("Mean endpoint error in pixels, under", ", ".join(MOTIONS))
    tracks = {}
    for photograph in PHOTOGRAPHS:
        before = grey(getattr(data, photograph)())
        tracks[photograph] = [track(before, motion, device) for motion in MOTIONS]
        print(f"  {photograph:10}", *(f"{error:.3f}" for *_, error in tracks[photograph]))

    left, right, truth = stereo_pair()
    flows = {"flow.dsp": flow(left, right, device), "optical_flow_ilk": ilk(left, right)}
    print("Endpoint errors on the stereo pair")
    for name, found in flows.items():
        figures = (f"{key} {value:.2f}" for key, value in stereo_errors(found, truth).items())
        print(f"  {name:17}", ", ".join(figures))

    figure = Figure(figsize=(7.5, 4), dpi=80, layout="constrained")
    top, bottom = figure.subplots(2, 3)
    camera, turned, _ = tracks["camera"][MOTIONS.index("rotation")]
    for axes, title, picture in zip(
        top,
        ("camera", "Its flow under a rotation", "The left view"),
        (camera, colours(turned), left),
    ):
        axes.imshow(picture, cmap="gray")
        axes.set_title(title)
    for axes, (name, found) in zip(bottom, {"True disparity": truth, **flows}.items()):
        axes.imshow(-found.real, vmin=0, vmax=60)
        axes.set_title(name)
    for axes in figure.axes:
        axes.set_axis_off()
    return figure


if __name__ == "__main__":
    harness.main(application)
