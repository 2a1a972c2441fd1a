"""src/image, through tests/e2e/slicer.c: decoding against Pillow, and slices and markers against libmtmd."""

import io
import json
import resource
import struct
import subprocess
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps
from support import ROOT, slow_except

from tools import mtmd_oracle, oracle, projectors
from tools.pictures import ORIENTATION, drawn, of_every_kind, png_header, png_of, saved

BAD_INPUT, UNSUPPORTED = 1, 3
FORMATS = {"PNG": "PNG", "JPEG": "JPEG", "WEBP": "WebP"}
KINDS = of_every_kind(45, 37)


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))


@pytest.fixture
def slicer(tmp_path):
    def run(image, *args, status=0):
        (tmp_path / "image").write_bytes(image)
        command = [ROOT / "build/bin/slicer", tmp_path / "image", *args]
        done = subprocess.run(command, capture_output=True, preexec_fn=cap_memory)
        assert done.returncode == status, done.stderr
        if status:
            (message,) = done.stderr.decode().splitlines()
            return message
        assert not done.stderr
        header, data = done.stdout.split(b"\n", 1)
        return json.loads(header), data

    return run


@pytest.fixture
def decode(slicer):
    def run(image):
        shape, data = slicer(image)
        return np.frombuffer(data, np.uint8).reshape(*shape, 3)

    return run


def in_pillow(image):
    return np.array(ImageOps.exif_transpose(Image.open(io.BytesIO(image))).convert("RGBA"))[..., :3]


# ---- Decoding ----


@pytest.mark.parametrize("kind", KINDS)
def test_an_image_has_the_pixels_that_pillow_reads(decode, kind):
    assert np.array_equal(decode(KINDS[kind]), in_pillow(KINDS[kind]))


@pytest.mark.parametrize("orientation", range(10))
@pytest.mark.parametrize("kind", FORMATS)
def test_an_image_is_turned_upright(decode, kind, orientation):
    image = saved(drawn(70, 37), kind, orientation)
    assert decode(image).shape[:2] == ((70, 37) if 5 <= orientation <= 8 else (37, 70))
    assert np.array_equal(decode(image), in_pillow(image))


@pytest.mark.parametrize(("order", "sign"), [("<", b"II"), (">", b"MM")])
def test_exif_may_follow_the_pixels_in_either_byte_order(decode, order, sign):
    make, turn = (0x10F, 2, 1, 0, 0), (ORIENTATION, 3, 1, 6, 0)
    exif = sign + struct.pack(f"{order}HIH HHIHH HHIHH I", 42, 8, 2, *make, *turn, 0)
    pixels = png_header(2, 1), (b"IDAT", zlib.compress(b"\0abcdef"))
    assert decode(png_of(*pixels, (b"eXIf", exif))).shape == (2, 1, 3)
    assert decode(png_of(*pixels, (b"eXIf", exif[:-7]))).shape == (1, 2, 3)  # it ends inside the value


def test_a_jpeg_with_odd_but_unused_fields_is_read(decode):
    image = bytearray(KINDS["JPEG RGB"])
    image[image.index(b"JFIF") + 5] = 2  # its version
    image[image.index(b"\xff\xda") + 12] = 0  # the last coefficient of a scan that always has all
    assert np.array_equal(decode(image), decode(KINDS["JPEG RGB"]))


@pytest.mark.parametrize(("marker", "count"), [(b"\xff\xdb", 5000), (b"\xff\xd1", 12), (b"\xff\xd9", 300)])
def test_a_jpeg_with_stray_bytes_before_a_marker_is_read(decode, marker, count):
    """Before a table, a restart and the end, as webcams leave them."""
    image = KINDS["JPEG with all its colour"]
    assert marker in image
    assert np.array_equal(decode(image.replace(marker, bytes(count) + marker, 1)), in_pillow(image))


