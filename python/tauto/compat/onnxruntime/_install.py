"""Making `import onnxruntime` get tauto."""

import importlib
import os
import sys

SITE = os.path.join(os.path.dirname(os.path.abspath(__file__)), "_site")
"""A folder with a package named onnxruntime, and with the record by which importlib.metadata knows its version.

That record is an egg-info, because the builder of wheels leaves out every dist-info.
"""


def install() -> None:
    """Makes every later `import onnxruntime` get tauto, whether or not ONNX Runtime is installed.

    That holds in the processes that multiprocessing starts as well. A module that has imported ONNX Runtime already
    keeps it. Calling this again does no harm.
    """
    sys.path[:] = [SITE, *(folder for folder in sys.path if folder != SITE)]
    if not (getattr(sys.modules.get("onnxruntime"), "__file__", None) or "").startswith(SITE):
        for name in [name for name in sys.modules if name.partition(".")[0] == "onnxruntime"]:
            del sys.modules[name]
    importlib.import_module("onnxruntime")
