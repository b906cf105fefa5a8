#!/bin/sh
# Type-checks each back end's feature alone, and scicube for Windows and macOS: check_builds.sh FOLDER
# It links nothing. FOLDER gets the build, and conda-forge's Rust with those systems' standard libraries.
set -eu
mkdir -p "$1"
folder=$(cd "$1" && pwd)
toolchain="$folder/toolchain"
windows=x86_64-pc-windows-msvc
macos=aarch64-apple-darwin

if ! command -v micromamba >/dev/null; then
    echo "SKIPPED the other builds: they need micromamba" >&2
    exit 0
fi
[ -x "$toolchain/bin/rustc" ] || micromamba create --yes --quiet --prefix "$toolchain" --override-channels \
    --channel conda-forge rust=1.96 rust-std-$windows rust-std-$macos
export CARGO_TARGET_DIR="$folder" RUSTC="$toolchain/bin/rustc" CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=cc

check() {
    echo "cargo check $*"
    cargo check --locked --quiet "$@"
}

for feature in cpu cuda wgpu vulkan hip; do
    check --package scicube-core --no-default-features --features "$feature,f32"
done

# These keep build scripts from fetching LLVM and from compiling C for another system.
export DOCS_RS=1 TARGET_CC="$folder/no-cc" TARGET_AR="$folder/no-cc"
cat >"$TARGET_CC" <<'SHIM'
#!/bin/sh
for word; do case "$word" in *.o | *.a | *.lib) : >>"/${word#*/}" ;; esac; done
SHIM
chmod +x "$TARGET_CC"
check --target $windows
check --target $macos
check --target $macos --package scicube-core --no-default-features --features metal,f32
