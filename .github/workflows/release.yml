# Builds and tries every package. For a tag it then drafts a release with them. It publishes to no registry.
# This workflow has been linted, but has never run.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95"

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - runner: ubuntu-24.04
            targets: x86_64-unknown-linux-gnu aarch64-unknown-linux-gnu x86_64-pc-windows-gnu
          - runner: macos-15
            targets: aarch64-apple-darwin
          - runner: macos-15-intel
            targets: x86_64-apple-darwin
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - name: Test on Linux, and allow the check in an empty root
        if: runner.os == 'Linux'
        run: |
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          cargo test --locked
      - name: Test on macOS
        if: runner.os == 'macOS'
        run: cargo test --locked --lib
      - run: xargs scripts/dist <<<"$TARGETS"
        env:
          TARGETS: ${{ matrix.targets }}
      - uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
        with:
          name: dist-${{ matrix.runner }}
          path: target/dist

  # Each on its real system, with no emulator.
  try:
    needs: build
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, built: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, built: ubuntu-24.04, target: aarch64-unknown-linux-gnu }
          - { runner: windows-2025, built: ubuntu-24.04, target: x86_64-pc-windows-gnu }
          - { runner: macos-15, built: macos-15, target: aarch64-apple-darwin }
          - { runner: macos-15-intel, built: macos-15-intel, target: x86_64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: actions/download-artifact@37930b1c2abaa49bbe596cd826c3c89aef350131 # v7.0.0
        with:
          name: dist-${{ matrix.built }}
          path: dist
      - if: runner.os == 'Linux'
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: |
          .ci/tools/packaging
          python3 scripts/packaging/check_packages.py dist "$TARGET"
          python3 -c 'import shutil, sys; shutil.unpack_archive(sys.argv[1], "unpacked")' dist/*"$TARGET".*
          python3 scripts/packaging/main_job.py unpacked/*/bin/skillhold* written
      - if: runner.os == 'Windows'
        run: python3 scripts/packaging/check_windows.py unpacked/*/bin/skillhold.exe
      - uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
        with:
          name: written-${{ matrix.target }}
          path: written

  release:
    needs: try
    runs-on: ubuntu-24.04
    permissions:
      contents: write # To draft the release.
    steps:
      - uses: actions/download-artifact@37930b1c2abaa49bbe596cd826c3c89aef350131 # v7.0.0
      - name: Require the same locks and archives from every system
        run: for written in written-*; do diff -r written-x86_64-unknown-linux-gnu "$written"; done
      - name: Draft the release
        if: github.ref_type == 'tag'
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          mkdir release
          for dist in dist-*; do cp "$dist"/skillhold-* release; done
          cd release
          # The tag must name the version that was built.
          test -f "skillhold-${GITHUB_REF_NAME#v}.tgz"
          sha256sum skillhold-* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes "See CHANGELOG.md." ./*
