"""A pytest plug-in for a run on a release of OpenVINO that has no GenAI. A test is skipped once it reaches for that."""

import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

import pytest


def skip(*arguments):
    pytest.skip("GenAI is built for another release of OpenVINO", allow_module_level=True)


class Absent(ModuleType):
    def __init__(self, name):
        super().__init__(name)
        self.__spec__ = ModuleSpec(name, None)  # by which decant.pipeline sees whether it is installed

    def __getattr__(self, name):
        if name.startswith("_"):  # Python's own tools look at every module
            raise AttributeError(name)
        skip()


def pytest_configure():
    sys.modules.update({name: Absent(name) for name in ("openvino_genai", "openvino_tokenizers")})
    import stock_genai

    stock_genai.call = skip


def pytest_runtest_setup(item):
    if item.get_closest_marker("genai_in_a_child"):
        skip()
