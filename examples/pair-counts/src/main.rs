fn main() -> std::process::ExitCode {
    scicube_cli::main(scicube_core::Registry::new().with::<pair_counts::PairCounts>())
}
