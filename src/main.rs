fn main() -> std::process::ExitCode {
    scicube_cli::main(scicube::program())
}
