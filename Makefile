.PHONY: demo test lint build faults generate install release release-prefix dist dist-check dist-lint tools toolchain

PREFIX ?= /usr/local

# Most tests wait for a server or a clock, so more of them than there are cores run at once.
TEST_THREADS ?= 4
SUITE := cargo test --locked --workspace --test suite --

demo: toolchain
	@rm -rf target/demo
	@cargo run --locked -p ticklease-examples --no-default-features --bin demo -- target/demo

test: build lint compat-api
	cargo test --locked --workspace -- --test-threads=$(TEST_THREADS) \
		--skip compat:: --skip faults::storm::long $$(cat .tools/skip)

lint: build
	target/debug/generate --check
	scripts/cargo-lint fmt --all --check
	scripts/cargo-lint clippy --locked --workspace --all-targets -- -D warnings
	RUSTDOCFLAGS=-Dwarnings cargo doc --locked --workspace --no-deps --lib
	tests/simulation/plant-bugs --check
	$(MAKE) c-lint python-lint go-lint bench-lint dist-lint

# The tests run the CLI, the examples and each binding, from debug builds.
build: tools python-env
	cargo build --locked --workspace --all-targets
	$(MAKE) python-module target/prefix/lib/libticklease.so.1
	$(MAKE) c-build go-build java-build

target/prefix/lib/libticklease.so.1: target/debug/libticklease_c.so include/ticklease.h
	scripts/install-c target/debug target/prefix

# The long runs behind docs/guarantees.md. FAULTS chooses some of them. The script has their lengths.
faults: build
	$(PYTHON_BIN)/python -B tests/faults/long_runs.py $(FAULTS)

# It builds only the generator, so it works while the generated code is too stale to compile.
generate: toolchain python-env
	cargo run --quiet --locked -p ticklease-generate --target-dir target/generate
	bindings/c/check-abi --append
	$(PYTHON_BIN)/python python/generate.py

# In one command, so that the drivers are built once for all four.
release: toolchain
	@scripts/install-tools protoc
	cargo build --locked --release -p ticklease-c -p ticklease-cli -p ticklease-python -p ticklease-bench

# The C libraries, the header, the pkg-config file and the CLI.
install: release
	scripts/install-c target/release "$(PREFIX)"
	install -d "$(DESTDIR)$(PREFIX)/bin"
	install target/release/ticklease "$(DESTDIR)$(PREFIX)/bin"

release-prefix: release
	scripts/install-c target/release target/release-prefix

# The variables are described in docs/install.md.
PROFILE = release

dist: toolchain java-tools
	scripts/dist '$(PROFILE)' '$(GO_MODULE)' $(TARGETS)

# Cross-builds and clean installs, which are too slow for `make test`.
dist-check: TARGETS = linux-x86_64-gnu linux-x86_64-musl linux-aarch64-gnu linux-aarch64-musl
dist-check: GO_MODULE = corp.example/ticklease
dist-check: go-toolchain dist
	scripts/dist-check $(CHECKS)

dist-lint: export PATH := $(PATH):$(CURDIR)/.tools/shellcheck/bin:$(CURDIR)/.tools/actionlint/bin:$(CURDIR)/.tools/hadolint/bin
dist-lint: tools
	shellcheck --external-sources $(filter-out %.c,$(wildcard scripts/dist*)) scripts/install-c
	actionlint .github/workflows/*.yml
	hadolint Dockerfile

tools: toolchain
	@scripts/install-tools

toolchain:
	@command -v cargo >/dev/null || { echo "Install Rust 1.95 or later: https://rustup.rs" >&2; exit 1; }
	@command -v cc >/dev/null || { echo "Install a C compiler, such as Debian's build-essential." >&2; exit 1; }

include bindings/c/c.mk bindings/go/go.mk bindings/java/java.mk python/python.mk benches/bench.mk tests/compat/compat.mk
