//! Each example runs. They are part of this binary, which spares linking LLVM into each.

use std::process::{ExitCode, Termination};

macro_rules! examples {
    ($($name:ident $path:literal,)+) => {
        $(
            #[path = $path]
            mod $name;

            #[test]
            fn $name() {
                assert_eq!($name::main().report(), ExitCode::SUCCESS);
            }
        )+

        #[test]
        fn none_is_left_out() {
            let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/examples")).unwrap();
            let programs = files.filter(|file| file.as_ref().unwrap().path().is_file());
            assert_eq!(programs.count(), [$($path),+].len());
        }
    };
}

examples! {
    accumulate "../../examples/accumulate.rs",
    bls "../../examples/bls.rs",
    devices "../../examples/devices.rs",
    fft "../../examples/fft.rs",
    kernel "../../examples/kernel.rs",
    lsp "../../examples/lsp.rs",
    matching "../../examples/match.rs",
    mie "../../examples/mie.rs",
    n_body "../../examples/n_body.rs",
    ot "../../examples/ot.rs",
    precision "../../examples/precision.rs",
    reduce "../../examples/reduce.rs",
    shared_memory "../../examples/shared_memory.rs",
    stencil "../../examples/stencil.rs",
    sum_of_squares "../../examples/sum_of_squares.rs",
}
