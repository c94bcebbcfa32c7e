# Pushing a tag such as v0.2.0 builds the packages and attaches them to a release of that name.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  package:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    # Debian 12's C library is the oldest that the packages run on.
    container: rust:1.95-bookworm
    steps:
      - uses: actions/checkout@v5
      - run: make dist
      - name: Check that the tag is the crate's version
        run: test "$(target/release/errand --version)" = "errand ${GITHUB_REF_NAME#v}"
      - name: Install the .deb and run it
        run: |
          apt-get update
          apt-get install -y ./target/dist/*.deb
          errand --version
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: target/dist/*
          if-no-files-found: error

  publish:
    needs: package
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - name: Create the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum errand* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes errand* SHA256SUMS
