#!/bin/sh
# Packs the programs that cargo's JSON messages name, and their data: pack.sh MESSAGES TARGET
set -eu
bundle="$2/gpu-bundle"
most_bytes=$((64 << 20))

rm -rf "$bundle"
mkdir -p "$bundle/bin" "$bundle/tests"
grep -o '"executable":"[^"]*"' "$1" | cut -d'"' -f4 | sort -u | while read -r program; do
    case "$program" in
    */examples/gpu_report) cp "$program" "$bundle/bin" ;;
    */deps/core-* | */deps/scicube-*)
        name=${program##*/}
        cp "$program" "$bundle/bin/test-${name%-*}"
        ;;
    esac
done
ln -s gpu_report "$bundle/bin/scicube"
cp -r tests/data "$bundle/tests"
cp benches/gpu_report/run benches/gpu_report/cupy_baselines.py LICENSE-* "$bundle"
cp docs/gpu.md "$bundle/README.md"

# Each program holds LLVM, and two hold all the plugins. A dictionary as long as all three stores those once.
tar -C "$2" --sort=name -cf - gpu-bundle | xz --threads=1 --lzma2=preset=6,dict=512MiB,pb=0 >"$bundle.tar.xz"
bytes=$(wc -c <"$bundle.tar.xz")
echo "$bundle.tar.xz: $bytes bytes"
[ "$bytes" -le "$most_bytes" ] || { echo "that is over $most_bytes" >&2 && exit 1; }
