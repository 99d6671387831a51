# Runs .ci/run on each pull request, and on main, whose cache the pull requests start from.
# NOT RUN YET: it has been checked with actionlint, and no more.
name: ci

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  run:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    env:
      RUSTUP_TOOLCHAIN: "1.95"
      # One crate of the AWS SDK takes 8 GB to compile, so little should run beside it.
      CARGO_BUILD_JOBS: "2"
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - name: Install Rust
        run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt

      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"

      # The sandbox installs etcd and Kubernetes with it.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none

      - uses: actions/cache@v4
        with:
          path: |
            ~/.cargo/registry
            ~/.cache/eksact/target
            ~/.cache/eksact/kubernetes
          key: ci-${{ env.RUSTUP_TOOLCHAIN }}-${{ hashFiles('Cargo.lock', 'Cargo.toml', '.ci/profile.toml') }}
          restore-keys: ci-${{ env.RUSTUP_TOOLCHAIN }}-

      - run: .ci/run
