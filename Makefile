# One profile and one feature set serve every target, so CubeCL is compiled once.
CARGO_FLAGS := --release --workspace --locked
TARGET := $(or $(CARGO_TARGET_DIR),target)
PEERS := $(TARGET)/peers

# Mesa complains at every start-up without it.
export XDG_RUNTIME_DIR ?= /tmp

.PHONY: build demo test test-full bench compare

build:
	@scripts/setup.sh
	cargo build $(CARGO_FLAGS)

demo: build
	$(TARGET)/release/scicube demo

test:
	@scripts/setup.sh --tests
	cargo test $(CARGO_FLAGS)

# Adds the cases that are slow on a software Vulkan driver, and CUDA where there is a card.
test-full:
	@scripts/setup.sh --tests
	cargo test $(CARGO_FLAGS) -- --include-ignored

bench:
	@scripts/setup.sh
	cargo bench --workspace --locked --bench '*'

# `make compare ONLY=bls` times one algorithm.
compare: build $(PEERS)/installed
	cargo build $(CARGO_FLAGS) --example write_workloads
	$(TARGET)/release/examples/write_workloads $(TARGET)/workloads
	PYTHONPATH=benches $(PEERS)/bin/python -m compare $(TARGET)/release/scicube $(TARGET)/workloads $(ONLY)

$(PEERS)/installed: benches/compare/requirements.txt
	python3 -m venv $(PEERS)
	$(PEERS)/bin/pip install --quiet -r $<
	touch $@
