"""Runs a Python program with tauto in place of ONNX Runtime."""

import os
import runpy
import shutil
import sys
import types

from ._install import SITE, install

_USAGE = """usage: python -m tauto.compat.onnxruntime (SCRIPT | -m MODULE | -c CODE) [ARGUMENT ...]

Runs the program as python would, and every `import onnxruntime` in it gets tauto. So do those of the Python processes
that it starts. SCRIPT may also be the name of an installed command that is written in Python."""


def _run_code(code: str) -> None:
    sys.modules["__main__"] = module = types.ModuleType("__main__")
    exec(compile(code, "<string>", "exec"), vars(module))


def main(arguments: list[str]) -> int:
    """Returns the exit status, unless the program exits itself."""
    if not arguments or (arguments[0].startswith("-") and (arguments[0] not in ("-m", "-c") or len(arguments) < 2)):
        asked = arguments[:1] in (["-h"], ["--help"])
        print(_USAGE, file=sys.stdout if asked else sys.stderr)
        return 0 if asked else 2
    first, *rest = arguments
    script = None if first.startswith("-") else first if os.path.exists(first) else shutil.which(first)
    if not script and not first.startswith("-"):
        print(f"tauto: {first}: there is no such script or command", file=sys.stderr)
        return 2
    if script and sys.path[0] == os.getcwd():  # python has the script's folder there, in place of the working one
        sys.path[0] = os.path.dirname(os.path.realpath(script))
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [SITE, os.environ.get("PYTHONPATH")]))
    install()
    if script:
        sys.argv = [script, *rest]
        runpy.run_path(script, run_name="__main__")
    elif first == "-m":
        sys.argv = rest
        runpy.run_module(rest[0], run_name="__main__", alter_sys=True)
    else:
        sys.argv = [first, *rest[1:]]
        _run_code(rest[0])
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
