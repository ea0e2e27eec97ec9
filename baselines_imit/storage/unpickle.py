"""The one unpickler. It builds containers, arrays and inert records, and never imports or calls what a file names.

It also reads the arrays that joblib writes between the opcodes, and PyTorch's tensors.
"""

from __future__ import annotations

import functools
import io
import pickle
import re
import struct
from dataclasses import dataclass, field
from typing import IO, Any, Callable, ClassVar, Iterator

import numpy as np

from baselines_imit.storage import limits
from baselines_imit.storage.limits import Refused

__all__ = ["Record", "load", "loads", "records_in"]

_TORCH_MAGIC = 0x1950A86A20F9469CFC6C
_TORCH_TYPES = dict(
    Float="<f4", Double="<f8", Half="<f2", Long="<i8", Int="<i4", Short="<i2", Char="i1", Byte="u1", Bool="?"
)
_NODE_BYTES = 64  # what a value in a container counts for
_NUMPY_CORE = re.compile(r"^numpy\._?core\.(multiarray|_multiarray_umath|_internal)\.")  # as its versions spell it
_PLAIN_DTYPE = re.compile(r"[biufOSU]\d+")


@dataclass(eq=False)
class Record:
    """What stands for a class or a function (`args` is None), or for the result of calling one."""

    name: str  # with its module
    args: Any = None
    state: Any = None
    items: list[Any] = field(default_factory=list)  # of a subclass of list or set
    entries: dict[Any, Any] = field(default_factory=dict)  # of a subclass of dict

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def fields(self) -> dict[str, Any]:
        """The object's attributes, and its entries if it is a kind of dict."""
        states = self.state if isinstance(self.state, tuple) else [self.state]
        parts = [*states, self.entries]
        return {key: value for part in parts if isinstance(part, dict) for key, value in part.items()}

    def __repr__(self) -> str:
        return f"<{self.name}>"

    def __setitem__(self, key: Any, value: Any) -> None:
        self.entries[key] = value

    def append(self, value: Any) -> None:
        self.items.append(value)

    add = append


def _keys_checked(load: Callable[[Any], None], keys: slice) -> Callable[[Any], None]:
    """Hashing a deeply nested tuple would crash or hang the interpreter."""

    def checked(self: Any) -> None:
        if any(isinstance(key, tuple) and any(isinstance(it, tuple) for it in key) for key in self.stack[keys]):
            raise Refused("it has nested tuples as keys")
        load(self)

    return checked


class _Unpickler(pickle._Unpickler):
    """The standard library's, with every opcode that could import or call something replaced."""

    stack: list[Any]
    read: Any
    proto: int
    _unframer: Any

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file, encoding="latin1")
        self._file = file
        self.storages: dict[str, str] = {}  # the dtype of each of PyTorch's storages

    def find_class(self, module: str, name: str) -> Record:
        full_name = _NUMPY_CORE.sub("numpy.core.multiarray.", f"{module}.{name}")
        return Record(full_name.replace("numpy._core.", "numpy.core."))

    def persistent_load(self, pid: Any) -> Record:
        is_storage = isinstance(pid, tuple) and len(pid) > 2 and isinstance(pid[1], Record)
        dtype = _TORCH_TYPES.get(pid[1].short_name.replace("Storage", "")) if is_storage else None
        if dtype is None:
            return Record("persistent_id", (pid,))
        self.storages[str(pid[2])] = dtype
        return Record("storage", (str(pid[2]), dtype))

    def get_extension(self, code: int) -> None:
        self.stack.append(Record(f"copyreg.extension_{code}"))

    def _instantiate(self, callee: Any, args: Any) -> None:
        name, args, entries = callee.name, tuple(args), {}
        if callee.short_name == "_reconstructor":  # how protocols 0 and 1 make an object: (class, base, base's value)
            name, value = args[0].name, args[2]
            entries = value if isinstance(value, dict) else {}
            args = tuple(value) if isinstance(value, (list, tuple)) else ()
        elif callee.short_name == "__newobj__":
            name, args = args[0].name, args[1:]
        is_dict = name in ("collections.OrderedDict", "collections.defaultdict")
        has_pairs = bool(args) and isinstance(args[0], list)
        self.stack.append({} if is_dict and not has_pairs else Record(name, args, entries=entries))

    def _call(self) -> None:
        args = self.stack.pop()
        self._instantiate(self.stack.pop(), args)

    def _call_with_keywords(self) -> None:
        self.stack.pop()
        self._call()

    def _build(self) -> None:
        state = self.stack.pop()
        record = self.stack[-1]
        if isinstance(record, Record):
            record.state = state
            if record.short_name == "NumpyArrayWrapper":
                record.items = [self._joblib_data(state)]

    def _joblib_data(self, state: dict[str, Any]) -> Any:
        dtype = _dtype(state["dtype"])
        if dtype is None:
            raise Refused("it holds an array of a type that is not a plain number")
        if dtype.hasobject:
            return _Unpickler(self._file).load()
        if state.get("numpy_array_alignment_bytes"):
            self._file.read(self._file.read(1)[0])
        return self._file.read(_count(state["shape"]) * dtype.itemsize)

    def _protocol(self) -> None:
        self.proto = min(self.read(1)[0], 4)  # protocol 5 only adds byte arrays, which Python 3.7 is taught below

    def _byte_array(self) -> None:
        self.stack.append(self.read(struct.unpack("<Q", self.read(8))[0]))

    dispatch: ClassVar[dict[int, Any]] = dict(pickle._Unpickler.dispatch)
    dispatch.update({pickle.REDUCE[0]: _call, pickle.NEWOBJ[0]: _call, pickle.NEWOBJ_EX[0]: _call_with_keywords})
    dispatch.update({pickle.BUILD[0]: _build, pickle.PROTO[0]: _protocol, 0x96: _byte_array})
    for _opcode, _keys in {
        pickle.SETITEM: slice(-2, -1),
        pickle.SETITEMS: slice(0, None, 2),
        pickle.DICT: slice(0, None, 2),
        pickle.ADDITEMS: slice(None),
        pickle.FROZENSET: slice(None),
    }.items():
        dispatch[_opcode[0]] = _keys_checked(dispatch[_opcode[0]], _keys)


