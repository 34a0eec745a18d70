"""What `run` reads and writes, against NumPy and Pillow."""

import resource
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

TYPES = {
    "bool": "b1",
    **{f"{kind}{8 * size}": f"{kind}{size}" for kind in "ui" for size in (1, 2, 4)},
    "i64": "i8",
    **{f"f{8 * size}": f"f{size}" for size in (2, 4, 8)},
    "c64": "c8",
    "c128": "c16",
}


def write_copier(declaration):
    Path("copy.dsp").write_text(f"input x: {declaration}\noutput y = x\n")


@pytest.fixture
def copy(autogpu):
    def through(declaration, source, target="y.npy"):
        write_copier(declaration)
        return autogpu("run copy.dsp --device cpu", f"x={source}", "-o", target)

    return through


def numbers(code, shape=(2, 3, 4)):
    values = np.random.default_rng(2).uniform(0, 100, (2, *shape))
    if "c" in code:
        return (values[0] - 1j * values[1]).astype(code)
    return values[0] > 50 if "b" in code else values[0].astype(code)


def png_bytes(width, height, depth, rows, interlaced=False):
    def chunk(data):
        return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))

    header = struct.pack(">IIBBBBB", width, height, depth, 0, 0, 0, interlaced)
    pixels = zlib.compress(b"".join(b"\0" + row for row in rows))
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        map(chunk, [b"IHDR" + header, b"IDAT" + pixels, b"IEND"])
    )


@pytest.mark.parametrize(("name", "code"), TYPES.items())
@pytest.mark.parametrize(("endian", "order", "version"), [("<", "C", 1), (">", "F", 3)])
def test_npy_of_every_type_and_layout(copy, name, code, endian, order, version):
    array = numbers(code)
    with open("x.NPY", "wb") as file:
        np.lib.format.write_array(file, array.astype(endian + code, order=order), (version, 0))
    copy(f"{name}[A, B, C]", "x.NPY")
    np.testing.assert_array_equal(np.load("y.npy"), array, strict=True)


@pytest.mark.parametrize(("declaration", "shape"), [("i64", ()), ("i64[N]", (3,))])
def test_u64_is_read_exactly(copy, declaration, shape):
    np.save("x", np.full(shape, 2**63 - 1, np.uint64))
    copy(declaration, "x.npy")
    np.testing.assert_array_equal(np.load("y.npy"), np.full(shape, 2**63 - 1), strict=True)


@pytest.mark.parametrize(
    ("name", "shape"), [("u8", (5, 7)), ("u16", (5, 7)), *(("u8", (5, 7, c)) for c in (2, 3, 4))]
)
def test_png_keeps_its_samples(copy, name, shape):
    array = numbers(TYPES[name], shape) * (600 if name == "u16" else 2)
    Image.fromarray(array).save("x.png")
    declaration = f"f32{list(shape)}"
    copy(declaration, "x.png")
    np.testing.assert_array_equal(np.load("y.npy"), array)
    copy(declaration, "y.npy", "y.PNG")
    np.testing.assert_array_equal(np.array(Image.open("y.PNG")), array, strict=True)


def test_png_palette_becomes_colour(copy):
    picture = Image.fromarray(numbers("u1", (5, 7, 3))).quantize(16)
    picture.save("x.png")
    copy("u8[H, W, C]", "x.png")
    np.testing.assert_array_equal(np.load("y.npy"), np.array(picture.convert("RGB")))


def test_png_of_few_bits_or_interlaced_is_not_rescaled(copy):
    Path("x.png").write_bytes(png_bytes(2, 2, 2, [b"\x00", b"\x40", b"\xb0"], interlaced=True))
    copy("u8[H, W]", "x.png")
    assert np.load("y.npy").tolist() == [[0, 1], [2, 3]]


def test_grey_picture_saved_as_colour_is_grey(copy):
    Image.open("photo.png").convert("RGBA").save("x.png")
    copy("u8[H, W]", "x.png")
    np.testing.assert_array_equal(np.load("y.npy"), np.array(Image.open("photo.png")))


@pytest.mark.parametrize(("name", "delimiter"), [("f64", ","), ("c128", " ")])
def test_tables_pass_to_and_from_numpy(copy, name, delimiter):
    array = numbers(TYPES[name], (3, 4))
    np.savetxt("x.csv", array, delimiter=delimiter, header="numbers")
    copy(f"{name}[H, W]", "x.csv", "y.txt")
    np.testing.assert_array_equal(np.loadtxt("y.txt", array.dtype), array)


def test_clipping_to_the_declared_type_is_reported(copy):
    Path("x.txt").write_text("-1 2.5 300")
    assert "2 of the 3 values are clipped to fit `x: u8[N]`" in copy("u8[N]", "x.txt").stderr
    assert np.load("y.npy").tolist() == [0, 2, 255]


def test_paths_may_hold_spaces_and_signs(copy):
    Path("é a=b, c.txt").write_text("1 2")
    copy("u8[N]", "é a=b, c.txt", "./k=2 [x].csv")
    assert Path("k=2 [x].csv").read_text() == "1\n2\n"


@pytest.mark.parametrize(
    ("declaration", "source", "phrases"),
    [
        ("f32[H, W]", "absent.npy", ["absent.npy: No such file"]),
        ("f32[H, W]", "short.png", ["short.png is cut short"]),
        ("f32[H, W]", "huge.png", ["huge.png is cut short", "1000000x1000000"]),
        ("f32[H, W]", "colour.png", ["colour.png is in colour", "convert it"]),
        ("f32[N]", "blur.txt", ["blur.txt has shape [15, 15]", "x: f32[N]"]),
        ("f32[N, 3]", "blur.txt", ["blur.txt does not fit"]),
        ("f32[N]", "complex.npy", ["complex.npy is complex"]),
        ("f32[N]", "2.5", ["takes a file, not '2.5'"]),
        ("f32", "2,5", ["takes a number or a file, not '2,5'"]),
    ],
)
def test_unsuitable_input_is_named_with_its_cause(autogpu, declaration, source, phrases):
    Path("short.png").write_bytes(Path("photo.png").read_bytes()[:5000])
    Path("huge.png").write_bytes(png_bytes(10**6, 10**6, 8, [b"\0"]))
    Image.fromarray(numbers("u1", (5, 7, 3))).save("colour.png")
    np.save("complex", [1j])
    write_copier(declaration)
    autogpu.fails(f"run copy.dsp x={source} -o y.npy", 1, *phrases)


def test_no_output_is_left_when_the_second_cannot_be_written(autogpu):
    def limit_file_size():  # the picture fits, and the array does not
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))

    line = "run edges.dsp image=photo.png -o strength=a.png -o direction=b.npy --device cpu"
    autogpu.fails(line, 1, "cannot write b.npy: File too large", preexec_fn=limit_file_size)
