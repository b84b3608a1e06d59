"""The parts of ONNX Runtime that tauto has no equal of. Programs may name them, as in annotations, but not use them."""

from typing import Any, NoReturn

from ..._errors import UnsupportedError
from ..._options import Constant


class _Absent(type):
    _reason: str

    def __call__(cls, *arguments: object, **keywords: object) -> NoReturn:
        raise UnsupportedError(f"{cls.__name__} is not supported: {cls._reason}")

    def __getattr__(cls, name: str) -> Any:
        """Its static methods refuse as well."""
        if name.startswith("_"):
            raise AttributeError(name)
        return cls


def _absent(name: str, reason: str) -> type:
    return _Absent(name, (), {"_reason": reason})


_COMPILED = "tauto neither writes nor reads a compiled form of a model"
_PACKAGES = "tauto reads a model's own files, and no model packages"
_ADAPTERS = "tauto takes no LoRA adapters; feed their weights as overridable initializers"
_ASSIGNED = "tauto does not list nodes by provider"

SparseTensor = _absent("SparseTensor", "tauto's inputs and outputs are dense")
LoraAdapter = _absent("LoraAdapter", _ADAPTERS)
AdapterFormat = _absent("AdapterFormat", _ADAPTERS)
ModelCompiler = _absent("ModelCompiler", _COMPILED)
OrtExternalInitializerInfo = _absent("OrtExternalInitializerInfo", _COMPILED)
OrtEpContextData = _absent("OrtEpContextData", _COMPILED)
OrtEpContextDataBuffer = _absent("OrtEpContextDataBuffer", _COMPILED)
ModelPackage = _absent("ModelPackage", _PACKAGES)
ModelPackageContext = _absent("ModelPackageContext", _PACKAGES)
ModelPackageComponentContext = _absent("ModelPackageComponentContext", _PACKAGES)
ModelPackageOptions = _absent("ModelPackageOptions", _PACKAGES)
OrtEpAssignedNode = _absent("OrtEpAssignedNode", _ASSIGNED)
OrtEpAssignedSubgraph = _absent("OrtEpAssignedSubgraph", _ASSIGNED)
OrtSyncStream = _absent("OrtSyncStream", "a run returns only when its outputs are whole")


def register_execution_provider_library(name: str, path: str, /) -> NoReturn:
    raise UnsupportedError(f"tauto loads no library of a provider, such as {path}")


def unregister_execution_provider_library(name: str, /) -> NoReturn:
    raise UnsupportedError(f"tauto loads no library of a provider, so {name!r} is not registered")


class OrtSparseFormat(Constant):
    ORT_SPARSE_UNDEFINED = 0
    ORT_SPARSE_COO = 1
    ORT_SPARSE_CSRC = 2
    ORT_SPARSE_BLOCK_SPARSE = 4


class OrtCompileApiFlags(Constant):
    NONE = 0
    ERROR_IF_NO_NODES_COMPILED = 1
    ERROR_IF_OUTPUT_FILE_EXISTS = 2


class ModelPackageWriteMode(Constant):
    PRESERVE = 0
    DENSE = 1
