.PHONY: bench bench-setup bench-lint

# Rows and flags for benches/run.py.
BENCH ?=
BENCH_PREFIX ?= target/release-prefix
BENCH_RELEASE ?= target/release
# The target that fills those two folders. Empty it to measure a build from elsewhere.
BENCH_BUILD ?= release-prefix

BENCH_PYTHON := .tools/bench/python
BENCH_WORKERS := .tools/bench/workers
BENCH_JARS := $(BENCH_WORKERS)/java/lib
BENCH_PKG_CONFIG := PKG_CONFIG_PATH="$(abspath $(BENCH_PREFIX))/lib/pkgconfig"

bench: bench-setup
	$(BENCH_PYTHON)/bin/python benches/run.py --prefix "$(BENCH_PREFIX)" --release "$(BENCH_RELEASE)" $(BENCH)

# The workers load the library when they start, so a change in Rust needs only $(BENCH_BUILD).
# The Java binding is compiled here because its jar holds the tests' debug library.
bench-setup: $(BENCH_WORKERS)/rust-0.1.0 $(BENCH_BUILD) $(BENCH_PYTHON)/installed $(BENCH_JARS)/installed
	@scripts/install-tools postgres mysql redis etcd mongodb
	$(CC) -std=c11 -O2 -Wall -Wextra -Werror -o $(BENCH_WORKERS)/c benches/c/worker.c \
		$$($(BENCH_PKG_CONFIG) pkg-config --cflags --libs ticklease)
	$(BENCH_PKG_CONFIG) go vet -C benches/go .
	$(BENCH_PKG_CONFIG) go build -C benches/go -o "$(abspath $(BENCH_WORKERS))/go" .
	rm -rf $(BENCH_WORKERS)/java/classes
	javac --release 17 -encoding UTF-8 -Xlint:all,-path,-classfile -Werror -proc:none -cp '$(BENCH_JARS)/*' \
		-d $(BENCH_WORKERS)/java/classes benches/java/bench/*.java bindings/java/core/src/main/java/ticklease/*.java

# The first release's worker, for the rows that compare with it.
$(BENCH_WORKERS)/rust-0.1.0: | toolchain
	@scripts/install-tools protoc
	release=$$(tests/compat/extract | head -n 1) && cd "$$release" && \
		cargo build --locked --release -p ticklease-bench --target-dir target && \
		install -D target/release/ticklease-bench "$(abspath $@)"

bench-lint: python-env $(BENCH_PYTHON)/installed
	$(PYTHON_BIN)/ruff check benches
	$(PYTHON_BIN)/ruff format --check benches
	$(PYTHON_BIN)/mypy --cache-dir target/mypy-bench --python-executable $(BENCH_PYTHON)/bin/python benches
	test -z "$$(gofmt -l benches/go)"

$(BENCH_PYTHON)/installed: benches/requirements.txt
	python3 -m venv --clear $(BENCH_PYTHON)
	$(BENCH_PYTHON)/bin/python -m pip install --quiet --disable-pip-version-check -r $<
	touch $@

$(BENCH_JARS)/installed: benches/java/pom.xml bindings/java/core/pom.xml
	rm -rf $(BENCH_JARS)
	for pom in $^; do \
		mvn -q -B -f $$pom org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies \
			-DoutputDirectory="$(abspath $(BENCH_JARS))" || exit; \
	done
	touch $@
