# An image with only the static command, for amd64 or arm64. It is linted, and has never been built.
FROM --platform=$BUILDPLATFORM rust:1.95-bookworm AS build
# Debian keeps only the latest version of a package, so a pinned one would vanish.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends default-jdk-headless maven protobuf-compiler python3-venv \
    && rm -rf /var/lib/apt/lists/*
WORKDIR /source
COPY . .
ARG TARGETARCH
RUN case "$TARGETARCH" in amd64) arch=x86_64 ;; arm64) arch=aarch64 ;; *) arch=$TARGETARCH ;; esac \
    && make dist TARGETS="linux-$arch-musl" \
    && mkdir -p /image/tmp \
    && chmod 1777 /image/tmp \
    && tar -C /image --strip-components=1 -xzf dist/ticklease-cli-*.tar.gz

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /image /
USER 65534:65534
ENTRYPOINT ["/ticklease"]
