"""ONNX Runtime's OrtValue, as a holder of NumPy's arrays, which always lie in the host's memory."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from . import _arrays
from ._errors import ArgumentTypeError, DeviceError, InputError, UnsupportedError
from ._model import tensor_type


def require_host(device_type: str) -> None:
    if device_type.lower() != "cpu":
        raise DeviceError(f"tauto's arrays lie in the host's memory, so the device is 'cpu', not {device_type!r}")


def shown(array: NDArray[Any]) -> str:
    return f"{array.dtype}{list(array.shape)}"


def _dtype(element_type: Any) -> np.dtype[Any]:
    """Takes NumPy's type, or its number in ONNX."""
    return _arrays.dtype_of(element_type) if isinstance(element_type, int) else np.dtype(element_type)


def array_at(address: int, element_type: Any, shape: Sequence[int]) -> NDArray[Any]:
    """A view of memory that the caller owns."""
    dtype, sizes = _dtype(element_type), [int(size) for size in shape]
    size = math.prod(sizes) * dtype.itemsize
    if min(sizes, default=0) < 0 or (size and not address):
        raise InputError(f"there is no array of the shape {sizes} at the address {address}")
    if not size:
        return np.empty(sizes, dtype)
    return np.frombuffer(memoryview((ctypes.c_char * size).from_address(address)), dtype).reshape(sizes)


class _Capsule:
    """NumPy takes a DLPack capsule only from an object that hands it over."""

    def __init__(self, capsule: object) -> None:
        self._capsule = capsule

    def __dlpack__(self, **_: object) -> object:
        return self._capsule


class OrtValue:
    """A tensor, a sequence of them, or an optional that holds nothing."""

    def __init__(self, content: NDArray[Any] | list[NDArray[Any]] | None) -> None:
        self._content = content

    @classmethod
    def ortvalue_from_numpy(
        cls, numpy_obj: NDArray[Any], /, device_type: str = "cpu", device_id: int = 0, vendor_id: int = -1
    ) -> OrtValue:
        """Shares the array's memory if that is dense, and otherwise copies it."""
        require_host(device_type)
        return cls(_arrays.prepare("numpy_obj", numpy_obj, None))

    @classmethod
    def ortvalue_from_numpy_with_onnx_type(cls, data: NDArray[Any], /, onnx_element_type: int) -> OrtValue:
        """Takes the array's bits for elements of another type of the same size."""
        dtype = _dtype(onnx_element_type)
        if dtype.itemsize != data.itemsize:
            raise InputError(f"elements of {data.dtype} cannot be taken for {dtype}")
        return cls(_arrays.prepare("data", data, None).view(dtype))

    @classmethod
    def ortvalue_from_shape_and_type(
        cls,
        shape: Sequence[int],
        element_type: Any,
        device_type: str = "cpu",
        device_id: int = 0,
        vendor_id: int = -1,
        memory_info: Any = None,
    ) -> OrtValue:
        return cls.ortvalue_from_numpy(
            np.zeros(tuple(shape), _dtype(element_type)), device_type if memory_info is None else memory_info.name
        )

    @classmethod
    def from_dlpack(cls, data: Any, /) -> OrtValue:
        owner: Any = data if hasattr(data, "__dlpack__") else _Capsule(data)
        return cls.ortvalue_from_numpy(np.from_dlpack(owner))

    @classmethod
    def ort_value_from_sparse_tensor(cls, sparse_tensor: object) -> NoReturn:
        raise UnsupportedError("tauto takes no sparse tensors")

    def as_sparse_tensor(self) -> NoReturn:
        raise UnsupportedError("tauto gives no sparse tensors")

    def has_value(self) -> bool:
        return self._content is not None

    def is_tensor(self) -> bool:
        return isinstance(self._content, np.ndarray)

    def is_tensor_sequence(self) -> bool:
        return isinstance(self._content, list)

    def is_sparse_tensor(self) -> bool:
        return False

    def numpy(self) -> NDArray[Any]:
        """The tensor itself, and no copy."""
        if not isinstance(self._content, np.ndarray):
            raise InputError("the OrtValue holds no tensor")
        return self._content

    def _element(self) -> np.dtype[Any]:
        return self._content[0].dtype if isinstance(self._content, list) and self._content else self.numpy().dtype

    def data_type(self) -> str:
        name = tensor_type(self._element().name)
        return f"seq({name})" if self.is_tensor_sequence() else name

    def element_type(self) -> int | None:
        """Its number in ONNX."""
        return _arrays.code_of(self._element())

    def shape(self) -> list[int]:
        return list(self.numpy().shape)

    def data_ptr(self) -> int:
        return self.numpy().ctypes.data

    def tensor_size_in_bytes(self) -> int:
        return self.numpy().nbytes

    def device_name(self) -> str:
        return "cpu"

    def update_inplace(self, data: NDArray[Any] | OrtValue) -> None:
        """Copies in as many elements of the same type."""
        if not isinstance(data, (np.ndarray, OrtValue)):
            raise ArgumentTypeError(f"data is an array or an OrtValue, not a {type(data).__name__}")
        own, given = self.numpy(), np.asarray(data)
        if (given.dtype.name, given.size) != (own.dtype.name, own.size):
            raise InputError(f"{shown(given)} cannot take the place of {shown(own)}")
        own[...] = given.reshape(own.shape)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.numpy(), dtype) if copy else np.asarray(self.numpy(), dtype)

    def __dlpack__(self, **options: Any) -> Any:
        return self.numpy().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.numpy().__dlpack_device__()


def content_of(value: object) -> Any:
    """What an OrtValue holds. Anything else stands for itself."""
    return value._content if isinstance(value, OrtValue) else value


def copy_tensors(src: Sequence[OrtValue], dst: Sequence[OrtValue], stream: object = None) -> None:
    if len(src) != len(dst):
        raise InputError(f"there are {len(src)} values to copy into {len(dst)}")
    for source, target in zip(src, dst, strict=True):
        target.update_inplace(source)
