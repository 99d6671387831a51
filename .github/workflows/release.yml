# Builds the command for Linux and macOS, and drafts a release with checksums. Started by hand, it only builds.
# NOT RUN YET: it has been checked with actionlint, and no more.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        # Each is built on its own architecture. On Linux, the runner's glibc (2.35) is the oldest that the binary runs on.
        include:
          - {target: x86_64-unknown-linux-gnu, runner: ubuntu-22.04}
          - {target: aarch64-unknown-linux-gnu, runner: ubuntu-22.04-arm}
          - {target: x86_64-apple-darwin, runner: macos-15-intel}
          - {target: aarch64-apple-darwin, runner: macos-15}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 120
    env:
      TARGET: ${{ matrix.target }}
      RUSTUP_TOOLCHAIN: "1.95"
      MACOSX_DEPLOYMENT_TARGET: "12.0"
      # One crate of the AWS SDK takes 8 GB to compile, so little should run beside it. A smaller runner has to swap.
      CARGO_BUILD_JOBS: "2"
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - name: Install Rust
        run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$TARGET"

      - name: Check that the tag is the crates' version
        if: github.ref_type == 'tag'
        run: |
          version=$(cargo metadata --no-deps --format-version 1 | jq -r '.packages[] | select(.name == "eksact").version')
          if [ "$GITHUB_REF_NAME" != "v$version" ]; then
            echo "::error::the tag is $GITHUB_REF_NAME, but Cargo.toml says $version"
            exit 1
          fi

      - name: Build
        run: cargo build --locked --release --bin eksact --target "$TARGET"

      - name: Try it, in the sandbox
        run: |
          eksact="target/$TARGET/release/eksact"
          "$eksact" sandbox start --no-kubernetes
          "$eksact" apply -f examples/01-first-cluster.yaml --sandbox --yes
          "$eksact" destroy -f examples/01-first-cluster.yaml --sandbox --yes
          "$eksact" sandbox stop

      - name: Pack
        run: |
          mkdir pack
          cp "target/$TARGET/release/eksact" LICENSE README.md pack/
          tar -czf "eksact-$TARGET.tar.gz" -C pack eksact LICENSE README.md

      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: eksact-${{ matrix.target }}.tar.gz
          if-no-files-found: error

  draft:
    if: github.event_name == 'push'
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true

      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum eksact-*.tar.gz > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes eksact-*.tar.gz SHA256SUMS
