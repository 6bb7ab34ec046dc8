.PHONY: demo test tools lint build toolchain

# Most tests wait for a server or a clock, so more of them than there are cores run at once.
TEST_THREADS ?= 4

demo: toolchain
	@cargo run --locked -p ticklease-examples --no-default-features --bin demo

test: lint build
	cargo test --locked --workspace -- --test-threads=$(TEST_THREADS) $$(cat .tools/skip)

lint: tools
	scripts/cargo-lint fmt --all --check
	scripts/cargo-lint clippy --locked --workspace --all-targets -- -D warnings

# The tests run the CLI and the examples.
build: tools
	cargo build --locked --workspace --all-targets

tools: toolchain
	@scripts/install-tools

toolchain:
	@command -v cargo >/dev/null || { echo "Install Rust 1.95 or later: https://rustup.rs" >&2; exit 1; }
	@command -v cc >/dev/null || { echo "Install a C compiler, such as Debian's build-essential." >&2; exit 1; }
