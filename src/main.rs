fn main() -> std::process::ExitCode {
    errand::main()
}
