"""The benchmarks are too slow to run as tests, so this checks only that they import."""

import importlib
import pkgutil

import pytest

import benchmarks

MODULE_NAMES = [module.name for module in pkgutil.iter_modules(benchmarks.__path__, "benchmarks.")]


@pytest.mark.parametrize("name", [*MODULE_NAMES, "harness.faults"])
def test_module_imports(name):
    importlib.import_module(name)
