fn main() -> std::process::ExitCode {
    onebit_pins::registry_main()
}
