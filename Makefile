# One profile and one feature set serve every target, so CubeCL is compiled once.
CARGO_FLAGS := --release --workspace --locked $(CARGO_CONFIG)
TARGET := $(or $(CARGO_TARGET_DIR),target)
PEERS := $(TARGET)/peers
PYTHON := $(TARGET)/python
NVCC := $(TARGET)/nvcc
# These crates would turn both precisions on.
ONE_PRECISION := --no-default-features --exclude scicube-native --exclude 'pair-counts*'
PTXAS := $(NVCC)/nvidia/cu13/bin/ptxas
# Each architecture, with the CUDA version of a driver: 535, 550 and 580.
CARDS := 80:12020 89:12040 90:13000
HOST_SHARE := $(TARGET)/release/examples/host_share --records $(TARGET)/records

# The wheel and the bundle need only glibc 2.28 if they can be built so; otherwise they need this machine's.
ifeq ($(shell command -v micromamba >/dev/null && uname -sm),Linux x86_64)
PORTABLY := scripts/portable.sh $(TARGET)/portable
WHEEL_FLAGS := --compatibility manylinux_2_28 --auditwheel check
CHECK_BUNDLE := readelf -n $(TARGET)/gpu-bundle/bin/gpu_report | grep -q 'Build ID' && \
	! objdump -T $(TARGET)/gpu-bundle/bin/* | grep -E 'GLIBC_2\.(29|[3-9][0-9])|GLIBCXX'
else
PORTABLY := scripts/setup.sh && echo "without micromamba on x86-64 Linux, this build is only for systems as new as this one" &&
WHEEL_FLAGS := --auditwheel repair
endif

# The mock of NVIDIA's driver is for Linux.
ifeq ($(shell uname),Linux)
test test-full: $(PTXAS)
export SCICUBE_PTXAS := $(abspath $(PTXAS))
endif

.DEFAULT_GOAL := build

# Mesa complains at every start-up without it.
export XDG_RUNTIME_DIR ?= /tmp
# Builds come and go here, and would push the kernels of an installed scicube out of its cache.
export SCICUBE_CACHE_DIR ?= $(abspath $(TARGET))/kernels

.PHONY: build demo test test-full package-under-test test-python test-f32 wheel examples bench compare precision host-share ptx check-builds gpu-bundle

build:
	@scripts/setup.sh
	cargo build $(CARGO_FLAGS) --bin scicube

demo: build
	$(TARGET)/release/scicube demo

test:
	@scripts/setup.sh --tests
	cargo test $(CARGO_FLAGS) --tests
	cargo test $(CARGO_FLAGS) --doc
	tests/rebuild/check.sh $(TARGET) $(CARGO_FLAGS)
	$(MAKE) test-python

# Adds the cases that are slow on a software Vulkan driver, CUDA where there is a card, and the other builds.
test-full:
	@scripts/setup.sh --tests
	cargo test $(CARGO_FLAGS) --tests -- --include-ignored
	cargo test $(CARGO_FLAGS) --doc
	tests/rebuild/check.sh $(TARGET) $(CARGO_FLAGS)
	$(MAKE) test-python host-share ptx check-builds

check-builds:
	@scripts/setup.sh --hip
	scripts/check_builds.sh $(TARGET)/other-builds

# The package is put together beside the build, which spares compiling a wheel.
package-under-test:
	cargo build $(CARGO_FLAGS)
	rm -rf $(TARGET)/package-under-test
	mkdir $(TARGET)/package-under-test
	cp -R python/scicube $(TARGET)/package-under-test
	cp $$(ls $(TARGET)/release/lib_native.* | grep -v '\.d$$') $(TARGET)/package-under-test/scicube/_native.abi3.so
	cp $$(ls $(TARGET)/release/libpairs.* | grep -v '\.d$$') $(TARGET)/package-under-test/pairs.abi3.so
	cp $(TARGET)/release/pair-counts $(TARGET)/package-under-test

test-python: package-under-test $(PYTHON)/installed
	PYTHONPATH=$(abspath $(TARGET))/package-under-test $(PYTHON)/bin/pytest -q -p no:cacheprovider python/tests

# The conformance suite and every job's command, in a build that has only f32.
test-f32:
	cargo test $(CARGO_FLAGS) $(ONE_PRECISION) --features cpu,cuda,wgpu,f32 --test scicube -- jobs:: --skip wgpu --skip f64

$(PYTHON)/installed: python/tests/requirements.txt
	python3 -m venv $(PYTHON)
	$(PYTHON)/bin/pip install --quiet -r $<
	touch $@

wheel:
	python3 -m venv $(TARGET)/maturin
	$(TARGET)/maturin/bin/pip install --quiet 'maturin[patchelf]>=1.9,<2'
	rm -rf $(TARGET)/wheels
	export PATH="$(abspath $(TARGET))/maturin/bin:$$PATH" && \
		$(PORTABLY) maturin build --release --locked $(WHEEL_FLAGS) --manifest-path python/Cargo.toml --out $(TARGET)/wheels

examples:
	@scripts/setup.sh --tests
	cargo build $(CARGO_FLAGS) --examples
	for source in examples/*.rs; do $(TARGET)/release/examples/$$(basename $$source .rs) || exit; done

bench:
	@scripts/setup.sh
	cargo bench --workspace --locked --bench '*'

# `make compare ONLY=bls` times one algorithm.
compare: build package-under-test $(PEERS)/installed
	cargo build $(CARGO_FLAGS) --example write_workloads --example host_sum --example plain_plugins
	$(TARGET)/release/examples/write_workloads $(TARGET)/workloads
	PYTHONPATH=benches:$(TARGET)/package-under-test $(PEERS)/bin/python -m compare $(TARGET)/release/scicube $(TARGET)/workloads $(ONLY)

# The table and the plot of docs/precision.md.
precision: build
	python3 benches/precision_table.py $(TARGET)/release/scicube

$(PEERS)/installed: benches/compare/requirements.txt
	python3 -m venv $(PEERS)
	$(PEERS)/bin/pip install --quiet -r $<
	touch $@

# The host's share of each workload on a GPU. `HOST_SHARE_FLAGS=--quick` only holds the quick ones to their counts.
host-share:
	@scripts/setup.sh --tests
	cargo build $(CARGO_FLAGS) --example host_share
	$(HOST_SHARE) $(HOST_SHARE_FLAGS)

# With no toolkit to be found, a kernel that needs libdevice fails to compile.
ptx: $(PTXAS)
	@scripts/setup.sh --tests
	cargo build $(CARGO_FLAGS) --example ptx
	rm -rf $(TARGET)/ptx
	CUDA_PATH=/none $(TARGET)/release/examples/ptx $(TARGET)/ptx $(CARDS)
	python3 tests/ptx/assemble.py $(PTXAS) $(TARGET)/ptx

$(PTXAS):
	python3 -m venv $(NVCC)/venv
	$(NVCC)/venv/bin/pip install --quiet --no-deps --target $(NVCC) nvidia-cuda-nvcc==13.0.88

gpu-bundle:
	mkdir -p $(TARGET)
	$(PORTABLY) cargo build $(CARGO_FLAGS) --example gpu_report --test scicube --test core \
		--message-format json-render-diagnostics >$(TARGET)/programs.json
	benches/gpu_report/pack.sh $(TARGET)/programs.json $(TARGET)
	$(CHECK_BUNDLE)
