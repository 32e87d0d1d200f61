name: ci

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

env:
  CARGO_INCREMENTAL: "0"
  RUSTUP_TOOLCHAIN: "1.95.0"

# No job is --strict: a runner's user is not root and may not mount, so a few tests cannot run.
# Each job's last table names them.
jobs:
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup toolchain install --profile minimal --component clippy,rustfmt 1.95.0
      - run: cargo xtask ci

  native:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, windows-2025, macos-15]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      # It installs the Redis and S3 servers.
      - uses: mamba-org/setup-micromamba@v2
        if: runner.os != 'Windows'
      - run: rustup toolchain install --profile minimal 1.95.0
      - run: cargo xtask matrix native

  # One machine runs three platforms, so that each can load what the others write.
  emulated:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup toolchain install --profile minimal --component clippy 1.95.0
      - run: >-
          sudo apt-get update &&
          sudo apt-get install --yes --no-install-recommends qemu-user gcc-aarch64-linux-gnu
          libc6-dev-arm64-cross gcc-mingw-w64-x86-64-win32 wine wine64
      - run: cargo xtask matrix
