"""Turns the text of a setting into a value without `eval`.

Understood: Python and JSON literals, arithmetic, `lambda f: ...` over numbers, a few maths functions, and activations
such as `tf.nn.relu`. Anything else stays text.
"""

from __future__ import annotations

import ast
import math
import operator
import warnings
from typing import Any, Callable, Dict

from baselines_imit.runtime import activations

MAX_LENGTH = 2000

_Compiled = Callable[[Dict[str, Any]], Any]  # from a lambda's arguments to a value


def _power(base: Any, exponent: Any) -> Any:
    result = math.pow(base, exponent)  # overflows at once where ** would fill the memory
    return base**exponent if isinstance(base, int) and isinstance(exponent, int) else result


_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
}
_IN_MATH = ("sqrt", "exp", "log", "sin", "cos", "pi", "e", "inf")
_MATHS = [(f"{module}.{name}", name) for module in ("math", "np") for name in _IN_MATH]
_NAMES: dict[str, Any] = {dotted: getattr(math, name) for dotted, name in _MATHS}
_FUNCTIONS: dict[str, Any] = {"min": min, "max": max, "abs": abs, "int": int, "float": float, **_NAMES}
_FAILURES = (SyntaxError, ValueError, TypeError, LookupError, ArithmeticError, RecursionError, MemoryError)


class Lambda:
    """A parsed `lambda`, which prints as its source."""

    def __init__(self, source: str, node: ast.Lambda) -> None:
        self._source = source
        self._names = [argument.arg for argument in node.args.args]
        self._body = _compile(node.body, self._names)

    def __call__(self, *values: Any) -> Any:
        if len(values) != len(self._names):
            raise TypeError(f"it takes {len(self._names)} arguments, not {len(values)}")
        return self._body(dict(zip(self._names, values)))

    def __repr__(self) -> str:
        return self._source


def parse(text: str) -> Any:
    """The value that `text` spells, or `text` itself."""
    try:
        node = _tree(text)
        return Lambda(text.strip(), node) if isinstance(node, ast.Lambda) else _compile(node, [])({})
    except _FAILURES:
        return text


def parse_within(value: Any) -> Any:
    """Parses a text, or each text in a list or a dict, as a YAML file gives them."""
    if isinstance(value, list):
        return [parse_within(item) for item in value]
    if isinstance(value, dict):
        return {key: parse_within(item) for key, item in value.items()}
    if not isinstance(value, str):
        return value
    return parse(value.lower() if value.lower() in ("true", "false") else value)


def parse_call(text: str) -> tuple[str, dict[str, Any]]:
    """('mlp', {'num_hidden': 32}) for 'mlp(num_hidden=32)'; (text, {}) for anything that is not such a call."""
    try:
        node = _tree(text)
        if isinstance(node, ast.Call) and not node.args:
            return _dotted(node.func), {str(item.arg): _compile(item.value, [])({}) for item in node.keywords}
    except _FAILURES:
        pass
    return text, {}


def _tree(text: str) -> ast.expr:
    if len(text) > MAX_LENGTH:
        raise ValueError("too long")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(text.strip(), mode="eval").body


def _dotted(node: ast.expr) -> str:
    if isinstance(node, ast.Attribute):
        return f"{_dotted(node.value)}.{node.attr}"
    if isinstance(node, ast.Name):
        return node.id
    raise ValueError("not a name")


def _on_numbers(function: Callable[..., Any], operands: list[_Compiled]) -> _Compiled:
    def apply(scope: dict[str, Any]) -> Any:
        values = [operand(scope) for operand in operands]
        if any(isinstance(value, (str, bytes, list, tuple)) for value in values):
            raise TypeError("not a number")
        return function(*values)

    return apply


def _compile(node: Any, arguments: list[str]) -> _Compiled:
    def each(*nodes: Any) -> list[_Compiled]:
        return [_compile(child, arguments) for child in nodes]

    if isinstance(node, ast.BinOp):
        return _on_numbers(_OPERATORS[type(node.op)], each(node.left, node.right))
    if isinstance(node, ast.UnaryOp):
        return _on_numbers(_OPERATORS[type(node.op)], each(node.operand))
    if isinstance(node, ast.Compare) and len(node.ops) == 1:
        return _on_numbers(_OPERATORS[type(node.ops[0])], each(node.left, *node.comparators))
    if isinstance(node, ast.Call) and not node.keywords:
        return _on_numbers(_FUNCTIONS[_dotted(node.func)], each(*node.args))
    if isinstance(node, ast.IfExp):
        test, if_true, if_false = each(node.test, node.body, node.orelse)
        return lambda scope: if_true(scope) if test(scope) else if_false(scope)
    if isinstance(node, (ast.List, ast.Tuple)):
        items, container = each(*node.elts), list if isinstance(node, ast.List) else tuple
        return lambda scope: container([item(scope) for item in items])
    if isinstance(node, ast.Dict):
        pairs = list(zip(each(*node.keys), each(*node.values)))
        return lambda scope: {key(scope): value(scope) for key, value in pairs}
    if isinstance(node, ast.Name) and node.id in arguments:
        return operator.itemgetter(node.id)
    if isinstance(node, ast.Name):
        constant: Any = {"true": True, "false": False, "null": None, "inf": math.inf}[node.id]
    elif isinstance(node, ast.Attribute):
        activation = activations.name_of(_dotted(node))
        constant = activations.in_tensorflow(activation) if activation else _NAMES[_dotted(node)]
    else:
        constant = ast.literal_eval(node)
    return lambda scope: constant
