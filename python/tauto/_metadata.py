"""What a model's file says about itself. Programs keep vocabularies there, and go by the shapes that it declares."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any

from . import _library
from ._errors import ArgumentError
from ._model import Model, NodeArg, Shapes, Sizes, tensor_type
from ._texts import Texts

_NO_VERSION = (1 << 63) - 1
_FIRST_IR_WITH_DEFAULTS = 4  # before it, every initializer had to be listed as an input


@dataclasses.dataclass(frozen=True)
class ModelMetadata:
    """The texts of an ONNX file. They are empty for a model in another format."""

    producer_name: str
    graph_name: str
    domain: str
    description: str
    graph_description: str
    version: int
    custom_metadata_map: dict[str, str]


class Declarations:
    """They are parsed when first needed, which many sessions never come to."""

    def __init__(self, model: Model) -> None:
        self._json = _library.text_of(_library.model_metadata, model.handle)
        self._ports_are_own = model.source.has_own_ports()
        self._sizes_are_own = self._ports_are_own and not model.source.shapes
        self._inputs = model.inputs

    @functools.cached_property
    def _fields(self) -> dict[str, Any]:
        return _library.parse(self._json)

    def _ports(self, side: str) -> dict[str, dict[str, Any]]:
        return {port["name"]: port for port in self._fields.get(side, ())} if self._ports_are_own else {}

    def metadata(self) -> ModelMetadata:
        names = "producer_name", "graph_name", "domain", "description", "graph_description"
        return ModelMetadata(
            **{name: self._fields.get(name, "") for name in names},
            version=self._fields.get("version", _NO_VERSION),
            custom_metadata_map={entry["key"]: entry["value"] for entry in self._fields.get("properties", ())},
        )

    def texts(self) -> Texts | None:
        """None unless the model has strings or dictionaries."""
        return Texts(self._fields) if '"output_labels":' in self._json and "output_labels" in self._fields else None

    def overridable_initializers(self) -> list[NodeArg]:
        """The file's inputs that tauto reads as constants, because they have a default."""
        if self._fields.get("ir_version", 0) < _FIRST_IR_WITH_DEFAULTS:
            return []
        required = {port.name for port in self._inputs}
        return [
            NodeArg(name, tensor_type(port["dtype"] or "undefined"), port.get("shape", []))
            for name, port in self._ports("inputs").items()
            if name not in required
        ]

    def completed(self, outputs: Sequence[NodeArg]) -> list[NodeArg]:
        """The outputs, with what the file declares for each size that tauto has not worked out as a number."""
        declared = self._ports("outputs") if self._sizes_are_own else {}

        def complete(port: NodeArg) -> NodeArg:
            said, known = declared.get(port.name, {}).get("shape", []), port.shape
            if not port.ranked:
                return NodeArg(port.name, port.type, said)
            if len(said) != len(known):
                return port
            pairs = zip(known, said, strict=True)
            return NodeArg(port.name, port.type, [a if isinstance(a, int) or b is None else b for a, b in pairs])

        return [complete(port) for port in outputs]

    def pinned_shapes(self, by_name: Mapping[str, int], by_denotation: Mapping[str, int]) -> Shapes:
        """The shapes of the inputs in which a size has one of these names, or of these denotations in lower case."""
        declared = self._ports("inputs")
        shapes: dict[str | None, Sizes] = {}
        for port in self._inputs:
            own = port.shape
            denotations = declared.get(port.name, {}).get("denotations", [""] * len(own))
            sizes = []
            for size, denotation in zip(own, denotations, strict=True):
                fixed = size if isinstance(size, int) else None
                wishes = {fixed, by_name.get(str(size)), by_denotation.get(denotation.lower())} - {None}
                if len(wishes) > 1:
                    raise ArgumentError(f"the overrides give one axis of {port.name!r} the sizes {wishes}")
                sizes.append(wishes.pop() if wishes else None)
            if any(new is not None and new != old for new, old in zip(sizes, own, strict=True)):
                shapes[port.name] = tuple(sizes)
        return shapes
