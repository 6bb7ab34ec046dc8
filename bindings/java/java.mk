.PHONY: java-tools java-build java-test java-format

C_PREFIX ?= target/prefix

java-tools:
	@javac --release 17 -version >/dev/null 2>&1 || { echo "Install a JDK, 17 or later, such as Debian's default-jdk-headless." >&2; exit 1; }
	@command -v mvn >/dev/null || { echo "Install Maven 3.6.3 or later, such as Debian's maven." >&2; exit 1; }

# Lints and packages, around the C library in C_PREFIX. It writes the launchers in target/java.
java-build: java-tools
	bindings/java/build "$(C_PREFIX)/lib/libticklease.$(if $(filter Darwin,$(shell uname)),1.dylib,so.1)"

# On memory, or on the store in TICKLEASE_TEST_URL. `make test` runs it on every server.
java-test: java-build
	target/java/test -T postgres

java-format: java-tools
	mvn -B -q -f bindings/java/tests com.spotify.fmt:fmt-maven-plugin:format
