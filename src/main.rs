fn main() -> std::process::ExitCode {
    roll::run()
}
