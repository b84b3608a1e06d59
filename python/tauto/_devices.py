"""ONNX Runtime's descriptions of devices and of their memory. Programs pass them around, and tauto needs none."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any, NoReturn

from ._errors import ArgumentError, UnsupportedError
from ._options import Constant
from ._providers import CUDA, get_available_providers


class OrtAllocatorType(Constant):
    INVALID = -1
    ORT_DEVICE_ALLOCATOR = 0
    ORT_ARENA_ALLOCATOR = 1


class OrtMemType(Constant):
    CPU_INPUT = -2
    CPU_OUTPUT = -1
    CPU = -1
    DEFAULT = 0


class OrtDeviceMemoryType(Constant):
    DEFAULT = 0
    HOST_ACCESSIBLE = 5


class OrtMemoryInfoDeviceType(Constant):
    CPU = 0
    GPU = 1
    FPGA = 2
    NPU = 3


class OrtHardwareDeviceType(Constant):
    CPU = 0
    GPU = 1
    NPU = 2


class ArenaExtendStrategy(Constant):
    kNextPowerOfTwo = 0
    kSameAsRequested = 1


class OrtDeviceVendorId(Constant):
    """The vendors' numbers on the PCI bus."""

    NONE = 0
    AMD = 0x1002
    NVIDIA = 0x10DE
    ARM = 0x13B5
    MICROSOFT = 0x1414
    HUAWEI = 0x19E5
    QUALCOMM = 0x5143
    INTEL = 0x8086


_Kind, _Vendor = OrtMemoryInfoDeviceType, OrtDeviceVendorId
_DEVICES = {
    "cpu": (_Kind.CPU, _Vendor.NONE),
    "cuda": (_Kind.GPU, _Vendor.NVIDIA),
    "dml": (_Kind.GPU, _Vendor.MICROSOFT),
    "gpu": (_Kind.GPU, _Vendor.NONE),
    "webgpu": (_Kind.GPU, _Vendor.NONE),
    "cann": (_Kind.NPU, _Vendor.HUAWEI),
    "npu": (_Kind.NPU, _Vendor.NONE),
}


def get_ort_device_type(device_type: str) -> int:
    if device_type not in _DEVICES:
        raise ArgumentError(f"the device is {device_type!r}, and must be one of {list(_DEVICES)}")
    return int(_DEVICES[device_type][0])


@dataclasses.dataclass(frozen=True)
class OrtDevice:
    _type: int
    _id: int
    _vendor: int

    @staticmethod
    def make(ort_device_name: str, device_id: int, vendor_id: int = -1) -> OrtDevice:
        kind = get_ort_device_type(ort_device_name)
        return OrtDevice(kind, device_id, int(_DEVICES[ort_device_name][1] if vendor_id < 0 else vendor_id))

    def device_type(self) -> int:
        return self._type

    def device_id(self) -> int:
        return self._id

    def device_vendor_id(self) -> int:
        return self._vendor

    def device_mem_type(self) -> int:
        return int(OrtDeviceMemoryType.DEFAULT)


@dataclasses.dataclass(frozen=True)
class OrtMemoryInfo:
    name: str
    allocator_type: OrtAllocatorType
    device_id: int
    mem_type: OrtMemType
    device_mem_type: OrtDeviceMemoryType = OrtDeviceMemoryType.DEFAULT
    device_vendor_id: int = 0

    @staticmethod
    def create_v2(
        name: str,
        device_type: OrtMemoryInfoDeviceType,
        vendor_id: int,
        device_id: int,
        device_mem_type: OrtDeviceMemoryType,
        alignment: int,
        allocator_type: OrtAllocatorType,
        /,
    ) -> OrtMemoryInfo:
        return OrtMemoryInfo(name, allocator_type, device_id, OrtMemType.DEFAULT, device_mem_type, vendor_id)


HOST_MEMORY = OrtMemoryInfo("Cpu", OrtAllocatorType.ORT_DEVICE_ALLOCATOR, 0, OrtMemType.DEFAULT)


class OrtArenaCfg:
    """Takes a dictionary of its fields, or the first four of them in order."""

    max_mem = 0
    arena_extend_strategy = initial_chunk_size_bytes = max_dead_bytes_per_chunk = -1
    initial_growth_chunk_size_bytes = max_power_of_two_extend_bytes = -1

    def __init__(self, *given: Any) -> None:
        names = "max_mem", "arena_extend_strategy", "initial_chunk_size_bytes", "max_dead_bytes_per_chunk"
        fields = given[0] if len(given) == 1 and isinstance(given[0], Mapping) else dict(zip(names, given, strict=True))
        for name, value in fields.items():
            if not hasattr(self, name):
                raise ArgumentError(f"OrtArenaCfg has no field {name!r}")
            setattr(self, name, value)


@dataclasses.dataclass(frozen=True)
class OrtHardwareDevice:
    type: OrtHardwareDeviceType
    vendor: str = ""
    vendor_id: int = 0
    device_id: int = 0
    metadata: dict[str, str] = dataclasses.field(default_factory=dict)


@dataclasses.dataclass(frozen=True)
class OrtEpDevice:
    """A provider with the device that it computes on."""

    ep_name: str
    device: OrtHardwareDevice
    ep_vendor: str = "tauto"
    ep_metadata: dict[str, str] = dataclasses.field(default_factory=dict)
    ep_options: dict[str, str] = dataclasses.field(default_factory=dict)

    def memory_info(self, memory_type: OrtDeviceMemoryType, /) -> OrtMemoryInfo:
        return HOST_MEMORY

    def create_sync_stream(self) -> NoReturn:
        raise UnsupportedError("tauto has no streams: a run returns only when its outputs are whole")


def get_ep_devices() -> list[OrtEpDevice]:
    gpu = OrtHardwareDevice(OrtHardwareDeviceType.GPU, "NVIDIA", int(OrtDeviceVendorId.NVIDIA))
    cpu = OrtHardwareDevice(OrtHardwareDeviceType.CPU)
    return [OrtEpDevice(name, gpu if name == CUDA else cpu) for name in reversed(get_available_providers())]
