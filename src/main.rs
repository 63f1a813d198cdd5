//! The `errflow` command.

fn main() -> std::process::ExitCode {
    errflow::run(std::env::args_os().collect()).into()
}
