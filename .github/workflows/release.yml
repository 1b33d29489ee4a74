# Builds the binaries for a version tag, and leaves them on a draft release for a person to publish.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        include:
          # An older Debian, because a binary needs at least the glibc that it was built on.
          - {runner: ubuntu-24.04, image: "rust:1.95-bookworm", target: x86_64-unknown-linux-gnu}
          - {runner: ubuntu-24.04-arm, image: "rust:1.95-bookworm", target: aarch64-unknown-linux-gnu}
          - {runner: macos-15-intel, target: x86_64-apple-darwin}
          - {runner: macos-15, target: aarch64-apple-darwin}
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.image }}
    timeout-minutes: 45
    env:
      NAME: roll-${{ github.ref_name }}-${{ matrix.target }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: cargo build --locked --release
      - name: Check that it is the tagged version, and that it delivers
        run: |
          test "$(target/release/roll -v)" = "roll ${GITHUB_REF_NAME#v}"
          target/release/roll demo "$RUNNER_TEMP/demo"
      - name: Pack it with its man page and completions
        run: |
          mkdir "$NAME"
          cp target/release/roll README.md LICENSE "$NAME"
          target/release/roll man >"$NAME/roll.1"
          for shell in bash zsh fish; do
            target/release/roll completions "$shell" >"$NAME/roll.$shell"
          done
          tar -czf "$NAME.tar.gz" "$NAME"
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ env.NAME }}
          path: ${{ env.NAME }}.tar.gz

  draft:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true
      - run: sha256sum roll-*.tar.gz >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes roll-*.tar.gz SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
