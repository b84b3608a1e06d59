"""The stand-in for ONNX Runtime. Most tests do the same thing with both, and compare what comes of it."""

import enum
import inspect
import json
import pickle
import queue
import threading
import types
import warnings
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import tauto
from onnx import helper
from small_models import convolution, identity, model_of, noise, two_by_two, unsupported
from support import ROOT, assert_close
from tauto.compat import onnxruntime as stand_in

PAIR = {"a": noise(2, 3), "b": noise(2, 3, seed=1)}
IMAGE = {"x": noise(2, 3, 5, 6)}
CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
onnxruntime.set_default_logger_severity(4)


def assert_same(got, want):
    if isinstance(want, np.ndarray):
        assert_close(got, want)
    elif isinstance(want, (list, tuple)):
        assert (type(got), len(got)) == (type(want), len(want))
        for pair in zip(got, want, strict=True):
            assert_same(*pair)
    else:
        assert got == want


def in_both(program):
    """Runs a function of the module with the real one and with tauto's, and returns what both give."""
    got, want = program(stand_in), program(onnxruntime)
    assert_same(got, want)
    return got


def public(thing):
    return {name for name in dir(thing) if not name.startswith("_")}


def ports(listing):
    return [(port.name, port.type, port.shape) for port in listing]


def changed(model, change):
    change(proto := onnx.load_from_string(model))
    return proto.SerializeToString()


def with_defaults(ir_version=8):
    """The convolution, with its initializers among the inputs."""

    def change(proto):
        proto.ir_version = ir_version
        proto.graph.input.extend(helper.make_tensor_value_info(w.name, 1, w.dims) for w in proto.graph.initializer)

    return changed(convolution(8), change)


# ---- The names ----


def test_every_name_of_the_package_is_there():
    accidents = {"contextlib", "import_capi_exception", "onnxruntime_validation", "backend", "quantization", "tools"}
    assert public(onnxruntime) - accidents - {"transformers"} <= public(stand_in)
    assert all(getattr(tauto, name) is getattr(stand_in, name) for name in stand_in.__all__)
    assert stand_in.__version__ == stand_in.get_version_string() == onnxruntime.__version__


CLASSES = "InferenceSession SessionOptions RunOptions IOBinding OrtValue OrtDevice OrtArenaCfg".split()  # noqa: SIM905


@pytest.mark.parametrize("name", CLASSES)
def test_classes_have_every_member_with_its_parameters(name):
    ours, theirs = getattr(stand_in, name), getattr(onnxruntime, name)
    assert public(theirs) <= public(ours)
    for member in public(theirs) - {"run_with_ortvaluevector"}:
        if isinstance(function := getattr(theirs, member), (types.FunctionType, types.MethodType)):
            assert list(inspect.signature(getattr(ours, member)).parameters) == list(
                inspect.signature(function).parameters
            )


def test_enumerations_and_defaults():
    for name in public(onnxruntime):
        if members := getattr(getattr(onnxruntime, name), "__members__", None):
            ours = getattr(stand_in, name).__members__
            assert {key: int(x) for key, x in ours.items()} == {key: int(x) for key, x in members.items()}
    for name in ("SessionOptions", "RunOptions"):
        ours, theirs = getattr(stand_in, name)(), getattr(onnxruntime, name)()
        for field in public(theirs):
            if not callable(want := getattr(theirs, field)):
                got = getattr(ours, field)
                assert str(got) == str(want) if isinstance(got, enum.Enum) else got == want


def test_descriptions_of_devices():
    def program(ort):
        cpu = next(device for device in ort.get_ep_devices() if device.ep_name == CPU)
        options = ort.SessionOptions()
        before = options.has_providers()
        options.add_provider_for_devices([cpu], {})
        session = ort.InferenceSession(two_by_two(), options)
        info = ort.OrtMemoryInfo("Cpu", ort.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, ort.OrtMemType.DEFAULT)
        devices = [ort.OrtDevice.make(name, 1) for name in ("cpu", "cuda", "npu")]
        return [
            (before, options.has_providers(), session.get_providers(), ort.get_device(), int(cpu.device.type)),
            [(x.device_type(), x.device_id(), x.device_vendor_id(), x.device_mem_type()) for x in devices],
            [x.name for x in (info, *session.get_input_memory_infos(), *session.get_output_memory_infos())],
            [ort.OrtArenaCfg(64, 1, -1, -1).max_mem, ort.OrtArenaCfg({"max_mem": 32}).max_mem],
        ]

    in_both(program)


