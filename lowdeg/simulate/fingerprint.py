"""A text encoding of models and functions that is the same in every process, for checkpoints to compare.

User code is encoded by its source and the values that it references. lowdeg's objects are encoded by public names
and values alone. For public classes the encoding is that of checkpoint format 1, and must not change.
"""

import ast
import copyreg
import dis
import hashlib
import inspect
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cache, cached_property, lru_cache
from importlib import import_module
from types import CodeType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

import numpy as np
from flint import arb

from lowdeg._expressions import Expression
from lowdeg._parameters import Description, format_argument
from lowdeg._support import get_package_name, is_user_module

_PUBLIC_MODULES = ("lowdeg", "lowdeg.subspace", "lowdeg.tensor", "lowdeg.matrix")
_MAX_DEPTH = 100


def _find_public_name(value: Any) -> str:
    """Return the name under which lowdeg exports a class or function, or "" if it is private."""
    is_public = any(getattr(import_module(module), value.__name__, None) is value for module in _PUBLIC_MODULES)
    return str(value.__name__) if is_public else ""


def _iterate_code_objects(code: CodeType) -> Iterator[CodeType]:
    yield code
    for nested in filter(inspect.iscode, code.co_consts):
        yield from _iterate_code_objects(nested)


def _list_instructions(code: CodeType) -> list[tuple[str, Any]]:
    """List operations and operands, including those of nested code, without what depends on the enclosing module."""
    return [
        (x.opname, None if x.opcode in dis.hasjump or inspect.iscode(x.argval) else x.argval)
        for nested in _iterate_code_objects(code)
        for x in dis.get_instructions(nested)
        if x.opname not in ("PUSH_NULL", "NOP", "EXTENDED_ARG")
    ]


@lru_cache(8)
def _parse_module(source: str) -> tuple[list[ast.Lambda | ast.FunctionDef], list[CodeType]]:
    """Return the syntax trees of the functions in `source`, outermost first and without docstrings, and their code."""
    with warnings.catch_warnings(action="ignore"):
        module_code = compile(tree := ast.parse(source), "", "exec", dont_inherit=True)
    functions = [node for node in ast.walk(tree) if isinstance(node, (ast.Lambda, ast.FunctionDef))]
    for node in functions:
        if isinstance(node, ast.FunctionDef) and ast.get_docstring(node) is not None:
            del node.body[0]
    return functions, list(_iterate_code_objects(module_code))


@cache
def _get_normalized_source(code: CodeType) -> object:
    """Return the source without comments or layout, or the instructions if it is missing or changed since import."""
    instructions = _list_instructions(code)
    # One line can hold several lambdas, which only the columns distinguish.
    starts = [(line, column) for line, _, column, end_column in code.co_positions() if line and column and end_column]
    with suppress(OSError, SyntaxError):
        functions, compiled = _parse_module("".join(inspect.findsource(code)[0]))
        is_current = any(
            _list_instructions(x) == instructions for x in compiled if x.co_firstlineno == code.co_firstlineno
        )
        for node in reversed(functions if is_current else []):
            if isinstance(node, ast.Lambda):
                start, end = (node.body.lineno, node.body.col_offset), (node.end_lineno, node.end_col_offset)
                is_match = code.co_name == "<lambda>" and all(start <= position <= end for position in starts)
            else:
                is_match = code.co_name == node.name
            if is_match and [*getattr(node, "decorator_list", ()), node][0].lineno == code.co_firstlineno:
                return ast.unparse(node)
    return instructions


def _get_attributes(value: Any) -> dict[str, Any]:
    attributes = getattr(value, "__dict__", {})
    return {name: x for name, x in attributes.items() if not isinstance(getattr(type(value), name, 0), cached_property)}


