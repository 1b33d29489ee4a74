name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  # The image is the Debian that .ci/run installs its tools on. The suites of real CLIs make a
  # network namespace and the full-disk test mounts a file system, hence --privileged.
  everything:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    container:
      image: rust:1.95-trixie
      options: --privileged --init
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 20
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: rustup component add clippy rustfmt
      - run: git config --system --add safe.directory '*'
      - run: bash .ci/run

  macos:
    runs-on: macos-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: cargo run --locked -- demo "$RUNNER_TEMP/demo"
      - name: The unit tests and the scenarios
        run: cargo test --locked --no-fail-fast
      - name: The real CLIs, against the mock model
        if: ${{ !cancelled() }}
        env:
          ROLL_TEST_AGENTS: ${{ runner.temp }}/agents/bin
        run: |
          bash .ci/install-agents "$RUNNER_TEMP/agents"
          cargo test --locked --test roll real_agents -- --ignored
