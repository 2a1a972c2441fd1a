"""C libraries through ctypes, with the prototypes that their headers give."""

import ctypes
import re

SCALARS = {
    "void": None,
    "bool": ctypes.c_bool,
    "float": ctypes.c_float,
    "size_t": ctypes.c_size_t,
    "int64_t": ctypes.c_int64,
    "decant_size": ctypes.c_int64,
    "decant_value": ctypes.c_uint64,  # the node, with the port in the upper half
    "decant_ir_value": ctypes.c_uint64,
}


def c_type(declaration, structs):
    words = [word for word in re.findall(r"\w+", declaration) if word not in ("const", "struct", "enum")]
    stars = declaration.count("*") + declaration.count("[")
    if stars or (words[0].endswith("_t") and words[0].startswith("ggml_")):
        return ctypes.c_char_p if (words[0], stars) == ("char", 1) else ctypes.c_void_p
    return (SCALARS | structs).get(words[0], ctypes.c_int32)


class Library:
    """`library.name` is the function `prefix + name`."""

    def __init__(self, path, headers, prefix, structs=None):
        text = re.sub(r"//.*|/\*(?s:.*?)\*/", "", "".join(header.read_text() for header in headers))
        found = re.findall(rf"_API\s+([\w\s*]+?)\b{prefix}(\w+)\s*\(([^()]*)\)", text)
        self.prototypes = {name: (result, arguments) for result, name, arguments in found}
        self.handle, self.prefix, self.structs = ctypes.CDLL(path), prefix, structs or {}

    def __getattr__(self, name):
        result, arguments = self.prototypes[name]
        function = getattr(self.handle, self.prefix + name)
        function.restype = c_type(result, self.structs)
        function.argtypes = [c_type(each, self.structs) for each in arguments.split(",") if each.strip() != "void"]
        return function
