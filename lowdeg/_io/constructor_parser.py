"""Parse laws, priors and models in Python syntax, such as `Rademacher().smoothed(0.1)`, without evaluating code."""

import ast
import inspect
from collections.abc import Callable, Mapping
from typing import Any

from lowdeg._expressions import SyntaxTree
from lowdeg._parameters import Description
from lowdeg.errors import LowdegError, suggest_name, truncate_text

type Constructors = Mapping[str, type[Description]]


def _evaluate_call(
    function: Callable[..., Any], name: str, node: ast.Call, syntax: SyntaxTree, constructors: Constructors
) -> Any:
    arguments = [_evaluate_argument(argument, syntax, constructors) for argument in node.args]
    keywords = {str(keyword.arg): _evaluate_argument(keyword.value, syntax, constructors) for keyword in node.keywords}
    names = [keyword.arg for keyword in node.keywords]
    if repeated := [keyword for keyword in keywords if names.count(keyword) > 1]:
        raise LowdegError(f"{name}: the argument {truncate_text(repeated[0])} is given twice")
    signature = inspect.signature(function)
    try:
        signature.bind(*arguments, **keywords)
    except TypeError as error:
        raise LowdegError(f"{name}({', '.join(signature.parameters)}): {error}") from None
    return function(*arguments, **keywords)


def _evaluate_description(node: ast.expr, syntax: SyntaxTree, constructors: Constructors) -> Any:
    match node:
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(value=ast.Name(id="ld"), attr=name)):
            if name in constructors:
                return _evaluate_call(constructors[name], name, node, syntax, constructors)
        case ast.Call(func=ast.Attribute(value=receiver_node, attr=name)):
            receiver = _evaluate_description(receiver_node, syntax, constructors)
            methods = getattr(receiver, "_transformations", ())
            if name not in methods:
                hint = suggest_name(name, methods) or "".join(f"; it has .{method}()" for method in methods)
                raise LowdegError(f"{truncate_text(str(receiver))} has no method {truncate_text(name)}{hint}")
            return _evaluate_call(getattr(receiver, name), name, node, syntax, constructors)
        case ast.Name(id=name):
            if name in constructors:
                return _evaluate_call(constructors[name], name, ast.Call(node, [], []), syntax, constructors)
        case _:
            raise LowdegError(f"{truncate_text(syntax.get_source_text(node))} is not a law, a prior or a model")
    hint = suggest_name(name, constructors) or f"; choose from {', '.join(constructors)}"
    raise LowdegError(f"unknown name {truncate_text(name)}{hint}")


def _evaluate_argument(node: ast.expr, syntax: SyntaxTree, constructors: Constructors) -> Any:
    """Return a description, a list, or the source text of a number, which the constructor parses exactly."""
    match node:
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [_evaluate_argument(item, syntax, constructors) for item in items]
        case ast.Constant(value=str(text)):
            return text
        case ast.Constant(value=None):
            return None
        case ast.Call(func=ast.Attribute()):
            return _evaluate_description(node, syntax, constructors)
        case ast.Call(func=ast.Name(id=name)) if name[0].isupper() or name.capitalize() in constructors:
            return _evaluate_description(node, syntax, constructors)
    return syntax.get_source_text(node)


def parse_description[T: Description](text: str, base_class: type[T], constructors: Constructors) -> T:
    """Build an instance of `base_class` from `text`, which may call only `constructors` and their transformations."""
    syntax = SyntaxTree(text)
    description = _evaluate_description(syntax.root, syntax, constructors)
    if not isinstance(description, base_class):
        examples = ", ".join(name for name, constructor in constructors.items() if issubclass(constructor, base_class))
        raise LowdegError(
            f"{truncate_text(str(description))} is not a {base_class.__name__.lower()}; choose from {examples}"
        )
    return description
