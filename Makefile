# make         builds the command and the library in build/release
# make demo    converts and runs a small U-Net; needs no Python
# make test    runs the C tests, the Python tests and the other architecture's kernels
# make lint    checks formatting, lints and types
# make sanitize  runs the C tests and the tests of bad input under ASan and UBSan
# make bench   races ONNX Runtime and, if it is installed in .venv, OpenVINO; BENCH_FLAGS=--help lists the options
# Each installs the Debian packages that it lacks. CMAKE_FLAGS adds to the configuration of every build.

PYTHON ?= python3
PREFIX ?= /usr/local
BIN := $(CURDIR)/.venv/bin
OTHER_ARCH := $(if $(filter aarch64,$(shell uname -m)),x86_64,aarch64)
EMULATED_SEEDS := 40
C_FILES = $(shell find include src tests -name '*.[ch]' | sort)
PYTHON_FOLDERS := bench python tests examples

# The release build has the C tests if a goal needs them. One call of apt serves all goals, as two cannot run at once.
TESTING := $(filter-out all demo install release clean,$(MAKECMDGOALS))
GROUPS := build $(if $(TESTING),test) $(if $(filter lint%,$(MAKECMDGOALS)),lint)
configure = cmake -S . -B build/$(1) -G Ninja --log-level=WARNING $(CMAKE_FLAGS) $(2)

.PHONY: all packages configured release install demo bench clean package test test-c test-python test-cross sanitize \
        lint lint-c lint-python

all: release

packages:
	@scripts/install-packages $(GROUPS)

configured: packages
	$(call configure,release,-DTAUTO_TESTS=$(if $(TESTING),ON,OFF))

release: configured
	cmake --build build/release

install: release
	cmake --install build/release --prefix $(PREFIX)

demo: release
	mkdir -p build/demo
	build/release/tauto convert examples/unet/unet.keras build/demo/unet.onnx
	build/release/tauto run build/demo/unet.onnx -i examples/unet/sample.npy -o build/demo/classes.npy

clean:
	rm -rf build .venv

.venv/ready: scripts/requirements.txt | packages
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --no-deps --no-compile -r $<
	touch $@

package: .venv/ready
	$(BIN)/pip install --quiet --disable-pip-version-check --no-deps --no-build-isolation --force-reinstall \
	    --config-settings build-dir=build/wheel .

bench: package
	TAUTO=$(BIN)/tauto $(BIN)/python bench/race.py $(BENCH_FLAGS)

test: test-python test-c test-cross

test-c: release
	cd build/release && ctest --output-on-failure --no-tests=error

test-python: package
	TAUTO=$(BIN)/tauto $(BIN)/pytest -q

test-cross: release
	$(call configure,$(OTHER_ARCH),-DTAUTO_CORE_ONLY=ON -DTAUTO_TESTS=ON) -DCMAKE_EXE_LINKER_FLAGS=-static \
	    -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=$(OTHER_ARCH) -DCMAKE_C_COMPILER=$(OTHER_ARCH)-linux-gnu-gcc
	cmake --build build/$(OTHER_ARCH) --target kernel_digests
	build/release/kernel_digests $(EMULATED_SEEDS) > build/release/digests.txt
	qemu-$(OTHER_ARCH) -cpu max build/$(OTHER_ARCH)/kernel_digests $(EMULATED_SEEDS) > build/$(OTHER_ARCH)/digests.txt
	test -s build/release/digests.txt
	diff build/release/digests.txt build/$(OTHER_ARCH)/digests.txt

# pytest imports the package while it looks for the marked tests.
sanitize: package
	$(call configure,sanitize,-DTAUTO_TESTS=ON -DTAUTO_SANITIZE=ON)
	cmake --build build/sanitize
	cd build/sanitize && ctest --output-on-failure --no-tests=error
	TAUTO=$(CURDIR)/build/sanitize/tauto $(BIN)/pytest -q -m sanitized

lint: lint-c lint-python

# clang-tidy reads the headers that the build generates.
lint-c: release
	@clang-format --dry-run --Werror $(C_FILES) bench/*.c
	@printf '%s\n' $(filter %.c,$(C_FILES)) | xargs -n 8 -P $$(nproc) clang-tidy -p build/release --quiet

lint-python: .venv/ready
	$(BIN)/ruff format --check $(PYTHON_FOLDERS)
	$(BIN)/ruff check $(PYTHON_FOLDERS)
	$(BIN)/mypy
