"""tauto under the name of ONNX Runtime. tauto.compat.onnxruntime.install puts this package's folder on the path."""

import importlib as _importlib
import os as _os
import sys as _sys
from importlib.machinery import PathFinder as _PathFinder

from tauto.compat import onnxruntime as _stand_in

globals().update({name: getattr(_stand_in, name) for name in (*_stand_in.__all__, "__version__")})

# The submodules are the stand-in's. Any others are the real package's tools, such as its quantiser, if it is installed.
_site = _os.path.realpath(_os.path.join(__path__[0], _os.pardir))
_real = _PathFinder.find_spec(__name__, [folder for folder in _sys.path if _os.path.realpath(folder) != _site])
__path__ = [*_stand_in.__path__, *((_real and _real.submodule_search_locations) or ())]
capi = _importlib.import_module(f"{__name__}.capi")
