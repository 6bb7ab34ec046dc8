# Builds and checks the packages of a version's tag, and drafts a release with them.
# This workflow is linted, and has never been run.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    container:
      image: rust:1.95-bookworm
      # The checks enter other roots, in namespaces of their own.
      options: --privileged
    steps:
      - uses: actions/checkout@v5
        with:
          # Some checks clone the checkout.
          fetch-depth: 0
          persist-credentials: false
      - name: Install the toolchains
        run: |
          git config --global --add safe.directory '*'
          apt-get update
          apt-get install -y --no-install-recommends default-jdk-headless iproute2 maven python3-venv
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          cache: false
      - uses: mamba-org/setup-micromamba@v2
      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        run: grep -x "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - run: make dist-check GO_MODULE="$MODULE"
        env:
          MODULE: ${{ vars.GO_MODULE || 'corp.example/ticklease' }}
      - name: Gather the files of the release
        run: |
          mkdir release
          cp dist/*.tar.gz dist/*.whl release
          for folder in crates go maven; do tar -C dist -czf "release/ticklease-$folder.tar.gz" "$folder"; done
          cd release && sha256sum -- * >SHA256SUMS
      - uses: actions/upload-artifact@v5
        with:
          name: release
          path: release

  # Nothing checks these packages, so they are kept for trying out, and are not in the release.
  macos:
    runs-on: macos-15
    continue-on-error: true
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Install the toolchains
        run: |
          rustup default 1.95
          brew install protobuf
      - run: make dist TARGETS="macos-aarch64 macos-x86_64"
      - uses: actions/upload-artifact@v5
        with:
          name: macos
          path: dist

  image:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: docker build --tag ticklease .
      - run: docker run --rm ticklease tick check --url sqlite:///tmp/check.db --every 1h -- /ticklease --version

  draft:
    if: github.ref_type == 'tag'
    needs: [linux, image]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v6
        with:
          name: release
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --title "$GITHUB_REF_NAME" -- *
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
