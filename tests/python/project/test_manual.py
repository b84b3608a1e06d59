"""The manual's examples, run page by page as a reader would. tests/install/check-library runs those in C."""

import re
import shlex
import subprocess
import sys

import pytest
import support
from support import ROOT

GUIDES = [
    f"docs/guides/{name}.md"
    for name in (
        "bfloat16",
        "convert",
        "dask",
        "float16",
        "onnxruntime",
        "pictures",
        "quantize",
        "run",
        "state",
        "switching",
        "tflite",
    )
]
PAGES = ["README.md", "docs/tutorial.md", *GUIDES, "docs/reference/python.md"]


def run_line(line):
    program, *arguments = shlex.split(line, comments=True)
    if program == "tauto":
        support.tauto(*arguments)
    elif program == "python":
        subprocess.run([sys.executable, *arguments], check=True)
    else:
        assert program in ("make", "pip"), "only installing is left to other checks"


def run_examples(page, folder):
    """Runs the blocks of a page in the current folder."""
    blocks = re.findall(r"^```(python|sh)\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)
    assert blocks
    variables = {"__name__": "__main__"}
    for number, (language, code) in enumerate(blocks):
        if language == "sh":
            for line in code.splitlines():
                run_line(line)
        else:
            (script := folder / f"block{number}.py").write_text(code)  # TensorFlow reads a function's source
            exec(compile(code, script, "exec"), variables)


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    run_examples(page, tmp_path)


@pytest.mark.parametrize(
    "page", sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]), ids=lambda page: str(page.relative_to(ROOT))
)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