def terminated(ort):
    options = ort.RunOptions()
    options.terminate = True
    return options


@pytest.mark.parametrize(
    "mistake",
    [
        lambda ort, session: ort.InferenceSession("gone.onnx"),
        lambda ort, session: ort.InferenceSession(convolution()[:300]),
        lambda ort, session: ort.InferenceSession(b""),
        lambda ort, session: ort.InferenceSession(unsupported()),
        lambda ort, session: ort.InferenceSession(3),
        lambda ort, session: ort.InferenceSession(two_by_two(), None, [CPU], [{}, {}], enable_fallback=0),
        lambda ort, session: session.run(None, {"a": PAIR["a"]}),
        lambda ort, session: session.run(None, {**PAIR, "z": PAIR["a"]}),
        lambda ort, session: session.run(["z"], PAIR),
        lambda ort, session: session.run(None, {**PAIR, "a": noise(2, 2)}),
        lambda ort, session: session.run(None, {**PAIR, "a": noise(3, 3)}),
        lambda ort, session: session.run(None, {**PAIR, "a": np.zeros((2, 3), np.int32)}),
        lambda ort, session: session.run(None, PAIR, terminated(ort)),
        lambda ort, session: session.run_async(None, {}, print, None),
        lambda ort, session: session.io_binding().bind_cpu_input("z", PAIR["a"]),
        lambda ort, session: session.run_with_iobinding(session.io_binding()),
        lambda ort, session: session.run_with_iobinding(ort.InferenceSession(two_by_two()).io_binding()),
        lambda ort, session: ort.OrtValue.ortvalue_from_numpy(PAIR["a"], "cuda"),
        lambda ort, session: ort.OrtValue.ortvalue_from_numpy(noise(3)).update_inplace(noise(4)),
        lambda ort, session: ort.SessionOptions().get_session_config_entry("x"),
        lambda ort, session: setattr(ort.RunOptions(), "x", 1),
    ],
    ids=range(21),
)
def test_a_handler_of_onnxruntimes_exception_catches_tautos(mistake):
    with pytest.raises(Exception) as theirs:
        mistake(onnxruntime, onnxruntime.InferenceSession(two_by_two()))
    handled = getattr(stand_in.capi.onnxruntime_pybind11_state, theirs.type.__name__, theirs.type)
    with pytest.raises(handled):
        mistake(stand_in, stand_in.InferenceSession(two_by_two()))


def test_every_exception_is_there():
    theirs, ours = (ort.capi.onnxruntime_pybind11_state for ort in (onnxruntime, stand_in))
    names = [name for name, x in vars(theirs).items() if isinstance(x, type) and issubclass(x, Exception)]
    assert len(names) > 10 and all(issubclass(getattr(ours, name), tauto.Error) for name in names)


@pytest.mark.parametrize(
    "wish",
    [
        lambda: stand_in.SessionOptions().register_custom_ops_library("libops.so"),
        lambda: stand_in.SessionOptions().add_session_config_entry("ep.context_enable", "1"),
        lambda: stand_in.RunOptions().add_active_adapter(None),
        lambda: stand_in.SparseTensor.sparse_coo_from_numpy(),
        lambda: stand_in.ModelCompiler(None, "m.onnx"),
        lambda: stand_in.register_execution_provider_library("mine", "libmine.so"),
        lambda: stand_in.InferenceSession(two_by_two(), stand_in.SessionOptions(optimized_model_filepath="m.ort")),
    ],
    ids=range(7),
)
def test_what_tauto_does_not_do_is_an_error(wish):
    with pytest.raises(tauto.UnsupportedError):
        wish()


# ---- The model ----


def test_metadata():
    def change(proto):
        proto.producer_name, proto.domain, proto.model_version = "maker", "org.example", 2**40
        proto.doc_string, proto.graph.doc_string = "two\nlines", 'a "graph"'
        helper.set_model_props(proto, {"character": "的\n一\\x41\0\t", "": "", "names": "{0: 'cat'}"})

    def program(ort):
        sessions = [ort.InferenceSession(model) for model in (two_by_two(), changed(two_by_two(), change))]
        fields = sorted(public(onnxruntime.ModelMetadata))
        return [[getattr(session.get_modelmeta(), field) for field in fields] for session in sessions]

    in_both(program)
    assert tauto.InferenceSession(ROOT / "examples/unet/unet.keras").get_modelmeta().custom_metadata_map == {}


