# A thin front to CMake. README.md lists the targets.
BUILD ?= build
PREFIX ?= /usr/local/foothill
PYTHON := .venv/bin/python

C_FILES = $(wildcard $(shell git ls-files -co --exclude-standard '*.c' '*.cpp' '*.h'))

export FOOTHILL_BUILD := $(BUILD)

.PHONY: build run install test test-full bench lint format docs clean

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

lint: $(BUILD)/build.ninja .venv/.installed
	@cmake -S . -B $(BUILD) -DFOOTHILL_TESTS=ON >/dev/null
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
