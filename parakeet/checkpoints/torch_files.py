"""Reads what `torch.save` wrote, in its zip format or its older one, without PyTorch."""

import math
import mmap
import struct
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from parakeet.checkpoints.pickles import Array, Builders, Foreign, Placeholder, Unpickler, mapped
from parakeet.errors import ParakeetError

OLD_FORMAT_MAGIC = 0x1950A86A20F9469CFC6C
BFLOAT16 = "torch.BFloat16Storage"
STORAGE_TYPES = {
    "torch.DoubleStorage": "<f8",
    "torch.FloatStorage": "<f4",
    "torch.HalfStorage": "<f2",
    BFLOAT16: "<u2",
    "torch.LongStorage": "<i8",
    "torch.IntStorage": "<i4",
    "torch.ShortStorage": "<i2",
    "torch.CharStorage": "i1",
    "torch.ByteStorage": "u1",
    "torch.BoolStorage": "?",
    "torch.ComplexFloatStorage": "<c8",
    "torch.ComplexDoubleStorage": "<c16",
}


def read_torch(path: Path) -> dict[str, Any]:
    """The saved dictionary as plain data, with tensors as read-only views of the mapped file.

    Copy those that must outlive the file. bfloat16 becomes float32. An object of any other class
    becomes a `dict` if it had items, and otherwise a `Placeholder`.
    """
    with mapped(path) as file:
        content, records = _read_zip(file) if file[:2] == b"PK" else _read_old_format(file)
        if isinstance(content, Foreign) and content.entries:
            content = content.entries
        if not isinstance(content, dict):
            kind = content.name if isinstance(content, Foreign) else type(content).__name__
            raise ParakeetError(
                f"holds a {kind.strip('_')}, not a checkpoint; save a state_dict() instead"
            )
        # Optimizer state is most of a training checkpoint. Checksums would read all of it.
        wanted, spare = _Resolver(records, len(file), True), _Resolver(records, len(file), False)
        return {
            str(key): (spare if str(key).startswith("optimizer") else wanted).plain(value)
            for key, value in dict.items(content)
        }


@dataclass(frozen=True)
class _Record:
    """A stretch of the file. A checksum of 0 means that none was saved."""

    data: memoryview
    checksum: int = 0

    def verify(self) -> None:
        if self.checksum and zlib.crc32(self.data) != self.checksum:
            raise ValueError("a checksum does not match")


@dataclass(frozen=True)
class _Storage:
    kind: str
    key: str
    count: int


class _Tensor:
    """A view of a storage. The older format gives the storages only after the pickle."""

    def __init__(
        self, storage: _Storage, offset: int, shape: tuple[int, ...], strides: tuple[int, ...]
    ) -> None:
        self.storage, self.offset, self.shape, self.strides = storage, offset, shape, strides


def _rebuild_tensor(*arguments: Any) -> _Tensor | Placeholder:
    if any(arguments[6:]):  # flags that ask for the values to be conjugated or negated
        return Placeholder("torch.Tensor")
    return _Tensor(*arguments[:4])


_TENSORS: Builders = {
    "torch.Size": tuple,
    "torch._utils._rebuild_tensor_v2": _rebuild_tensor,
    "torch._utils._rebuild_parameter": lambda tensor, *_: tensor,
    "torch._utils._rebuild_parameter_with_state": lambda tensor, *_: tensor,
    "torch._tensor._rebuild_from_type_v2": lambda build, _, arguments, __: build(*arguments),
}


class _TorchUnpickler(Unpickler):
    builders = dict(Unpickler.builders) | dict(_TENSORS)

    def __init__(self, file: mmap.mmap) -> None:
        super().__init__(file)
        self.storages: dict[str, _Storage] = {}

    def unknown(self, name: str) -> type[Foreign]:
        return type("Foreign", (Foreign,), {"name": name})

    def persistent_load(self, identity: Any) -> Any:
        if identity[0] == "module":  # the older format saves a layer's class with its source
            return identity[1]
        _, kind, key, _device, count, *_ = identity
        return self.storages.setdefault(key, _Storage(kind.name, key, count))


def _read_zip(file: Any) -> tuple[Any, dict[str, _Record]]:
    with zipfile.ZipFile(file) as archive:
        members = {member.filename.partition("/")[2]: member for member in archive.infolist()}
    if "data.pkl" not in members:
        raise ValueError("it is a zip that torch.save did not write")
    if any(member.compress_type != zipfile.ZIP_STORED for member in members.values()):
        raise ParakeetError(
            "is TorchScript or was zipped again; use the file that torch.save wrote"
        )
    if sum(member.file_size for member in members.values()) > len(file):
        raise ValueError("its parts are larger than the whole")

    starts, records = {}, {}
    for name, member in members.items():
        # A member's own header is 30 bytes, and ends with the lengths of two fields that follow.
        lengths = struct.unpack_from("<HH", file, member.header_offset + 26)
        starts[name] = member.header_offset + 30 + sum(lengths)
        records[name] = _Record(_stretch(file, starts[name], member.file_size), member.CRC)
    if "byteorder" in records and records["byteorder"].data == b"big":
        raise ParakeetError("was saved on a big-endian machine; save it again on another")
    records["data.pkl"].verify()
    file.seek(starts["data.pkl"])
    content = _TorchUnpickler(file).load()
    return content, {name.removeprefix("data/"): record for name, record in records.items()}


