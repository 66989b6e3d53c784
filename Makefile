# A thin front to CMake. README.md lists the targets.
BUILD ?= build
PREFIX ?= /usr/local/foothill
PYTHON := .venv/bin/python

export FOOTHILL_BUILD := $(BUILD)

.PHONY: build run install test test-full clients bench lint format docs clean

$(BUILD)/build.ninja:
	@scripts/setup.sh build
	cmake -S . -B $(BUILD) -G Ninja $(CMAKE_FLAGS)

.venv/.installed: requirements-dev.txt
	@scripts/setup.sh test
	python3 -m venv .venv
	$(PYTHON) -m pip install --quiet -r requirements-dev.txt
	@touch $@

build: $(BUILD)/build.ninja
	@cmake --build $(BUILD)

bench: build .venv/.installed
	@cmake --build $(BUILD) --target timing
	$(PYTHON) -m bench '$(ROWS)'

format: .venv/.installed
	@git ls-files -co --exclude-standard '*.c' '*.h' '*.cpp' | xargs .venv/bin/clang-format -i
	@.venv/bin/ruff check --quiet --select I --fix
	@.venv/bin/ruff format --quiet

clean:
	rm -rf $(BUILD)
