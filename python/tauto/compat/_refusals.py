"""Arguments of the originals that tauto cannot honour."""

from .._errors import UnsupportedError

_NO_CUSTOM = "tauto writes standard operators only"
_NO_PLUGINS = "tauto converts in C, and calls no Python for an operator"
_REASONS = {
    "custom_ops": _NO_CUSTOM,
    "extra_opset": _NO_CUSTOM,
    "custom_op_handlers": _NO_PLUGINS,
    "custom_op_conversions": _NO_PLUGINS,
    "custom_rewriter": _NO_PLUGINS,
    "load_op_libraries": "tauto loads no TensorFlow code",
    "optimizers": "tauto's rewrites cannot be chosen; tauto.convert(exact=True) keeps to those that change no bit",
    "continue_on_error": "a model is converted rightly or not at all",
    "tfjs": "tauto does not read TensorFlow.js models",
    "output_frozen_graph": "tauto freezes no graph on the way; `tauto convert --to graphdef` writes one",
    "use_graph_names": "ports are named by the signature; --rename-inputs and --rename-outputs give others",
    "dequantize": "tauto keeps a model quantised, with QuantizeLinear and DequantizeLinear",
}


def refuse(**arguments: object) -> None:
    """Fails if any of them is set, naming all that are."""
    if given := [name for name, value in arguments.items() if value]:
        raise UnsupportedError("\n".join(f"{name} is not supported: {_REASONS[name]}" for name in given))
