#!/bin/sh
# Runs a build command so that what it links needs only glibc 2.28: portable.sh FOLDER COMMAND...
# FOLDER is cargo's target folder. It also gets conda-forge's compilers, sysroot and LLVM.
set -eu
mkdir -p "$1"
folder=$(cd "$1" && pwd)
shift
toolchain="$folder/toolchain"
llvm="$folder/share/tracel/tracel-llvm-23.1.0-4"
compiler="$toolchain/bin/x86_64-conda-linux-gnu"

if [ ! -e "$llvm/.tracel-llvm-installed" ]; then
    command -v micromamba >/dev/null || {
        echo "a portable build needs micromamba: see https://mamba.readthedocs.io" >&2
        exit 1
    }
    micromamba create --yes --quiet --prefix "$toolchain" --override-channels --channel conda-forge \
        llvmdev=22.1 lld=22.1 sysroot_linux-64=2.28 gxx_linux-64=14 zlib zstd-static
    # GNU ld cannot link CubeCL's crates in the order that cargo gives them. The kernel cache needs a build id.
    rm "$compiler-ld"
    printf '#!/bin/sh\nexec "%s" --build-id "$@"\n' "$toolchain/bin/ld.lld" >"$compiler-ld"
    chmod +x "$compiler-ld"
    # The linker looks here first and finds only archives, so an old system need not have these.
    mkdir -p "$llvm/bin" "$llvm/lib"
    ln -sf "$toolchain"/lib/libLLVM*.a "$toolchain/lib/libz.a" "$toolchain/lib/libzstd.a" \
        "$("$compiler-g++" -print-file-name=libstdc++.a)" "$llvm/lib"
    cat >"$llvm/bin/llvm-config" <<SHIM
#!/bin/sh
case "\$*" in
*--libdir) echo "$llvm/lib" ;;
*) "$toolchain/bin/llvm-config" "\$@" | sed 's/-lxml2//' ;;
esac
SHIM
    chmod +x "$llvm/bin/llvm-config"
    # The compiler would write this folder's path into every program, as a place to find libraries.
    find "$toolchain/lib/gcc" -type f \( -name specs -o -name conda.specs \) -exec sed -i 's/-rpath [^ }]*//' {} +
    : >"$llvm/.tracel-llvm-installed"
fi

export CARGO_TARGET_DIR="$folder" XDG_DATA_HOME="$folder/share"
export CC="$compiler-gcc" CXX="$compiler-g++" AR="$compiler-ar"
export CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER="$CC"
exec "$@"