def _count(shape: Any) -> int:
    if len(shape) > 32 or not all(isinstance(size, int) and 0 <= size < 2**40 for size in shape):
        raise Refused("it has an array of an impossible shape")
    return functools.reduce(int.__mul__, shape, 1)


def _dtype(record: Record) -> np.dtype[Any] | None:
    """None for dates, structures and the like.

    NumPy's own __setstate__ trusts the file, so only the type code and the byte order are taken from it.
    """
    code = record.args[0]
    if not (isinstance(code, str) and _PLAIN_DTYPE.fullmatch(code)):
        return None
    if code[0] == "O":
        return np.dtype(object)
    return np.dtype(code).newbyteorder(">" if record.state and record.state[1] == ">" else "<")


class _Resolver:
    """Turns the records of arrays into arrays. A value that the file uses many times counts each time."""

    def __init__(self, stored: int, storage: Callable[[str], bytes] | None) -> None:
        self._stored, self._storage, self._size = stored, storage, 0
        self._done: dict[int, tuple[Any, int, Any]] = {}

    def __call__(self, node: Any, depth: int = 0) -> Any:
        self._size += _NODE_BYTES + (len(node) if isinstance(node, (str, bytes)) else 0)
        if not isinstance(node, (Record, dict, list, tuple)):
            return node
        if depth > limits.MAX_DEPTH:
            raise Refused(f"it is nested past the limit of {limits.MAX_DEPTH} levels")
        if id(node) in self._done:
            result, size, _ = self._done[id(node)]
            self._size += size
        else:
            before, self._done[id(node)] = self._size, (None, 0, node)  # what refers to itself gets None
            result = self._convert(node, depth + 1)
            self._done[id(node)] = result, self._size - before, node
        limits.check_size(self._size, self._stored)
        return result

    def _convert(self, node: Any, depth: int) -> Any:
        if isinstance(node, dict):
            return {self._key(key, depth): self(value, depth) for key, value in node.items()}
        if not isinstance(node, Record):
            return type(node)([self(value, depth) for value in node])
        name, args = node.name, node.args
        if args is None:
            return Record(name)
        if name in ("jax._src.array._reconstruct_array", "dill._dill._create_array"):  # (function, arguments, state)
            return self(Record(args[0].name, args[1], args[2]), depth)
        if name == "numpy.core.multiarray._reconstruct":
            shape, dtype, fortran, data = node.state[-4:]
            return self._array(self(data, depth), dtype, shape, "F" if fortran else "C")
        if name == "numpy.core.numeric._frombuffer":
            return self._array(self(args[0], depth), *args[1:4])
        if name == "numpy.core.multiarray.scalar":
            value = self._array(self(args[1], depth), args[0], (), "C")
            return value[()] if isinstance(value, np.ndarray) else value
        if node.short_name == "NumpyArrayWrapper" and isinstance(node.items[0], Record):  # an array of objects
            return self(node.items[0], depth)
        if node.short_name == "NumpyArrayWrapper":
            return self._array(self(node.items[0], depth), *[node.state[key] for key in ("dtype", "shape", "order")])
        if name in ("_codecs.encode", "__builtin__.bytes", "builtins.bytes"):
            return self(args[0].encode("latin1") if args else b"", depth)
        if name == "collections.OrderedDict":  # as Python 2 wrote it
            return {key: self(value, depth) for key, value in args[0] if isinstance(key, str)}
        if name == "collections.deque":
            return self([*(args[0] if args else ()), *node.items], depth)
        if name in ("torch._utils._rebuild_tensor", "torch._utils._rebuild_tensor_v2"):
            return self._tensor(depth, *args[:4])
        if name in ("torch._utils._rebuild_parameter", "tensorflow.python.framework.ops.convert_to_tensor"):
            return self(args[0], depth)
        return Record(name, *[self(part, depth) for part in (args, node.state, node.items, node.entries)])

    def _key(self, key: Any, depth: int) -> Any:
        value = self(key, depth) if isinstance(key, Record) else None
        return value.item() if isinstance(value, np.generic) else key

    def _array(self, data: Any, dtype_record: Record, shape: Any, order: Any) -> Any:
        """An array of objects becomes a list, or its one value if it has no axis."""
        dtype = _dtype(dtype_record)
        if dtype is None:
            return Record("numpy.ndarray of dates or structures", ())
        if dtype.hasobject:
            return _nested(data, shape)
        data = data.encode("latin1") if isinstance(data, str) else data
        if not isinstance(data, bytes) or len(data) != _count(shape) * dtype.itemsize:
            raise Refused("one of its arrays is cut short")
        if not data:
            return np.zeros(shape, dtype)
        return np.frombuffer(data, dtype).reshape(shape, order=order).astype(dtype.newbyteorder("="))

    def _tensor(self, depth: int, storage: Record, offset: int, shape: Any, strides: Any) -> Any:
        read = self._storage
        if storage.name == "torch.storage._load_from_bytes":  # pickle.dump, unlike torch.save, embeds a whole file
            file = io.BytesIO(self(storage.args[0], depth))
            _Unpickler(file).load()
            storage, read = _old_torch_file(file)
        if storage.name != "storage" or read is None:
            return Record("torch.Tensor of a type that NumPy lacks", ())
        key, dtype = storage.args
        item = np.dtype(dtype).itemsize
        self._size += _count(shape) * item
        limits.check_size(self._size, self._stored)
        _count([offset, *strides][:32])
        return np.ndarray(shape, dtype, read(key), offset * item, [step * item for step in strides]).copy()


