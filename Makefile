# A thin front to CMake. README.md lists the targets.
BUILD ?= build
PREFIX ?= /usr/local/foothill
PYTHON := .venv/bin/python
JOBS ?= 2
CLIENTS ?= clients
PYTEST := $(PYTHON) -m pytest -q -n $(JOBS) --dist worksteal
ASAN_ISAS = generic$(if $(shell grep -m1 -w avx2 /proc/cpuinfo),;avx2)

C_FILES = $(wildcard $(shell git ls-files -co --exclude-standard '*.c' '*.cpp' '*.h'))

export FOOTHILL_BUILD := $(BUILD)

.PHONY: build run install package test test-full clients bench lint format docs clean
.PHONY: test-setup test-install test-clients test-asan test-neon test-avx512

$(BUILD)/build.ninja:
	@scripts/setup.sh build
	cmake -S . -B $(BUILD) -G Ninja $(CMAKE_FLAGS)

.venv/.installed: requirements-dev.txt
	@scripts/setup.sh test
	python3 -m venv .venv
	@# A plain torch==N is a CUDA build on most machines, so ask for the CPU build first.
	@$(PYTHON) -m pip install --quiet "$$(grep ^torch== $<)+cpu" 2>/dev/null || echo \
	    "pip's indexes have no CPU build of PyTorch; taking the large default one (docs/testing.md)"
	$(PYTHON) -m pip install --quiet -r requirements-dev.txt
	@touch $@

build: $(BUILD)/build.ninja
	@cmake --build $(BUILD)

# Only some shells expand the tilde of PREFIX=~/foothill.
install: override PREFIX := $(patsubst ~/%,$(HOME)/%,$(PREFIX))
install: build
	@cmake --install $(BUILD) --prefix '$(PREFIX)' >/dev/null
	@echo "Installed. To use it: source '$(PREFIX)/set_env.sh'"

package: build
	@packaging/tarball.sh $(BUILD) dist
	@packaging/debian/build.sh $(BUILD) dist

# Level 1 makes the library say which ISA and how many threads it runs on.
run: build
	@cmake --install $(BUILD) --prefix $(BUILD)/install >/dev/null
	@cmake -S examples -B $(BUILD)/examples -G Ninja \
		-DASCEND_HOME_PATH='$(abspath $(BUILD))/install' >/dev/null
	@cmake --build $(BUILD)/examples --target gelu -- --quiet
	@ASCEND_GLOBAL_LOG_LEVEL=$${ASCEND_GLOBAL_LOG_LEVEL:-1} $(BUILD)/examples/gelu

docs: build
	python3 -m tools.docs $(BUILD)/bin/foothill

bench: build .venv/.installed
	@cmake --build $(BUILD) --target timing
	$(PYTHON) -m bench '$(ROWS)' $(BENCH_FLAGS)

test-setup: $(BUILD)/build.ninja .venv/.installed
	@cmake -S . -B $(BUILD) -DFOOTHILL_TESTS=ON >/dev/null

test: test-setup
	@cmake --build $(BUILD) --target all runtime_tests
	ctest --test-dir $(BUILD) -j $(JOBS) --progress --output-on-failure $(CTEST_FLAGS)
	$(PYTEST)

test-install: test-setup build
	@scripts/setup.sh packaging
	$(PYTHON) -m pytest -q tests/packaging

# Real clients keep their downloads and builds in $FOOTHILL_CACHE, or ~/.cache/foothill.
test-clients: test-setup build
	$(PYTHON) -m pytest -q $(CLIENTS)

clients:
	FOOTHILL_TEST_FULL=1 $(MAKE) test-clients

test-full:
	FOOTHILL_TEST_FULL=1 $(MAKE) test CTEST_FLAGS='-C full'
	$(MAKE) test-asan test-neon $(if $(filter x86_64,$(shell uname -m)),test-avx512)

# Each of these builds the core in a directory of its own, and runs the operators' tests on it.
configure_variant = cmake -S . -B $(BUILD)/$@ -G Ninja $(CMAKE_FLAGS)
test_variant = FOOTHILL_BUILD=$(BUILD)/$@ $(PYTEST) -m kernels

# Python is not built with the sanitizer, and leaks by design. UBSan makes GCC warn of loops
# that it can no longer unroll.
test-asan: test-setup
	$(configure_variant) -DFOOTHILL_SANITIZE=address,undefined -DFOOTHILL_ISAS='$(ASAN_ISAS)' \
		-DFOOTHILL_TESTS=ON -DFOOTHILL_WERROR=OFF
	cmake --build $(BUILD)/$@ --target foothill fuzz_operators
	ctest --test-dir $(BUILD)/$@ -j $(JOBS) -C full -R fuzz_operators.long --output-on-failure
	LD_PRELOAD="$$(cc -print-file-name=libasan.so) $$(cc -print-file-name=libstdc++.so)" \
		ASAN_OPTIONS=detect_leaks=0 $(test_variant) --capture=sys

test-neon: test-setup
	@scripts/setup.sh emulation
	$(configure_variant) -DFOOTHILL_WERROR=ON --toolchain tests/emulation/aarch64.cmake
	cmake --build $(BUILD)/$@ --target foothill test_server
	FOOTHILL_TEST_EMULATOR='qemu-aarch64 -cpu cortex-a72 -L /usr/aarch64-linux-gnu' $(test_variant)

# With Clang, which splits wide vectors where GCC would take them apart lane by lane.
test-avx512: test-setup
	@scripts/setup.sh emulation
	$(configure_variant) -DFOOTHILL_WERROR=ON -DCMAKE_C_COMPILER=clang -DFOOTHILL_EMULATE_AVX512=ON
	cmake --build $(BUILD)/$@ --target foothill
	$(test_variant)

lint: test-setup
	@.venv/bin/clang-format --dry-run -Werror $(C_FILES)
	.venv/bin/ruff check --quiet
	.venv/bin/ruff format --quiet --check
	.venv/bin/mypy
	$(PYTHON) -m tools.lint.layers
	@$(PYTHON) -m tools.lint.tidy $(BUILD) $(filter-out %.h,$(C_FILES))

format: .venv/.installed
	@.venv/bin/clang-format -i $(C_FILES)
	@.venv/bin/ruff check --quiet --select I --fix
	@.venv/bin/ruff format --quiet

clean:
	rm -rf $(BUILD)
