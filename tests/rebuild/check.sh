#!/bin/sh
# A rebuilt plugin must not run its old kernel from the cache.
# usage: check.sh TARGET_FOLDER CARGO_FLAG...
set -eu
program="$1/release/examples/rebuild"
shift
SCICUBE_CACHE_DIR=$(mktemp -d)
export SCICUBE_CACHE_DIR
trap 'rm -r "$SCICUBE_CACHE_DIR"' EXIT

found=
for tally in II III; do
    SCICUBE_TEST_TALLY=$tally cargo build --quiet "$@" --example rebuild
    found="$found $("$program") $("$program") $(find "$SCICUBE_CACHE_DIR" -type f | wc -l)"
done
# For each build: the compiled answer, the cached answer, and the entries so far.
if [ "$found" != " 14 14 1 21 21 2" ]; then
    echo "a rebuilt plugin gave:$found" >&2
    exit 1
fi