def test_outputs_have_the_sizes_that_the_file_declares():
    nodes = [helper.make_node("Reshape", ["x", "sizes"], ["y"]), helper.make_node("Concat", ["x", "x"], ["z"], axis=0)]
    outputs = {"y": ("f4", ["batch", 84, None]), "z": ("f4", ["twice"])}
    model = model_of(nodes, {"x": ("f4", ["N"]), "sizes": ("i8", ["rank"])}, outputs)

    def program(ort):
        session = ort.InferenceSession(model)
        port = session.get_inputs()[0]
        port.shape[0] = 1
        return ports(session.get_outputs()), str(port)

    in_both(program)


@pytest.mark.parametrize("ir_version", [3, 8])
def test_overridable_initializers(ir_version):
    def program(ort):
        session = ort.InferenceSession(with_defaults(ir_version))
        listed = ports(session.get_overridable_initializers())
        feeds = [{}, {"b": noise(4, seed=1)}, {"b": noise(4, seed=2), "w": noise(4, 3, 3, 3, seed=1)}, {}]
        return listed, ports(session.get_inputs()), [session.run(None, IMAGE | x) for x in feeds[: 4 if listed else 1]]

    in_both(program)
    with pytest.raises(tauto.InputError, match='"b"'):
        tauto.InferenceSession(with_defaults(ir_version)).run(None, IMAGE | {"b": noise(5)})


def test_weights_that_the_options_give(tmp_path):
    proto = onnx.load_from_string(convolution())
    onnx.save(proto, tmp_path / "m.onnx", save_as_external_data=True, location="m.data", size_threshold=0)
    bare, data = (tmp_path / "m.onnx").read_bytes(), (tmp_path / "m.data").read_bytes()
    weights = {w.name: noise(*w.dims, seed=5) for w in proto.graph.initializer}

    def sessions(ort):
        values = {name: ort.OrtValue.ortvalue_from_numpy(x) for name, x in weights.items()}
        shared, external, in_memory = (ort.SessionOptions() for _ in range(3))
        shared.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        shared.add_initializer("scale", values["scale"])
        shared.add_initializer("of another model", values["b"])
        external.add_external_initializers(list(values), list(values.values()))
        in_memory.add_external_initializers_from_files_in_memory(["m.data"], [data], [len(data)])
        for model, options in ((convolution(), shared), (bare, external), (bare, in_memory)):
            yield ort.InferenceSession(model, options)

    want = in_both(lambda ort: [session.run(None, IMAGE) for session in sessions(ort)])
    assert_same([pickle.loads(pickle.dumps(session)).run(None, IMAGE) for session in sessions(stand_in)], want)
    options = tauto.SessionOptions()
    options.add_initializer("b", tauto.OrtValue.ortvalue_from_numpy(noise(5)))
    with pytest.raises(tauto.ArgumentError, match=r'initializer "b": only an array of float32\[4\]'):
        tauto.InferenceSession(convolution(), options)
    with pytest.raises(tauto.ArgumentError, match="keras format"):
        tauto.InferenceSession(ROOT / "examples/unet/unet.keras", options)


def test_free_dimension_overrides():
    def change(proto):
        proto.graph.input[0].type.tensor_type.shape.dim[0].denotation = "DATA_BATCH"

    def program(ort):
        options = ort.SessionOptions()
        options.add_free_dimension_override_by_denotation("data_batch", 2)
        options.add_free_dimension_override_by_name("H", 5)
        options.add_free_dimension_override_by_name("unknown", 9)
        session = ort.InferenceSession(changed(convolution(), change), options)
        return ports(session.get_inputs()), session.run(None, IMAGE)

    assert in_both(program)[0][0][2] == [2, 3, 5, "W"]


# ---- Options and providers ----


def test_options_that_cannot_change_a_result_are_accepted():
    def program(ort):
        options, run_options = ort.SessionOptions(), ort.RunOptions()
        options.intra_op_num_threads, options.inter_op_num_threads, options.log_severity_level = -1, 2, 4
        options.enable_cpu_mem_arena = options.enable_mem_pattern = options.enable_mem_reuse = False
        options.execution_mode, options.execution_order = ort.ExecutionMode(1), ort.ExecutionOrder.PRIORITY_BASED
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        run_options.add_run_config_entry("gpu_graph_id", "-1")
        providers = [(CPU, {"arena_extend_strategy": "kSameAsRequested"})]
        session = ort.InferenceSession(convolution(), options, providers, disabled_optimizers=["ConstantFolding"])
        kept = session.get_session_options().get_session_config_entry("session.intra_op.allow_spinning")
        private = session._providers, session._provider_options, session._model_path, session._model_bytes
        return session.run(None, IMAGE, run_options), kept, run_options.get_run_config_entry("gpu_graph_id"), private

    in_both(program)


