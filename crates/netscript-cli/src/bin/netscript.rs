//! The `netscript` command.

fn main() -> std::process::ExitCode {
    netscript_cli::main(std::env::args_os())
}
