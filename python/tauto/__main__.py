"""`python -m tauto` is the command, for when its folder is not on the PATH."""

import importlib.metadata
import os
import signal
import sys
from pathlib import Path

from . import _library


def _find_command() -> Path | None:
    """A build has it beside the library. An installed package has a record of where it went."""
    if (beside := Path(_library.PATH).with_name("tauto")).is_file():
        return beside
    for distribution in importlib.metadata.distributions(name="tauto"):
        for file in distribution.files or ():
            if file.name == "tauto" and (path := Path(str(file.locate()))).is_file():
                return path
    return None


def main(arguments: list[str]) -> int:
    """Becomes the command. It returns only if there is none."""
    if not (command := _find_command()):
        print("tauto: the command is not installed with this package; pip install it again", file=sys.stderr)
        return 2
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them, and the command would inherit that
        signal.signal(number, signal.SIG_DFL)
    os.execv(command, [str(command), *arguments])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
