# make         builds the command and the library in build/release
# make demo    converts and runs a small U-Net; needs no Python
# make wheel   builds a wheel with its C libraries inside, in dist; needs micromamba
# make quick   runs the core of the tests, in under a minute once the code is built
# make test    runs the C tests, the Python tests and the other architecture's kernels, on every core
# make pythons  fetches the releases of Python with which the tests of Lambda layers make their code; needs micromamba
# make lint    checks formatting, lints, types, and the direction of includes
# make sanitize  runs the C tests and the tests of bad input under ASan and UBSan
# make races, faults, damage, fuzz, coverage  the long runs of docs/internals/testing.md, which CI leaves out
# make bench   races ONNX Runtime and, if it is installed in .venv, OpenVINO; BENCH_FLAGS=--help lists the options
# make cuda    builds the CUDA module with nvcc; make cuda-check tests it on a GPU and races it against cuDNN
# Each installs the Debian packages that it lacks. CMAKE_FLAGS adds to the configuration of every build.

PYTHON ?= python3
PREFIX ?= /usr/local
BIN := $(CURDIR)/.venv/bin
OTHER_ARCH := $(if $(filter aarch64,$(shell uname -m)),x86_64,aarch64)
JOBS ?= $(shell nproc)
# A file's tests share fixtures that are slow to make, so each file stays in one process.
PYTEST = $(BIN)/pytest -q -n $(JOBS) --dist loadfile
# ctest hides what passing tests print, so their skips are taken from its log.
ctest = cd build/$(1) && ctest -j $(JOBS) --output-on-failure --no-tests=error $(2) && \
        sed -n '/SKIPPED/p' Testing/Temporary/LastTest.log | sort -u
EMULATED_SEEDS := 20
OTHER_VECTORS := -DTAUTO_FOR_PORTABLE $(if $(filter aarch64,$(OTHER_ARCH)),"-DTAUTO_FOR_AVX512 -march=skylake-avx512")
C_FILES = $(shell find bench include src tests -regextype egrep -regex '.*\.(c|h|cpp|cu|cuh)' | sort)
QUICK_TESTS := command/test_commands.py command/test_refusals.py package/test_sessions.py formats/test_numpy.py \
               $(addprefix formats/onnx/test_,operators.py passes.py windows.py flow.py)