@pytest.mark.parametrize(
    "arguments",
    [([CUDA],), (["TensorrtExecutionProvider", (CUDA, {"device_id": 1}), CPU],), ([CUDA, CPU], [{"x": 1}, {}]), ([],)],
    ids=range(4),
)
def test_a_list_of_providers_falls_back_with_the_same_warning(arguments):
    def program(ort):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            session = ort.InferenceSession(two_by_two(), None, *arguments)
            session.set_providers(*arguments)
        said = [(issubclass(w.category, UserWarning), str(w.message).partition(":")[0]) for w in caught]
        return said, session.get_providers(), session.get_provider_options(), session.run(None, PAIR)

    in_both(program)


def test_a_program_can_insist_on_the_gpu():
    options = tauto.SessionOptions()
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    for keywords in ({"enable_fallback": False}, {"sess_options": options}):
        with pytest.raises(tauto.DeviceError):
            tauto.InferenceSession(two_by_two(), providers=[CUDA, CPU], **keywords)


def test_unknown_keywords_pass_with_a_warning_unless_they_are_nearly_tautos():
    with pytest.warns(RuntimeWarning, match="did you mean 'providers'"):
        tauto.InferenceSession(two_by_two(), provider=[CPU])
    with pytest.raises(TypeError, match="did you mean 'stateless'"):
        tauto.InferenceSession(two_by_two(), stateles=True)


def test_the_optimised_model_is_written_for_onnxruntime_too(tmp_path):
    options = tauto.SessionOptions(optimized_model_filepath=str(tmp_path / "m.opt.onnx"))
    got = tauto.InferenceSession(convolution(), options).run(None, IMAGE)
    assert_same(got, onnxruntime.InferenceSession(options.optimized_model_filepath).run(None, IMAGE))
    assert "Mul" not in [node.op_type for node in onnx.load(options.optimized_model_filepath).graph.node]


def test_loading_can_be_cancelled():
    options = tauto.SessionOptions()
    options.set_load_cancellation_flag(True)
    with pytest.raises(stand_in.capi.onnxruntime_pybind11_state.ModelLoadCanceled):
        tauto.InferenceSession(two_by_two(), options)


def test_a_seed_for_the_process(monkeypatch):
    monkeypatch.setattr(tauto._options, "_process_defaults", dict(tauto._options._process_defaults))
    model = model_of([helper.make_node("RandomUniformLike", ["x"], ["y"])], {"x": ("f4", [9])}, {"y": ("f4", [9])})
    stand_in.set_seed(7)
    draws = [tauto.InferenceSession(model, tauto.SessionOptions(seed=seed)).run(None, noise(9)) for seed in (None, 7)]
    assert_same(*draws)


# ---- Running ----


def endless():
    value = helper.make_tensor_value_info
    nodes = [helper.make_node("Identity", ["go"], ["on"]), helper.make_node("Sin", ["a"], ["b"])]
    inputs, outputs = (
        [value("i", 7, []), value("go", 9, []), value("a", 1, [2])],
        [value("on", 9, []), value("b", 1, [2])],
    )
    loop = helper.make_node("Loop", ["n", "t", "x"], ["y"], body=helper.make_graph(nodes, "body", inputs, outputs))
    return model_of([loop], {"x": ("f4", [2]), "n": ("i8", [])}, {"y": ("f4", [2])}, {"t": np.array(True)})


@pytest.mark.parametrize("on_this_thread", [True, False])
def test_terminate_stops_a_run_from_another_thread(on_this_thread):
    session, options, errors = tauto.InferenceSession(endless()), tauto.RunOptions(), queue.Queue()
    feed = {"x": noise(2), "n": 2**60}
    threading.Timer(0.1, setattr, (options, "terminate", True)).start()
    if on_this_thread:
        with pytest.raises(stand_in.capi.onnxruntime_pybind11_state.Fail) as caught:
            session.run(None, feed, options)
        errors.put(str(caught.value))
    else:
        session.run_async(None, feed, lambda outputs, data, error: errors.put(error), None, options)
    assert "terminate flag" in errors.get(timeout=60)
    options.terminate = False
    assert_close(session.run(None, feed | {"n": 1}, options)[0], np.sin(feed["x"]))


