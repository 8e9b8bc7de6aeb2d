"""numba decorators, with a disk cache keyed on all the source that a kernel depends on."""

import builtins
import hashlib
import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, cast

import llvmlite.binding as llvm
import numba
from numba.core import caching
from numba.core.environment import Environment
from numba.core.runtime import _nrt_python
from platformdirs import user_cache_path

SOURCE_ROOT = Path(__file__).parents[1]
# Matches lazy and function-level imports too. Ruff forbids relative ones.
IMPORT_PATTERN = re.compile(
    r"^ *(?:lazy )?(?:import (garage[\w.]*)|from (garage[\w.]*) import (\([^)]*\)|.*))",
    re.MULTILINE,
)


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile `function` on first call, cache it on disk, and run it without the GIL.

    Division follows NumPy: by zero it gives inf or NaN, and raises nothing.
    """
    return _create_dispatcher(function, _nrt=True)


def no_refcount_kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a kernel without reference counting. It must not allocate or return an array."""
    return _create_dispatcher(function, _nrt=False)


def inline_kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a kernel without reference counting that is inlined into its calling kernels.

    Arguments are passed by value, so a real call would copy every array header in a NamedTuple.
    """
    return _create_dispatcher(
        function, _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True
    )


def _create_dispatcher[F: Callable[..., Any]](function: F, **options: bool) -> F:
    dispatcher: Any = numba.njit(nogil=True, error_model="numpy", **options)(function)
    if find_cache_directory():
        # `cache=True` does the same, but with a key that covers only the function's own file.
        dispatcher._cache = _KernelCache(function)
    return cast(F, dispatcher)


@cache
def find_cache_directory() -> Path | None:
    """Return the first writable directory for compiled kernels, or None to compile in memory."""
    candidates = [Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("garage"))]
    if data_directory := os.environ.get("GARAGE_DATA"):
        candidates.append(Path(data_directory, "compiled"))
    for directory in map(Path.absolute, candidates):
        existing_ancestor = next(filter(Path.exists, (directory, *directory.parents)))
        if os.access(existing_ancestor, os.W_OK):
            return directory
    return None


@cache
def compute_cache_key(source_file: Path) -> str:
    """Return a digest of `source_file` and of every Garage module that it transitively imports."""
    digests: dict[Path, bytes] = {}
    pending = [source_file]
    while pending:
        if (file := pending.pop()) not in digests:
            digests[file], imported_files = _scan_source(file)
            pending += imported_files
    return hashlib.sha256(b"".join(sorted(digests.values()))).hexdigest()[:20]


@cache
def _scan_source(file: Path) -> tuple[bytes, list[Path]]:
    """Return the digest of `file` and the files that define the names that it imports."""
    source = file.read_bytes()
    imported_files = []
    for module, package, names in IMPORT_PATTERN.findall(source.decode()):
        if module:
            imported_files.append(_find_module_file(module))
        for name in re.findall(r"(?<!as )\b(?!as\b)\w+", names):
            imported_files.append(
                _find_module_file(f"{package}.{name}") or _find_module_file(package)
            )
    return hashlib.sha256(source).digest(), list(filter(None, imported_files))


@cache
def _find_module_file(module: str) -> Path | None:
    path = SOURCE_ROOT.joinpath(*module.split("."))
    # A directory listing compares case on every file system: `Network` is not `network.py`.
    names = _list_directory(path.parent)
    if f"{path.name}.py" in names:
        return path.with_suffix(".py")
    return path / "__init__.py" if path.name in names and path.is_dir() else None


@cache
def _list_directory(directory: Path) -> frozenset[str]:
    return frozenset(path.name for path in directory.glob("*"))


class _KernelLocator(caching.InTreeCacheLocator):  # type: ignore[misc]
    """Gives each cache key a directory, so that installs of different source never share code."""

    def get_source_stamp(self) -> str:
        return compute_cache_key(Path(self._py_file))

    def get_cache_path(self) -> str:
        return f"{find_cache_directory()}/{Path(self._py_file).stem}-{self.get_source_stamp()}"


def _strip_globals(environment: Any) -> Any:
    """Return a copy that unpickles without importing its module. Only object mode reads globals."""
    copy = Environment(vars(builtins))
    copy.consts[:], copy.env_name = environment.consts, environment.env_name
    return copy


class _KernelCacheImpl(caching.CompileResultCacheImpl):  # type: ignore[misc]
    """Loads a kernel's object code without parsing its bitcode, which takes several times longer.

    numba parses it to list the symbols, which are stored here instead, and to link the kernel into
    a caller that is being compiled.
    """

    _locator_classes = [_KernelLocator]

    def reduce(self, cres: Any) -> tuple[Any, ...]:
        (name, kind, (object_code, bitcode)), *fields, environments = super().reduce(cres)
        module = cres.library._get_module_for_linking()
        values = (*module.functions, *module.global_variables)
        symbols = {value.name for value in values if not value.is_declaration}
        library = name, kind, (object_code, llvm.parse_assembly("").as_bitcode())
        environments = [_strip_globals(environment) for environment in environments]
        return symbols, bitcode, (library, *fields, environments)

    def rebuild(self, target_context: Any, payload: tuple[Any, ...]) -> Any:
        symbols, bitcode, fields = payload
        target_context.codegen()._engine._defined_symbols.update(symbols)
        cres = super().rebuild(target_context, fields)
        cres.library._get_module_for_linking = cache(lambda: llvm.parse_bitcode(bitcode))
        return cres


@cache
def _register_runtime_symbols() -> None:
    """Do the part of `rtsys.initialize` that loading needs. Kernels contain what it compiles."""
    for name, address in _nrt_python.c_helpers.items():
        llvm.add_symbol(name if name.startswith("_") else f"NRT_{name}", address)


class _KernelCache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _KernelCacheImpl

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Load without `target_context.refresh()`, whose imports only the compiler needs."""
        _register_runtime_symbols()
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)
