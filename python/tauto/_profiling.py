"""The trace of a session's runs, in the format of Chrome's tracing that ONNX Runtime writes too."""

import os
import threading
import time
from collections.abc import Mapping
from typing import Any

from ._errors import FileError, raised_as

_MOST_EVENTS = 1_000_000  # as in ONNX Runtime; a server that is profiled must not fill its memory


class Profile:
    """Times are in microseconds since it began. Threads may add to it at once."""

    def __init__(self, prefix: str) -> None:
        self.start_time_ns, self._start = time.time_ns(), time.perf_counter()
        seconds, nanoseconds = divmod(self.start_time_ns, 10**9)
        stamp = time.strftime("%Y-%m-%d_%H-%M-%S", time.localtime(seconds))
        self._stem, self._process = f"{prefix}_{stamp}_{nanoseconds // 10**6:03}", os.getpid()
        self._folder = os.getcwd()
        self._events: list[dict[str, Any]] | None = []

    @property
    def is_recording(self) -> bool:
        return self._events is not None and len(self._events) < _MOST_EVENTS

    def now(self) -> float:
        return 1e6 * (time.perf_counter() - self._start)

    def _add(self, category: str, name: str, start: float, duration: float, details: Mapping[str, object]) -> None:
        where = {"cat": category, "pid": os.getpid(), "tid": threading.get_native_id()}
        if (events := self._events) is not None:
            events.append(
                {**where, "dur": round(duration), "ts": round(start), "ph": "X", "name": name, "args": details}
            )

    def add_phase(self, name: str, start: float) -> None:
        """Records what has lasted from `start` until now."""
        self._add("Session", name, start, self.now() - start, {})

    def add_run(self, start: float, trace: Mapping[str, Any], provider: str) -> None:
        """Records a run that tauto_session_trace has reported."""
        self.add_phase("model_run", start)
        for index, step in enumerate(trace["steps"]):
            details = {key: step[key] for key in ("kernel", "output", "flops")}
            details |= {"op_name": step["ops"], "provider": provider, "node_index": str(index)}
            name = f"{step['node'] or step['ops']}_kernel_time"
            self._add("Node", name, start + step["start_ns"] / 1000, step["duration_ns"] / 1000, details)

    def finish(self) -> str:
        """Writes the file and returns its path. Later calls, and those in a forked child, return an empty string."""
        import json  # a session does without it

        events, self._events = self._events, None
        if events is None or os.getpid() != self._process:
            return ""
        text = "[\n" + ",\n".join(map(json.dumps, events)) + "\n]\n"
        name = f"{self._stem}.json"
        while os.path.lexists(os.path.join(self._folder, name)):  # sessions may begin within one millisecond
            name = f"{name.removesuffix('.json')}_.json"
        path = os.path.join(self._folder, name)
        with raised_as(FileError, f"the profile cannot be written to {name}"):
            with open(unfinished := f"{path}.{self._process}.part", "w") as file:
                file.write(text)
            os.replace(unfinished, path)
        return name if os.path.abspath(name) == os.path.abspath(path) else path
