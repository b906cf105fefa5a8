fn main() -> std::process::ExitCode {
    scicube::cli::main()
}