def test_a_phones_photo_gives_its_first_picture(decode):
    """A second picture and a video follow it."""
    photo = saved(drawn(70, 37), "MPO", 6, save_all=True, append_images=[drawn(20, 20)])
    assert np.array_equal(decode(photo + b"\0\0\0\x18ftypmp42"), in_pillow(photo))


@pytest.mark.parametrize("place", [1, 2], ids=["before the pixels", "after them"])
@pytest.mark.parametrize(
    ("kind", "content"),
    [
        (b"tEXt", b"Title\0none"),
        (b"iCCP", b"sRGB\0\0" + zlib.compress(bytes(200))),
        (b"eXIf", b"II" + struct.pack("<HIH HHIHH I", 42, 8, 1, ORIENTATION, 3, 1, 6, 0, 0)),
        (b"prVt", b"an editor's own"),
    ],
    ids=["text", "profile", "EXIF", "private"],
)
def test_an_ancillary_chunk_with_a_wrong_checksum_is_passed_over(decode, kind, content, place):
    chunks = [png_header(2, 1), (b"IDAT", zlib.compress(b"\0abcdef"))]
    chunks.insert(place, (kind, content))
    image = bytearray(png_of(*chunks))
    image[image.index(kind) + len(kind + content)] ^= 1
    assert decode(image).tolist() == [[list(b"abc"), list(b"def")]]


# ---- Refusals ----


@pytest.mark.parametrize("kind", KINDS)
def test_an_image_that_is_cut_off_is_refused(slicer, kind):
    for length in 14, 40, len(KINDS[kind]) // 2, len(KINDS[kind]) - 8, len(KINDS[kind]) - 2:
        message = slicer(KINDS[kind][:length], status=BAD_INPUT)
        assert f"the {kind.split()[0]} image is damaged or cut off" in message


