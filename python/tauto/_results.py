"""What the functions return: the command's report, as text and as data."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ._errors import ArgumentError, needs_extra
from ._names import suggestion

if TYPE_CHECKING:
    import onnx

Verdict = Literal["same", "different", "inconclusive"]


class Report:
    """Prints as the command's text. Indexing it gives the fields of the command's --json, which `data` holds."""

    def __init__(self, data: dict[str, Any]) -> None:
        self.text: str = data.pop("text").rstrip("\n")
        self.data = data

    def __getitem__(self, key: str) -> Any:
        if key not in self.data:
            raise KeyError(f"the report has no {key!r}, only {list(self.data)}{suggestion(key, self.data)}")
        return self.data[key]

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        import html  # only notebooks should pay for it

        style = "white-space: pre; overflow: auto; max-height: 40em"
        return f'<pre style="{style}">{html.escape(self.text)}</pre>'


class Verification(Report):
    """True only if the verdict is "same"."""

    @property
    def verdict(self) -> Verdict:
        verdict: Verdict = self.data["verdict"]
        return verdict

    def __bool__(self) -> bool:
        return self.verdict == "same"


class Check(Report):
    """True only if the model has passed."""

    @property
    def passed(self) -> bool:
        return bool(self.data["passed"])

    def __bool__(self) -> bool:
        return self.passed


class Conversion(Report):
    """A converted model, in a file at `path` or else in memory. Whatever takes a model takes this too."""

    def __init__(self, data: dict[str, Any], path: str | None, content: bytes | None) -> None:
        super().__init__(data)
        self.path = path
        self._content = content

    def to_bytes(self) -> bytes:
        """The file's bytes, as onnxruntime.InferenceSession takes them."""
        if self.data["format"] == "savedmodel" or "external_data" in self.data:
            raise ArgumentError(f"the model spans several files, so use its path, {self.path}")
        return Path(self.path).read_bytes() if self.path else self._content or b""

    def to_onnx(self) -> "onnx.ModelProto":
        """Needs the package onnx."""
        with needs_extra("onnx"):
            import onnx

        if self.data["format"] != "onnx":
            raise ArgumentError(f"the model is a {self.data['format']}, not ONNX")
        return onnx.load(self.path, "protobuf") if self.path else onnx.load_from_string(self.to_bytes())
