#!/bin/sh
# Uses examples/pair-counts as its author would: try-plugin.sh TARGET_FOLDER
set -eu
cd "$(dirname "$0")/../examples/pair-counts"

# The workspace's versions and target folder spare a second build of CubeCL.
cp ../../Cargo.lock .
export CARGO_TARGET_DIR="$1"
plugin="$1/release/pair-counts"

cargo fmt --check
cargo clippy --release --all-targets -- -D warnings
cargo build --release
cargo test --release --lib
cargo bench --bench speed -- --test

"$plugin" list
"$plugin" demo
"$plugin" sample pairs | "$plugin" run pairs -
"$plugin" check --device cpu
"$plugin" bench --size small
"$plugin" demo --precision f16 2>&1 | grep 'turn on the cargo feature `f16`'