class _Encoder:
    def __init__(self) -> None:
        # Each entry holds its object, so that no id is reused.
        self._memo: dict[int, tuple[object, str]] = {}
        self._referenced_names: set[str] = set()
        self._depth = 0

    def encode(self, value: Any) -> str:
        if type(value) in (str, bytes, float, complex, type(None)) or isinstance(value, (int, Fraction, Expression)):
            return format_argument(value)
        if isinstance(value, tuple) and not is_user_module(type(value).__module__):
            return f"({', '.join(map(self.encode, value))})"
        if id(value) not in self._memo:
            # This entry stands for a reference cycle, and for an object that is nested too deeply.
            self._memo[id(value)] = value, "..."
            if self._depth < _MAX_DEPTH:
                self._depth += 1
                self._memo[id(value)] = value, self._encode_object(value)
                self._depth -= 1
        return self._memo[id(value)][1]

    def _hash_components(self, components: Iterable[object]) -> str:
        return hashlib.sha256(self.encode(tuple(components)).encode()).hexdigest()

    def _encode_object(self, value: Any) -> str:
        if get_package_name(type(value).__module__) != "lowdeg":
            return self._hash_components(self._get_components(value))
        if not isinstance(value, Description):
            if hasattr(value, "get_definition"):
                return str(value.get_definition())
            return self._hash_components([type(value), *sorted(map(self.encode, _get_attributes(value).values()))])
        arguments = tuple(value._get_arguments().values())
        if not (name := _find_public_name(type(value))):
            # A private class is identified by the public method that builds it: `law.smoothed(0.1)` gives "Smoothed".
            name, prefix = repr(value), f"{arguments[0]!r}." if arguments else "."
            name = name.removeprefix(prefix).partition("(")[0].title() if name.startswith(prefix) else name
        return name + self.encode(arguments)

    def _get_components(self, value: Any) -> Iterable[object]:
        """Return the values that determine the behaviour of an object that is not an instance of a lowdeg class."""
        match value:
            case FunctionType():
                return self._get_function_components(value)
            case type():
                return self._get_class_components(value)
            case Description():
                # Encoding the class collects the attribute names that it uses. Other attributes are lowdeg's own.
                class_hash, attributes = self.encode(type(value)), _get_attributes(value).items()
                state = {name: x for name, x in attributes if name in self._referenced_names}
                return class_hash, tuple(value._get_arguments().values()), state
            case ModuleType():
                return [get_package_name(value.__name__)]
            case MethodType():
                return value.__func__, value.__self__
            case property():
                return [value.fget]
            case cached_property():
                return [value.func]
            case np.ndarray() if type(value) is not np.ma.MaskedArray and not value.dtype.hasobject:
                return str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).digest()
            case np.generic():
                return [value.item() if value.itemsize <= 8 else str(value)]
            case arb():
                return [value.str(30)]
            case np.random.RandomState():
                # Every SciPy distribution references NumPy's global generator, which has no fixed seed.
                return []
            case list() if type(value) is list:
                return value
            case set() | frozenset():
                return sorted(map(self.encode, value))
            case dict() | MappingProxyType() if not is_user_module(type(value).__module__):
                return sorted(map(self.encode, value.items()))
        if inspect.getattr_static(value, "__wrapped__", None) and not is_user_module(type(value).__module__):
            return [value.__wrapped__]
        try:
            reducer = copyreg.dispatch_table.get(type(value))
            reduced: Any = reducer(value) if reducer else value.__reduce_ex__(4)
        except Exception:
            # Locks, files and connections have no state that can be pickled.
            return type(value), _get_attributes(value) if is_user_module(type(value).__module__) else None
        if isinstance(reduced, str):
            return [reduced]
        components = [_get_attributes(value) if x is getattr(value, "__dict__", ()) else x for x in reduced[1:3]]
        return type(value), components, [list(items) for items in reduced[3:5] if items]

    def _get_class_components(self, cls: type) -> Iterable[object]:
        if not is_user_module(cls.__module__):
            return [_find_public_name(cls) if get_package_name(cls.__module__) == "lowdeg" else cls.__name__]
        # Python and `dataclass` add special attributes that vary with the Python version.
        members = {
            name: member
            for name, member in vars(cls).items()
            if not name.startswith(("__", "_abc_"))
            or (inspect.isfunction(member) and member.__code__.co_qualname.endswith(f"{cls.__name__}.{name}"))
            or name == "__call__"
        }
        return [base for base in cls.__bases__ if is_user_module(base.__module__)], members

    def _get_function_components(self, function: FunctionType) -> Iterable[object]:
        code, module_name = function.__code__, function.__globals__.get("__name__")
        captured = {}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):
                captured[name] = cell.cell_contents
        if not is_user_module(module_name):
            name = _find_public_name(function) if get_package_name(module_name) == "lowdeg" else function.__name__
            is_closure = "<locals>" in function.__qualname__ or is_user_module(function.__module__)
            return name, sorted(map(self.encode, captured.values())) if is_closure else None
        names = sorted({name for nested in _iterate_code_objects(code) for name in nested.co_names})
        self._referenced_names.update(names)
        for operation, name in _list_instructions(code):
            if operation in ("LOAD_GLOBAL", "LOAD_NAME") and name in function.__globals__:
                captured[name] = function.__globals__[name]
        defaults = function.__defaults__, function.__kwdefaults__
        # The list grows as submodules are found.
        modules = [x for x in (*captured.values(), *(defaults[0] or ())) if inspect.ismodule(x)]
        for module in modules:
            if is_user_module(module.__name__):
                members = {f"{module.__name__}.{name}": vars(module)[name] for name in names if name in vars(module)}
                captured |= members
                modules += [x for x in members.values() if inspect.ismodule(x) and x not in modules]
        return _get_normalized_source(code), captured, defaults, vars(function)


def compute_fingerprint(value: object) -> str:
    return hashlib.sha256(_Encoder().encode(value).encode()).hexdigest()


def describe_experiment(name: str, models: Sequence[Description], **algorithms: object) -> dict[str, object]:
    """Return the checkpoint settings that identify `models`, and each algorithm by its name or its fingerprint."""
    identifiers = {
        option: f"function {compute_fingerprint(algorithm)[:20]}" if callable(algorithm) else str(algorithm)
        for option, algorithm in algorithms.items()
    }
    digest = hashlib.sha256(" ".join(map(compute_fingerprint, models)).encode()).hexdigest()
    return {"experiment": name, **identifiers, "models": f"{digest[:20]} ({len(models)} from {models[0]})"}
