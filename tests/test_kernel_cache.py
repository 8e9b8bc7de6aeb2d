import os
import shutil
import subprocess
import sys
from pathlib import Path

from garage import jit, kernel_cache

KERNEL_SOURCE = """
from garage.jit import kernel
from garage.indirect import FACTOR

@kernel
def scale_first(pair):
    return FACTOR * pair.first
"""
TYPE_SOURCE = "from typing import NamedTuple\nclass Pair(NamedTuple):\n    {}: int\n    {}: int\n"
SCRIPT = """
from garage.kernels import scale_first
from garage.pair import Pair
print(scale_first(Pair(first=1, second=5)), len(scale_first.stats.cache_hits))
"""
CALLEE_SOURCE = """
from garage.jit import kernel

@kernel
def fill_array(target, source):
    target[:] = source
"""
CALLER_SOURCE = """
import numpy as np
from garage.callee import fill_array
from garage.jit import kernel

@kernel
def sum_copy(source):
    target = np.empty(3)
    fill_array(target, source)
    return target.sum()
"""


def write_package(directory, **sources):
    package = directory / "garage"
    package.mkdir()
    shutil.copy(jit.__file__, package)
    for name, source in (sources | {"__init__": ""}).items():
        (package / f"{name}.py").write_text(source)
    return package


def run_script(directory, script):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(directory / "cache")}
    command = [sys.executable, "-B", "-c", script]
    return subprocess.check_output(command, cwd=directory, env=environment, text=True)


def test_a_changed_constant_or_field_order_recompiles_and_unchanged_source_does_not(tmp_path):
    package = write_package(
        tmp_path,
        constants="FACTOR = 2",
        indirect="from garage.constants import FACTOR\nfrom garage.pair import Pair",
        pair=TYPE_SOURCE.format("first", "second"),
        kernels=KERNEL_SOURCE,
    )

    def get_result_and_cache_hits():
        return tuple(map(int, run_script(tmp_path, SCRIPT).split()))

    assert get_result_and_cache_hits() == (2, 0)
    assert get_result_and_cache_hits() == (2, 1)
    (package / "constants.py").write_text("FACTOR = 3")
    assert get_result_and_cache_hits() == (3, 0)
    (package / "pair.py").write_text(TYPE_SOURCE.format("second", "first"))
    assert get_result_and_cache_hits() == (3, 0)


def test_pruning_removes_only_expired_entries_of_other_source(tmp_path, monkeypatch):
    monkeypatch.setattr(kernel_cache, "find_cache_directory", lambda: tmp_path)
    files = (jit.SOURCE_ROOT / "garage").rglob("*.py")
    file = next(file for file in files if "\n@kernel\n" in file.read_text())
    current = f"{file.stem}-{jit.compute_cache_key(file)}"
    other_program, recent = f"other_{'a' * 40}", f"tape-{'b' * 20}"
    for name in (current, other_program, f"tape-{'a' * 20}", f"exact_{'a' * 40}"):
        Path(tmp_path, name).mkdir()
        os.utime(tmp_path / name, (0, 0))
    Path(tmp_path, recent).mkdir()
    kernel_cache.prune_kernel_cache()
    assert {entry.name for entry in tmp_path.iterdir()} == {current, other_program, recent}
    assert Path(tmp_path, current).stat().st_mtime > 0


def test_a_cached_kernel_raises_its_errors_and_links_into_a_new_caller(tmp_path):
    write_package(tmp_path, callee=CALLEE_SOURCE, caller=CALLER_SOURCE)
    script = """
import numpy as np
from garage.callee import fill_array
try:
    fill_array(np.empty(3), np.ones(2))
except ValueError as error:
    print(error)
"""
    message = run_script(tmp_path, script)
    assert "(2,)" in message
    script += """
from garage.caller import sum_copy
print(sum_copy(np.ones(3)), len(fill_array.stats.cache_hits), len(sum_copy.stats.cache_hits))
"""
    assert run_script(tmp_path, script) == f"{message}3.0 1 0\n"
    assert run_script(tmp_path, script) == f"{message}3.0 1 1\n"