def test_run_async():
    def program(ort):
        options, answers = ort.SessionOptions(), queue.Queue()
        options.intra_op_num_threads = 2
        session = ort.InferenceSession(two_by_two(), options)
        for number, feed in enumerate((PAIR, PAIR | {"a": noise(3, 3)})):
            session.run_async(["difference"], feed, lambda *answer: answers.put(answer), number)
            outputs, data, error = answers.get(timeout=60)
            yield outputs, data, bool(error)

    assert in_both(lambda ort: list(program(ort)))[1] == ([], 1, True)


def test_ort_values():
    def program(ort):
        x = noise(2, 3)
        value, blank = (
            ort.OrtValue.ortvalue_from_numpy(x),
            ort.OrtValue.ortvalue_from_shape_and_type([2, 3], np.float32),
        )
        blank.update_inplace(PAIR["b"])
        x += 1
        session = ort.InferenceSession(two_by_two())
        results = session.run_with_ort_values(None, {"a": value, "b": blank})
        halves = ort.OrtValue.ortvalue_from_numpy_with_onnx_type(np.uint16([0x3C00]), 10)
        getters = "shape data_type element_type tensor_size_in_bytes device_name has_value is_tensor numpy"
        return [
            [[getattr(one, name)() for name in getters.split()] for one in (value, *results, halves)],
            (value.data_ptr() == x.ctypes.data, np.from_dlpack(value), np.asarray(ort.OrtValue.from_dlpack(x))),
            session.run(None, {"a": value, "b": ort.OrtValue.from_dlpack(x.__dlpack__())}),
        ]

    in_both(program)


def test_io_binding():
    def program(ort):
        session, a, b, into = ort.InferenceSession(two_by_two()), noise(2, 3), noise(2, 3, seed=1), noise(2, 3, seed=2)
        binding = session.io_binding()
        binding.bind_cpu_input("a", a)
        binding.bind_input("b", "cpu", 0, np.float32, b.shape, b.ctypes.data)
        binding.bind_output("difference")
        binding.bind_output("sum", "cpu", 0, onnx.TensorProto.FLOAT, into.shape, into.ctypes.data)
        for _ in range(2):
            session.run_with_iobinding(binding)
            yield binding.copy_outputs_to_cpu(), into.copy(), binding.get_outputs()[1].data_ptr() == into.ctypes.data
            b *= 2
        value = ort.OrtValue.ortvalue_from_numpy(a.copy())
        binding.bind_ortvalue_input("a", binding.get_outputs()[0])
        binding.clear_binding_outputs()
        binding.bind_ortvalue_output("sum", value)
        session.run_with_iobinding(binding)
        yield value.numpy(), len(binding.get_outputs())
        binding.bind_ortvalue_output("sum", ort.OrtValue.ortvalue_from_numpy(noise(3, 2)))
        with pytest.raises(RuntimeError):
            session.run_with_iobinding(binding)

    in_both(lambda ort: list(program(ort)))


def test_an_empty_input_may_be_bound_to_no_address():
    session = tauto.InferenceSession(identity("i8", [1, "N"]))
    binding = tauto.IOBinding(session)
    binding.bind_input("x", "cpu", 0, np.longlong, (1, 0), 0)
    binding.bind_output("y")
    session.run_with_iobinding(binding)
    assert binding.get_outputs()[0].shape() == [1, 0]


def test_profiling_writes_a_trace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def program(ort):
        options = ort.SessionOptions()
        options.enable_profiling, options.profile_file_prefix = True, "trace"
        session = ort.InferenceSession(two_by_two(), options)
        outputs = [session.run(None, PAIR) for _ in range(2)]
        assert session.get_profiling_start_time_ns() > 0
        events = json.loads(Path(name := session.end_profiling()).read_text())
        runs, nodes = [e for e in events if e["name"] == "model_run"], [e for e in events if e["cat"] == "Node"]
        assert all(any(run["ts"] <= node["ts"] <= run["ts"] + run["dur"] + 1 for run in runs) for node in nodes)
        assert all(node["name"].endswith("_kernel_time") and node["args"]["provider"] == CPU for node in nodes)
        steps = sorted(node["args"]["op_name"] for node in nodes)
        return outputs, name[:8], {tuple(sorted(e)) for e in events}, len(runs), steps, session.end_profiling()

    in_both(program)
    tauto.InferenceSession(two_by_two(), tauto.SessionOptions(enable_profiling=True, profile_file_prefix="left"))
    assert len(list(tmp_path.glob("left_*.json"))) == 1
