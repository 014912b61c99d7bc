fn main() -> std::process::ExitCode {
    onebit_pins::main()
}