# ruff finds scripts that have no extension only if they are named.
PYTHON_CODE = .ci bench scripts python tests examples $(shell grep -l '^\#!.*python' scripts/* tests/install/*)

# The release build has the C tests if a goal needs them. One call of apt serves all goals, as two cannot run at once.
TESTING := $(filter-out all demo install release wheel pythons clean,$(MAKECMDGOALS))
GROUPS := build $(if $(TESTING),test) $(if $(filter lint% cuda%,$(MAKECMDGOALS)),lint) \
          $(if $(filter fuzz coverage,$(MAKECMDGOALS)),fuzz)
configure = cmake -S . -B build/$(1) -G Ninja --log-level=WARNING $(CMAKE_FLAGS) $(2)

.PHONY: all quick packages configured release install demo bench clean package test test-c test-python test-cross sanitize \
        wheel pythons test-install lint lint-c lint-python cuda cuda-check races faults damage fuzz coverage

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

.venv/ready: scripts/requirements.txt scripts/requirements-jax.txt | packages
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --no-deps --no-compile -r $<
	$(BIN)/pip install --quiet --disable-pip-version-check --no-deps --no-compile --target .venv/jax -r $(word 2,$^)
	touch $@

package: .venv/ready release
	$(BIN)/pip install --quiet --disable-pip-version-check --no-deps --no-build-isolation --force-reinstall \
	    --config-settings cmake.define.TAUTO_PREBUILT=$(CURDIR)/build/release .

wheel: packages
	PYTHON=$(PYTHON) scripts/build-wheel

bench: package
	TAUTO=$(BIN)/tauto $(BIN)/python bench/race.py $(BENCH_FLAGS)

# This uses the package in place, and leaves out the long sweeps of kernels and all that starts TensorFlow.
quick: .venv/ready release
	$(call ctest,release,-E 'kernels|emulator')
	TAUTO=$(CURDIR)/build/release/tauto TAUTO_LIBRARY=$(CURDIR)/build/release/libtauto.so PYTHONPATH=$(CURDIR)/python \
	    $(PYTEST) $(addprefix tests/python/,$(QUICK_TESTS))

test: test-python test-c test-cross test-install

test-install: release
	tests/install/check-library build/release

test-c: release
	$(call ctest,release)

pythons:
	@scripts/fetch-pythons build/pythons

test-python: package pythons
	TAUTO=$(BIN)/tauto $(PYTEST)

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
	$(call ctest,sanitize)
	TAUTO=$(CURDIR)/build/sanitize/tauto TAUTO_EMULATOR=$(CURDIR)/build/sanitize/emulated $(PYTEST) -m sanitized

# A kernel that spills registers is an error here.
cuda: packages
	$(call configure,cuda,-DTAUTO_CUDA=ON -DTAUTO_TESTS=ON -DTAUTO_WERROR=ON)
	cmake --build build/cuda --target tauto_cuda cudnn_times
	clang-tidy -p build/cuda --quiet bench/cudnn_times.c

cuda-check: cuda package
	cmake --build build/cuda --target tauto_command test_bits_on_gpu
	build/cuda/test_bits_on_gpu
	TAUTO=$(CURDIR)/build/cuda/tauto $(BIN)/pytest -q -m gpu
	TAUTO=$(CURDIR)/build/cuda/tauto $(BIN)/python bench/race_cudnn.py build/cuda/cudnn_times

lint: lint-c lint-python

# clang-tidy reads the headers that the build generates. It sees the innermost loops for one instruction set, and the
# vector headers of the others on their own. Only a build for Arm has i8mm.c.
lint-c: release
	@scripts/check-includes
	@clang-format --dry-run --Werror $(C_FILES)
	@printf '%s\n' $(filter-out bench/% %/i8mm.c,$(filter %.c %.cpp,$(C_FILES))) | \
	    xargs -n 8 -P $$(nproc) clang-tidy -p build/release --quiet 2>/dev/null
	@for flags in $(OTHER_VECTORS); do \
	    clang-tidy --quiet bench/limits.c -- -Isrc -D_GNU_SOURCE $$flags 2>/dev/null || exit; done

lint-python: .venv/ready
	$(BIN)/ruff format --check $(PYTHON_CODE)
	$(BIN)/ruff check $(PYTHON_CODE)
	$(BIN)/mypy

# Without TZ, the mktime that libzip calls frees memory under a lock of glibc's that ThreadSanitizer cannot see.
races: packages
	$(call configure,races,-DTAUTO_TESTS=ON -DTAUTO_RACES=ON)
	cmake --build build/races --target test_threads
	TZ=UTC build/races/test_threads

faults: release
	TAUTO_EVERY_FAULT=1 build/release/test_faults

damage: release
	TAUTO=build/release/tauto $(PYTHON) scripts/damage

# The tests make thousands of small models, with every operator and layer.
build/seeds/ready: | package pythons
	TAUTO_FUZZ_SEEDS=$(CURDIR)/$(@D) TAUTO=$(BIN)/tauto $(BIN)/pytest -q
	touch $@

fuzz: build/seeds/ready
	scripts/fuzz

# Two tests are left out, as the counters' runtime exports symbols and writes a file of its own.
coverage: export LLVM_PROFILE_FILE = $(CURDIR)/build/coverage/counts/%m.profraw
coverage: package
	CC=clang CXX=clang++ $(call configure,coverage,-DTAUTO_TESTS=ON -DTAUTO_COVERAGE=ON)
	cmake --build build/coverage
	rm -rf build/coverage/counts
	$(call ctest,coverage)
	TAUTO=$(CURDIR)/build/coverage/tauto TAUTO_LIBRARY=$(CURDIR)/build/coverage/libtauto.so \
	    TAUTO_EMULATOR=$(CURDIR)/build/coverage/emulated $(BIN)/pytest -q \
	    -k 'not library_exports and not write_that_fails_midway'
	scripts/report-coverage build/coverage
