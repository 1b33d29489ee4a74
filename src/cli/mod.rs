//! The command line: parse, call, print.

pub fn main() -> std::process::ExitCode {
    std::process::ExitCode::from(2)
}
