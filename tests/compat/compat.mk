.PHONY: compat compat-api

APIDIFF_VERSION := v0.0.0-20261211212107-2c960c75c82f
JAPICMP_VERSION := 0.27.0
# It must know the JSON that this Rust's rustdoc writes, so a newer Rust may need a newer one.
SEMVER_CHECKS_VERSION := 0.51.0
APIDIFF := $(abspath .tools/apidiff-$(APIDIFF_VERSION))/apidiff
JAPICMP := $(abspath .tools/japicmp-$(JAPICMP_VERSION))
SEMVER_CHECKS := $(abspath .tools/cargo-semver-checks-$(SEMVER_CHECKS_VERSION))/bin/cargo-semver-checks
MAVEN_COPY := org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies

COMPAT_ENV = APIDIFF='$(APIDIFF)' JAPICMP='$(JAPICMP)' SEMVER_CHECKS='$(SEMVER_CHECKS)' \
	MAVEN_COPY=$(MAVEN_COPY) C_LIBDIR='$(C_LIBDIR)'
# Runs a command for each release, whose folder is in $release.
each_release = releases=$$(tests/compat/extract) && \
	for release in $$releases; do $(COMPAT_ENV) $(1) || exit 1; done

# The checks that build none of the release's Rust. `make test` runs them too.
compat-api: build $(APIDIFF) $(JAPICMP)
	bindings/c/check-abi $(C_PREFIX)
	@$(call each_release,tests/compat/api/c $$release $(CURDIR))
	@$(call each_release,$(PYTHON_BIN)/python tests/compat/api/python.py $$release $(CURDIR))
	@$(call each_release,tests/compat/api/go $$release $(CURDIR))
	@$(call each_release,tests/compat/api/java $$release $(CURDIR))
	@echo "The C, Python, Go and Java APIs of each release are intact."

compat: compat-api $(SEMVER_CHECKS)
	@$(call each_release,tests/compat/build-release $$release)
	@$(call each_release,tests/compat/build-c-programs $$release)
	@$(call each_release,tests/compat/describe-crates $$release)
	tests/compat/describe-crates .
	@$(call each_release,$(PYTHON_BIN)/python tests/compat/api/rust.py $$release $(CURDIR))
	@echo "The Rust API of each release is intact."
	@$(COMPAT_ENV) tests/compat/plant-removals "$$(tests/compat/extract | tail -n 1)"
	$(SUITE) compat:: --test-threads=2 $$(cat .tools/skip)

$(APIDIFF): | go-toolchain
	GOBIN='$(@D)' go install golang.org/x/exp/cmd/apidiff@$(APIDIFF_VERSION)

$(JAPICMP): | java-tools
	mvn -B -q -f tests/compat/japicmp.xml -Djapicmp.version=$(JAPICMP_VERSION) \
		-DincludeScope=runtime -DoutputDirectory='$@.new' $(MAVEN_COPY)
	mv '$@.new' '$@'

# Unoptimized, because building it takes far longer than running it.
$(SEMVER_CHECKS): | toolchain
	CARGO_PROFILE_DEV_DEBUG=false CARGO_INCREMENTAL=0 cargo install --debug --locked \
		--root '$(@:%/bin/cargo-semver-checks=%)' cargo-semver-checks@$(SEMVER_CHECKS_VERSION)
