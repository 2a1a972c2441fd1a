"""Projectors and their images, through the C API."""

import ctypes
from contextlib import ExitStack, contextmanager

import numpy as np
from contexts import options_of
from library import api, checked, opened


@contextmanager
def projector_for(module, model, mmproj, **options):
    """Gives a function from the bytes of an image to its embeddings. `mmproj` may be None."""
    settings = options_of(module, **options)

    def encode(data):
        image = checked(api.image_create, projector, data, len(data))
        rows, width = ctypes.c_size_t(), ctypes.c_size_t()
        address = api.image_embeddings(image, ctypes.byref(rows), ctypes.byref(width))
        values = np.array((ctypes.c_float * width.value * rows.value).from_address(address))
        api.image_destroy(image)
        return values

    with ExitStack() as stack:
        files = [path and stack.enter_context(opened(path)) for path in (model, mmproj)]
        projector = checked(api.projector_create, *files, ctypes.byref(settings))
        stack.callback(api.projector_destroy, projector)
        yield encode