@pytest.mark.parametrize("kind", FORMATS)
def test_an_image_with_a_hole_is_refused(slicer, kind):
    image = saved(drawn(200, 200), kind)
    message = slicer(image[:1000] + image[len(image) // 2 :], status=BAD_INPUT)
    assert f"the {FORMATS[kind]} image is damaged" in message


def test_a_jpeg_with_many_coded_pixels_left_over_is_refused(slicer):
    image = saved(drawn(200, 200), "JPEG")
    assert "extraneous bytes" in slicer(image[:-2] + image[-3000:], status=BAD_INPUT)


@pytest.mark.parametrize("chunk", [b"IDAT", b"PLTE"])
def test_a_png_with_a_flipped_bit_is_refused(slicer, chunk):
    image = bytearray(saved(drawn(20, 20).quantize(99), "PNG", compress_level=0))
    image[image.index(chunk) + 23] ^= 1
    assert "damaged" in slicer(image, status=BAD_INPUT)


def claiming(kind, width, height):
    """The header of a large image, before the pixels of a small one."""
    if kind == "PNG":
        return png_of(png_header(width, height), (b"IDAT", zlib.compress(bytes(99))))
    if kind == "JPEG":
        image = saved(drawn(9, 9).convert("CMYK"), kind, progressive=True)  # which takes most memory
        at = image.index(b"\xff\xc2") + 5
        return image[:at] + struct.pack(">HH", height, width) + image[at + 4 :]
    image = saved(drawn(9, 9), kind)
    return image[:26] + struct.pack("<HH", width, height) + image[30:]


@pytest.mark.parametrize("kind", FORMATS)
def test_the_size_is_checked_before_decoding(slicer, kind):
    assert "8193 by 8192 pixels, past the limit of 67108864" in slicer(claiming(kind, 8193, 8192), status=BAD_INPUT)
    assert "damaged" in slicer(claiming(kind, 8192, 8192), status=BAD_INPUT)
    assert "at most 200 times the other" in slicer(claiming(kind, 5, 1001), status=BAD_INPUT)


def test_sides_whose_product_overflows_are_refused(slicer):
    assert "past the limit" in slicer(claiming("PNG", 1 << 16, 1 << 16), status=BAD_INPUT)


def test_the_bytes_are_limited(slicer, decode):
    assert decode(KINDS["JPEG RGB"].ljust(32 << 20, b"\0")).shape == (37, 45, 3)
    assert "past the limit of 32 MiB" in slicer(KINDS["JPEG RGB"].ljust((32 << 20) + 1, b"\0"), status=BAD_INPUT)


def test_a_jpeg_with_endless_scans_is_refused(slicer):
    image = saved(Image.new("L", (8, 8)), "JPEG", progressive=True)
    start = image.index(b"\xff\xda")
    scan = bytearray(image[start : image.index(b"\xff\xc4", start)])
    scan[9] = 0  # it has all bits of its coefficient, so that another such scan is in order
    assert "more than 100 scans" in slicer(image[:start] + 101 * scan + b"\xff\xd9", status=BAD_INPUT)


OTHER_FILES = {
    "a GIF image": saved(drawn(9, 9), "GIF"),
    "a BMP image": saved(drawn(9, 9), "BMP"),
    "a TIFF image": saved(drawn(9, 9), "TIFF"),
    "a PDF document": saved(drawn(9, 9), "PDF"),
    "an animated WebP": saved(drawn(9, 9), "WEBP", save_all=True, append_images=[Image.new("RGB", (9, 9))]),
    "a HEIC image": b"\0\0\0\x18ftypheic\0\0\0\0",
    "an AVIF image": b"\0\0\0\x1cftypavif\0\0\0\0",
    "an SVG drawing": b'\n<?xml version="1.0"?>\n<svg xmlns="http://www.w3.org/2000/svg"/>',
    "WAV audio": b"RIFF\x24\0\0\0WAVEfmt ",
    "MP3 audio": b"ID3\4\0",
    "an MP4 or QuickTime video": b"\0\0\0\x20ftypisom",
}


@pytest.mark.parametrize("name", OTHER_FILES)
def test_another_format_is_refused_by_name(slicer, name):
    assert f"this is {name}, which Decant does not read" in slicer(OTHER_FILES[name], status=UNSUPPORTED)


def test_what_is_no_image_is_refused(slicer):
    assert slicer(b"", status=BAD_INPUT) == "the image is empty"
    assert slicer(b"R", status=BAD_INPUT) == slicer(b"Some words.", status=BAD_INPUT)
    assert "no PNG, JPEG or WebP" in slicer(b"RIFF", status=BAD_INPUT)


# ---- Slices ----


def sixteen_bits(colour_type, channels):
    rows = np.random.default_rng(0).integers(256, size=(30, 1 + 40 * 2 * channels), dtype=np.uint8)
    rows[:, 0] = 0  # no filter
    return png_of(png_header(40, 30, 16, colour_type), (b"IDAT", zlib.compress(rows.tobytes())))


# Between them the sides lie halfway between multiples of every size of token, and are below and above every limit.
SIZES = [(64, 64), (333, 97), (90, 410), (1, 1), (3, 7), (168, 200), (252, 300), (35, 63), (600, 5), (700, 640)]
RULES = {
    **{
        f"{family} {'full' if full else 'lean'}": (family, full, {})
        for family in projectors.FAMILIES
        for full in (True, False)
        if family != "qwen35"
    },
    "idefics3 with no longest edge": ("idefics3", False, {"preproc_image_size": None}),
    "idefics3 with an edge inside a tile": ("idefics3", False, {"preproc_image_size": 151}),
    "lfm2 bicubic": ("lfm2", True, {"image_resize_algo": "bicubic", "preproc_max_tiles": 10}),
    "lfm2 lanczos": ("lfm2", True, {"image_resize_algo": "lanczos", "preproc_max_pixels_tolerance": 0.5}),
    "lfm2 with one tile": ("lfm2", True, {"preproc_min_tiles": 1, "preproc_max_tiles": 1}),
}


def check_slices(slicer, folder, rule, images):
    family, full, changes = RULES[rule]
    model = projectors.write_model(folder / "model.gguf", family)
    mmproj = projectors.write_projector(folder / "mmproj.gguf", family, full, changes)
    with mtmd_oracle.load(model, mmproj) as projector:
        for image in images:
            chunks = projector.chunks(mtmd_oracle.MARKER, [image], encode=False)
            slices = [chunk.pixels for chunk in chunks if isinstance(chunk, mtmd_oracle.Slice)]
            expected = [chunk if isinstance(chunk, list) else chunk.pixels.shape[1:] for chunk in chunks]
            parts, data = slicer(image, mmproj, projectors.FAMILIES[family].kind)
            actual = [
                oracle.tokenize(projector.model, part.encode(), False) if isinstance(part, str) else tuple(part)
                for part in parts
                if part
            ]
            assert actual == expected, Image.open(io.BytesIO(image)).size
            assert np.array_equal(np.frombuffer(data, np.float32), np.concatenate(slices, axis=None))


QUICK_RULES = "idefics3 lean", "qwen3vl full", "gemma3 lean", "gemma4 lean", "pixtral full", "pixtral lean", "lfm2 full"


@pytest.mark.parametrize("rule", slow_except(RULES, QUICK_RULES))
def test_slices_and_markers_are_those_of_libmtmd(slicer, tmp_path, rule):
    check_slices(slicer, tmp_path, rule, [saved(drawn(*size), compress_level=0) for size in SIZES])


def test_libmtmd_reads_each_kind_of_png_alike(slicer, tmp_path):
    images = [image for kind, image in KINDS.items() if kind.startswith("PNG")]
    images += [sixteen_bits(0, 1), sixteen_bits(2, 3), sixteen_bits(4, 2), sixteen_bits(6, 4)]
    check_slices(slicer, tmp_path, "gemma3 full", images)


@pytest.mark.slow
@pytest.mark.parametrize("rule", RULES)
def test_random_sizes_are_sliced_as_by_libmtmd(slicer, tmp_path, rule):
    sizes = np.exp(np.random.default_rng(0).uniform(np.log(20), np.log(1500), (25, 2))).astype(int).tolist()
    check_slices(slicer, tmp_path, rule, [saved(drawn(*size), compress_level=0) for size in sizes])


@pytest.mark.parametrize(
    ("family", "changes", "status", "words"),
    [
        ("gemma3", {"image_std": [1.0, 0.0, 1.0]}, BAD_INPUT, "clip.vision.image_std has a zero"),
        ("gemma3", {"image_mean": [1.0]}, BAD_INPUT, "clip.vision.image_mean has too few values"),
        ("gemma3", {"image_size": 72}, BAD_INPUT, "72 pixels a side are not whole tokens of 28"),
        ("qwen3vl", {"spatial_merge_size": 3}, BAD_INPUT, "clip.vision.spatial_merge_size"),
        ("qwen3vl", {"image_max_pixels": 100}, BAD_INPUT, "at least 3000 pixels, but at most 100"),
        ("idefics3", {"preproc_image_size": 8192}, BAD_INPUT, "tiles, past the limit of 1024"),
        ("lfm2", {"preproc_tile_size": 8192}, BAD_INPUT, "past the limit of 67108864"),
        ("lfm2", {"image_resize_algo": "nearest"}, UNSUPPORTED, "image_resize_algo is 'nearest'"),
    ],
)
def test_a_rule_that_cannot_work_is_refused(slicer, tmp_path, family, changes, status, words):
    mmproj = projectors.write_projector(tmp_path / "mmproj.gguf", family, True, changes)
    assert words in slicer(KINDS["PNG RGB"], mmproj, projectors.FAMILIES[family].kind, status=status)
