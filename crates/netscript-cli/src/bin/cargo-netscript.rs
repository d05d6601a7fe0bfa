//! `cargo netscript`, for a machine on which `netscript` is the TypeScript command.

fn main() -> std::process::ExitCode {
    let mut arguments = std::env::args_os().skip(1).peekable();
    // Cargo passes the name of the subcommand first.
    arguments.next_if(|first| first == "netscript");
    netscript_cli::main(std::iter::once("cargo netscript".into()).chain(arguments))
}
