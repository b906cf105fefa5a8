fn main() -> std::process::ExitCode {
    scicube_cli::main(pair_counts::program())
}
