#!/bin/sh
# Prepares this machine to build scicube: with --tests to test it, with --hip for that feature. Safe to repeat.
set -eu

llvm_packages="llvm-22-dev libpolly-22-dev libzstd-dev zlib1g-dev libxml2-dev"
vulkan_packages="mesa-vulkan-drivers libvulkan1"
# CubeCL's build script downloads LLVM into this folder unless the marker file is there.
llvm_home="${XDG_DATA_HOME:-$HOME/.local/share}/tracel/tracel-llvm-23.1.0-4"
llvm_marker="$llvm_home/.tracel-llvm-installed"

say() { echo "setup: $*" >&2; }

# Prints those of the given Debian packages that are not installed.
missing() {
    for package in "$@"; do
        dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || printf '%s ' "$package"
    done
}

# Succeeds if the given packages are installed, or could be installed now.
provide() {
    command -v dpkg-query >/dev/null || return 1
    wanted=$(missing "$@")
    [ -n "$wanted" ] || return 0
    [ "$(id -u)" = 0 ] || return 1
    apt-get update -qq >&2 || return 1
    # shellcheck disable=SC2086 # One word a package.
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $wanted >/dev/null || return 1
    say "installed ${wanted% }; to remove: apt-get autoremove ${wanted% }"
}

point_cubecl_at_debians_llvm() {
    mkdir -p "$llvm_home/bin"
    cat >"$llvm_home/bin/llvm-config" <<'SHIM'
#!/bin/sh
# CubeCL would turn the path of libz3 into "-llibz3". Nothing needs that library.
llvm-config-22 "$@" | sed 's#[^ ]*/libz3\.so##'
SHIM
    chmod +x "$llvm_home/bin/llvm-config"
    : >"$llvm_marker"
    say "made $llvm_home, which points CubeCL at Debian's LLVM 22; to remove: rm -r '$llvm_home'"
}

if ! command -v cargo >/dev/null; then
    say "cargo is missing: install Rust 1.95 or later (https://rustup.rs)"
    exit 1
fi

if [ ! -e "$llvm_marker" ] || grep -qs llvm-config-22 "$llvm_home/bin/llvm-config"; then
    # shellcheck disable=SC2086
    if provide $llvm_packages; then
        [ -e "$llvm_marker" ] || point_cubecl_at_debians_llvm
    elif [ -e "$llvm_marker" ]; then
        say "$llvm_home points at an LLVM 22 that is gone: install $llvm_packages, or remove that folder"
        exit 1
    else
        say "Debian's LLVM 22 is not at hand, so the build will download CubeCL's own LLVM"
        say "(on Linux into $llvm_home; delete that folder to remove it)"
    fi
fi

# shellcheck disable=SC2086
if [ "${1:-}" = --tests ] && [ "$(uname)" = Linux ] && ! provide $vulkan_packages; then
    say "the wgpu tests need a Vulkan driver, and are skipped without one."
    say "Mesa's software driver will do; on Debian or Ubuntu: sudo apt-get install $vulkan_packages"
fi

if [ "${1:-}" = --hip ] && grep -qs llvm-config-22 "$llvm_home/bin/llvm-config" && ! provide liblld-22-dev; then
    say "with Debian's LLVM, the feature hip needs its linker too: sudo apt-get install liblld-22-dev"
    exit 1
fi
