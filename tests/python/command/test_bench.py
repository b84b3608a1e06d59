"""The benchmark in bench/."""

import importlib
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from small_models import convolution, noise
from support import ROOT


def test_the_race_reports_consistent_figures_and_draws_them(tmp_path):
    example, chart = ROOT / "examples/unet", tmp_path / "chart.svg"
    model = tmp_path / "a<b.keras"
    model.symlink_to(example / "unet.keras")
    np.savez(tmp_path / "in.npz", image=np.load(example / "sample.npy"))
    flags = ["--peer", "onnxruntime", "--threads", "1", "--rounds", "1", "--seconds", "0.01", "--chart", chart]
    command = [sys.executable, ROOT / "bench/race.py", "autoencoder", "--model", model, tmp_path / "in.npz", *flags]
    lines = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()
    rows = [line.strip("| ").split(" | ") for line in lines[2:4]]
    assert [row[0] for row in rows] == ["autoencoder", "a<b"]
    for _, own, peer, ratio, _, memory, first in rows:
        assert float(ratio) == pytest.approx(float(peer) / float(own), rel=0.002, abs=0.01)
        assert all(10 < float(megabytes) < 1000 for megabytes in memory.split(" / "))
        assert float(first.split(" / ")[0]) > 0
    labels = {element.text for element in ElementTree.parse(chart).iter()}
    assert {"autoencoder", "a<b", "as ONNX Runtime"} <= labels


@pytest.mark.parametrize("precision", ["int8", "bfloat16"])
def test_the_race_runs_in_other_precisions(precision):
    flags = ["--peer", "onnxruntime", "--threads", "1", "--rounds", "1", "--seconds", "0.01", "--precision", precision]
    command = [sys.executable, ROOT / "bench/race.py", "autoencoder", *flags]
    lines = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()
    assert lines[2].startswith("| autoencoder |")


def test_a_stream_of_lengths_is_measured_in_both_engines(tmp_path):
    (tmp_path / "m.onnx").write_bytes(convolution())
    np.savez(tmp_path / "in.npz", x=noise(1, 3, 8, 30))
    flags = ["--axis", "x:3", "--shortest", "3", "--threads", "1", "--rounds", "1"]
    command = [sys.executable, ROOT / "bench/streams.py", tmp_path / "m.onnx", tmp_path / "in.npz", *flags]
    lines = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()
    rows = [line.strip("| ").split(" | ") for line in lines[2:]]
    assert [row[0] for row in rows] == ["tauto", "ONNX Runtime"]
    for _, *times, peak, growth in rows:
        assert min(map(float, times)) > 0
        assert 0 <= float(growth) < float(peak) < 1000


def test_outputs_that_differ_are_noticed(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "bench")
    probe = importlib.import_module("engines").Probe.of
    truth = np.array([[1, np.inf, np.nan, -100]], np.float32)
    assert probe(truth + 1e-3).agrees_with(probe(truth))
    for wrong in truth + 0.1, truth[0], np.where(truth == 1, np.nan, truth):
        assert not probe(wrong).agrees_with(probe(truth))
    assert probe(truth * 1.2).agrees_with(probe(truth), coarsely=True)
    for wrong in truth * 1.5, np.where(truth == 1, np.nan, truth):
        assert not probe(wrong).agrees_with(probe(truth), coarsely=True)
