"""The strings and dictionaries at the ports of classical models. The library has numbers in their place."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ._errors import InputError
from ._model import NodeArg, tensor_type
from ._values import content_of


class Texts:
    """Goes by the report of tauto_model_metadata for a model that was read with `numbers_texts`."""

    def __init__(self, metadata: Mapping[str, Any]) -> None:
        self._strings: list[str] = metadata["numbered_strings"]
        self._numbers = {string: number for number, string in enumerate(self._strings)}
        ports = [*metadata["inputs"], *metadata["outputs"]]
        self._of_strings = {port["name"] for port in ports if port["dtype"] == "string"}
        self._labels = dict(zip((port["name"] for port in metadata["outputs"]), metadata["output_labels"], strict=True))

    def declared(self, port: NodeArg) -> NodeArg:
        """The port with the type that the file gives it."""
        if labels := self._labels.get(port.name):
            key = "string" if isinstance(labels[0], str) else "int64"
            return NodeArg(port.name, f"seq(map({key},{port.type}))", None)
        if port.name in self._of_strings:
            return NodeArg(port.name, tensor_type("string"), port.shape if port.ranked else None)
        return port

    def numbered(self, feed: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
        """The feed with numbers for strings, and the strings that the model lacks, whose numbers follow its own."""
        others: dict[str, int] = {}

        def number(item: object) -> int:
            # As in ONNX Runtime, the None or NaN that pandas has for a missing value stands for its text.
            string = item.decode(errors="replace") if isinstance(item, bytes) else str(item)
            known = self._numbers.get(string)
            return others.setdefault(string, len(self._strings) + len(others)) if known is None else known

        result = dict(feed)
        for name in self._of_strings & feed.keys():
            array = np.asarray(content_of(feed[name]))
            if array.dtype.kind not in "OSUT":
                raise InputError(f"input {name!r} is {array.dtype}, but the model takes strings")
            result[name] = np.array([number(item) for item in array.flat], np.int64).reshape(array.shape)
        return result, list(others)

    def restored(self, name: str, output: Any, others: Sequence[str]) -> Any:
        """An output as ONNX Runtime gives it: an array of strings, or a dictionary for each sample."""
        if labels := self._labels.get(name):
            if output.shape[-1:] != (len(labels),) or output.ndim > 2:
                raise InputError(f"output {name!r} has {len(labels)} labels for scores of the shape {output.shape}")
            return [dict(zip(labels, row, strict=True)) for row in np.atleast_2d(output).tolist()]
        if name not in self._of_strings:
            return output
        own = len(self._strings)
        strings = [self._strings[at] if at < own else others[at - own] for at in output.ravel().tolist()]
        return np.array(strings, object).reshape(output.shape)
