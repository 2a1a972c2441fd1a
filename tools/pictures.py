"""Image files for the tests, made with Pillow."""

import io
import struct
import zlib
from typing import Any

import numpy as np
from PIL import Image

ORIENTATION = 0x112


def drawn(width: int, height: int, mode: str = "RGB") -> Image.Image:
    """Slopes, hard edges and noise, which show a wrong filter, a shift or a turn. Any transparency varies too."""
    y, x = np.mgrid[:height, :width]
    planes = np.stack([255 * x // width, 255 * y // height, 255 * ((x // 5 + y // 7) % 2), 3 * (x + y) % 256], axis=-1)
    noise = np.random.default_rng([width, height]).integers(-40, 41, planes.shape)
    return Image.fromarray(np.clip(planes + noise, 0, 255).astype(np.uint8)).convert(mode)


def saved(image: Image.Image, kind: str = "PNG", orientation: int | None = None, **options: Any) -> bytes:
    """`kind` and `options` are Pillow's. `orientation` is EXIF's."""
    if orientation is not None:
        options["exif"] = Image.Exif()
        options["exif"][ORIENTATION] = orientation
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def png_of(*chunks: tuple[bytes, bytes]) -> bytes:
    """For what Pillow does not write: a file of these kinds and contents of chunks, and an end."""
    file = b"\x89PNG\r\n\x1a\n"
    for kind, content in [*chunks, (b"IEND", b"")]:
        file += struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))
    return file


def png_header(width: int, height: int, bits: int = 8, colour_type: int = 2) -> tuple[bytes, bytes]:
    return b"IHDR", struct.pack(">IIBBBBB", width, height, bits, colour_type, 0, 0, 0)


def of_every_kind(width: int, height: int) -> dict[str, bytes]:
    rgb, rgba = drawn(width, height), drawn(width, height, "RGBA")
    return {
        **{f"PNG {mode}": saved(drawn(width, height, mode)) for mode in ("RGB", "RGBA", "L", "LA", "1")},
        "PNG with a palette": saved(rgb.quantize(200)),
        "PNG with a small, transparent palette": saved(rgba.quantize(13), bits=4),
        "PNG with a transparent colour": saved(rgb, transparency=rgb.getpixel((0, 0))),
        **{f"JPEG {mode}": saved(rgb.convert(mode), "JPEG") for mode in ("RGB", "L")},
        "JPEG CMYK": saved(Image.frombytes("CMYK", rgba.size, rgba.tobytes()), "JPEG"),
        "JPEG progressive": saved(rgb, "JPEG", progressive=True),
        "JPEG with all its colour": saved(rgb, "JPEG", subsampling=0, restart_marker_rows=1),
        "WebP": saved(rgb, "WEBP"),
        "WebP lossless": saved(rgb, "WEBP", lossless=True),
        "WebP transparent": saved(rgba, "WEBP"),
        "WebP lossless and transparent": saved(rgba, "WEBP", lossless=True, exact=True),
    }
