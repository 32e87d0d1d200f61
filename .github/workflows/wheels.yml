name: wheels

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  # memprof uses more than the stable ABI, so each Python has a wheel of its own.
  wheel:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, windows-2025, macos-15]
        python: ["3.11", "3.12", "3.13", "3.14", "3.15"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    env:
      RUSTUP_TOOLCHAIN: "1.95.0"
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: rustup toolchain install --profile minimal 1.95.0
      - run: python -m pip install --requirement xtask/locks/cross.txt
      - name: Build for any Linux with glibc 2.28
        if: runner.os == 'Linux'
        run: maturin build --locked --release --strip -i python --out dist --zig --compatibility manylinux_2_28
      - name: Build
        if: runner.os != 'Linux'
        run: maturin build --locked --release --strip -i python --out dist
      - run: python -m pip install --only-binary=numba,llvmlite,numpy --requirement xtask/locks/numba.txt dist/*.whl
      - name: Use Numba, refnanny and memprof
        env:
          JITKIT_NUMBA: all
          JITKIT_CACHE_DIR: ${{ runner.temp }}/cache
        run: |
          python tests/hosts/wheel_check.py cold
          python tests/hosts/wheel_check.py warm
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.os }}-${{ matrix.python }}
          path: dist/*.whl