def _nested(values: list[Any], shape: Any) -> Any:
    if len(values) != _count(shape) or len(values) == 0:
        return []
    if len(shape) < 2:
        return values if shape else values[0]
    size = len(values) // shape[0]
    return [_nested(values[start : start + size], shape[1:]) for start in range(0, len(values), size)]


def load(file: IO[bytes], stored: int, storage: Callable[[str], bytes] | None = None) -> Any:
    """The pickle at the file's position. `stored` is the file's size, and `storage` gives a tensor's bytes by key."""
    contents = _Unpickler(file).load()
    if isinstance(contents, int) and contents == _TORCH_MAGIC:
        contents, storage = _old_torch_file(file)
    return _Resolver(stored, storage)(contents)


def _old_torch_file(file: IO[bytes]) -> tuple[Any, Callable[[str], bytes]]:
    """After the magic number come a version, the system, the contents and the storages' keys; then their bytes."""
    readers = [_Unpickler(file) for _ in range(4)]
    _, _, contents, keys = (reader.load() for reader in readers)
    data = {}
    for key in keys:
        (count,) = struct.unpack("<Q", file.read(8))
        data[key] = file.read(count * np.dtype(readers[2].storages[key]).itemsize)
    return contents, data.__getitem__


def loads(data: bytes) -> Any:
    return load(io.BytesIO(data), len(data))


def records_in(tree: Any) -> Iterator[Record]:
    if isinstance(tree, Record):
        yield tree
        tree = [tree.args, tree.state, tree.items, tree.entries]
    for child in tree.values() if isinstance(tree, dict) else tree if isinstance(tree, (list, tuple)) else ():
        yield from records_in(child)
