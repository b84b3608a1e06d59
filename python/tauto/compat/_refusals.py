"""Arguments of the originals that tauto cannot honour."""

from .._errors import UnsupportedError

_NO_PLUGINS = "tauto converts in C, and calls no Python for an operator"
_REASONS = {
    "custom_ops": "tauto writes standard operators only",
    "custom_op_handlers": _NO_PLUGINS,
    "custom_op_conversions": _NO_PLUGINS,
    "custom_rewriter": _NO_PLUGINS,
    "load_op_libraries": "tauto loads no TensorFlow code",
    "optimizers": "tauto's rewrites cannot be chosen; tauto.convert(exact=True) keeps to those that change no bit",
    "tfjs": "tauto does not read TensorFlow.js models",
    "use_graph_names": "ports are named by the signature; --rename-inputs and --rename-outputs give others",
}


def refuse(**arguments: object) -> None:
    """Fails if any of them is set, naming all that are."""
    if given := [name for name, value in arguments.items() if value]:
        raise UnsupportedError("\n".join(f"{name} is not supported: {_REASONS[name]}" for name in given))