def _read_old_format(file: mmap.mmap) -> tuple[Any, dict[str, _Record]]:
    """Five pickles, then each storage as its number of elements and its bytes."""
    if _TorchUnpickler(file).load() != OLD_FORMAT_MAGIC:
        raise ValueError("torch.save did not write it")
    _version, _system = Unpickler(file).load(), Unpickler(file).load()
    unpickler = _TorchUnpickler(file)
    content = unpickler.load()
    records = {}
    for key in Unpickler(file).load():
        storage = unpickler.storages[key]
        if storage.kind not in STORAGE_TYPES:
            raise ParakeetError(f"holds a {storage.kind}; save it with ordinary tensors")
        if struct.unpack("<q", file.read(8)) != (storage.count,):
            raise ValueError("a tensor's length is not the one declared")
        size = storage.count * np.dtype(STORAGE_TYPES[storage.kind]).itemsize
        records[key] = _Record(_stretch(file, file.tell(), size))
        file.seek(file.tell() + size)
    return content, records


def _stretch(file: mmap.mmap, start: int, size: int) -> memoryview:
    if not 0 <= start <= start + size <= len(file):
        raise ValueError(f"it has {len(file)} bytes, and needs at least {start + size}")
    return memoryview(file)[start : start + size]


class _Resolver:
    """Replaces the stand-ins. What the pickle shares stays shared, so nothing is done twice."""

    def __init__(self, records: dict[str, _Record], file_size: int, verify: bool) -> None:
        self.records, self.file_size, self.verify = records, file_size, verify
        self.done: dict[int, Any] = {}

    def plain(self, value: Any) -> Any:
        if value is None or isinstance(value, str | bytes | int | float | Placeholder):
            return value
        if id(value) not in self.done:
            self.done[id(value)] = Placeholder("a reference to itself")
            self.done[id(value)] = self._convert(value)
        return self.done[id(value)]

    def _convert(self, value: Any) -> Any:
        match value:
            case dict():
                return {self._key(key): self.plain(item) for key, item in dict.items(value)}
            case list() | tuple():
                return type(value)(map(self.plain, value))
            case _Tensor():
                return self._view(value)
            case _Storage():
                return self._elements(value)
            case Array():
                return self.plain(value.values)
            case np.ndarray():
                return value if value.ndim else value.item()
            case Foreign() if value.entries:
                return self.plain(value.entries)
        return Placeholder(getattr(value, "name", type(value).__name__))

    def _key(self, key: Any) -> Any:
        """A whole optimizer keys its state by tensors, and arrays cannot be keys."""
        if isinstance(key, tuple):
            return tuple(map(self._key, key))
        plain = isinstance(key, str | bytes | int | float | None)
        return key if plain else Placeholder(f"key {id(key)}")

    def _elements(self, storage: _Storage) -> np.ndarray | Placeholder:
        if storage.kind not in STORAGE_TYPES:
            return Placeholder(storage.kind)
        if storage.key not in self.records:
            raise ValueError(f"storage {storage.key} is missing")
        record = self.records[storage.key]
        if self.verify:
            record.verify()
        elements = np.frombuffer(record.data, STORAGE_TYPES[storage.kind])
        if len(elements) != storage.count:
            raise ValueError("a tensor's length is not the one declared")
        if storage.kind == BFLOAT16:  # the upper half of a float32
            return np.left_shift(elements, 16, dtype=np.uint32).view(np.float32)
        return elements

    def _view(self, tensor: _Tensor) -> np.ndarray | Placeholder:
        elements = self.plain(tensor.storage)
        if isinstance(elements, Placeholder):
            return elements
        shape, strides, offset = tensor.shape, tensor.strides, tensor.offset
        if not all(
            isinstance(number, int) and number >= 0 for number in (offset, *shape, *strides)
        ):
            raise ValueError("a tensor has a negative or fractional size")
        last = offset + sum((size - 1) * step for size, step in zip(shape, strides, strict=True))
        # With strides of 0, a few bytes could pass for terabytes, which the caller would then copy.
        if 0 not in shape and (last >= len(elements) or math.prod(shape) > self.file_size):
            raise ValueError(f"a tensor of shape {list(shape)} is larger than its storage")
        steps = [step * elements.itemsize for step in strides]
        return np.lib.stride_tricks.as_strided(elements[offset:], shape, steps, writeable=False)
