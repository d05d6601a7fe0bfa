//! The `netscript` command, which also answers as `cargo netscript`.

mod dev;
mod diff;
mod name;
mod outbox;
mod scaffold;
mod secret;
mod text;
mod workspace;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

use name::ServiceName;
use text::{say, warn};
use workspace::Workspace;

/// Make, run and check workspaces of typed services.
#[derive(Parser)]
#[command(name = "netscript", version, after_help = FIRST_STEPS)]
enum Command {
    /// Make a workspace with a contracts crate, one service on SQLite, tests and a Dockerfile.
    ///
    /// Without --git or --path, the framework comes from where this program was installed from.
    New {
        /// The folder to make. It may exist; no file in it is overwritten.
        dir: PathBuf,
        /// The name of the first service.
        #[arg(long, value_name = "NAME", default_value = "hello")]
        service: ServiceName,
        #[command(flatten)]
        database: scaffold::DatabaseOptions,
        #[command(flatten)]
        framework: scaffold::FrameworkOptions,
    },
    /// Add services to the workspace.
    #[command(subcommand)]
    Service(ServiceCommand),
    /// Protect the workspace's services.
    #[command(subcommand)]
    Auth(AuthCommand),
    /// Run all services of the workspace, and rebuild them on each change, until Ctrl-C.
    ///
    /// Each service gets its port and variables, the addresses of the others, the origins of the
    /// web apps in netscript.toml, and the keys in .netscript/. Each app gets the TypeScript
    /// contracts that it asks for. A development token is printed once all listen.
    Dev(dev::Options),
    /// Print a development token for another user, while `dev` goes on.
    Token(dev::UserOptions),
    /// Make an installation secret, or derive a service's internal credential from one.
    #[command(subcommand)]
    Secret(SecretCommand),
    /// Look at the events and messages that wait for delivery, and redrive dead letters.
    Outbox(outbox::Options),
    /// Find the changes between two OpenAPI documents that break callers or weaken access.
    ///
    /// A generated service prints its document with `cargo run --bin NAME -- --openapi`.
    #[command(
        after_help = "Exit status: 0 if there is no such change, 1 if there is, 2 if a document cannot be read."
    )]
    Diff {
        /// The document that callers were written against.
        old: PathBuf,
        /// The document that is to replace it.
        new: PathBuf,
    },
}

const FIRST_STEPS: &str = "First steps:
  netscript new shop && cd shop
  netscript service add orders
  netscript auth install
  netscript dev";

#[derive(Subcommand)]
enum ServiceCommand {
    /// Add a service and its versioned contract. It is guarded if auth is installed.
    Add {
        /// Lower-case words joined by hyphens, such as `orders` or `price-lists`.
        name: ServiceName,
        #[command(flatten)]
        database: scaffold::DatabaseOptions,
    },
}

#[derive(Subcommand)]
enum AuthCommand {
    /// Replace each service's generated public opt-out with guards.
    ///
    /// The guards accept the internal credential of the other services and users' JWTs, and enforce
    /// what the contract declares. A posture that you wrote stays as it is.
    Install {
        /// Instead, ask this service's procedure `v1.auth.session` about each bearer token.
        #[arg(long, value_name = "NAME")]
        remote: Option<ServiceName>,
    },
}

#[derive(Subcommand)]
enum SecretCommand {
    /// Make a random installation secret.
    New {
        /// Write it to this new file, which only its owner can read, instead of printing it.
        file: Option<PathBuf>,
    },
    /// Print the bearer token with which the other services call this one.
    Derive {
        /// The name of the service that is called.
        service: String,
        /// The secret's file [default: $NETSCRIPT_INSTALLATION_SECRET_FILE, else that of `dev`]
        #[arg(long)]
        file: Option<PathBuf>,
    },
}

/// Runs a command line, whose first word is the name to show in help.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> ExitCode {
    let command = Command::parse_from(arguments);
    let failure = if matches!(command, Command::Diff { .. }) { 2 } else { 1 };
    run(command).unwrap_or_else(|error| {
        warn(format_args!("error: {error:#}"));
        ExitCode::from(failure)
    })
}

fn run(command: Command) -> Result<ExitCode> {
    match command {
        Command::New { dir, service, database, framework } => {
            scaffold::new_workspace(&dir, &service, database, &framework.resolve()?)?;
        }
        Command::Service(ServiceCommand::Add { name, database }) => {
            scaffold::add_service(&Workspace::find()?, &name, database)?;
        }
        Command::Auth(AuthCommand::Install { remote }) => {
            scaffold::install_auth(&Workspace::find()?, remote)?;
        }
        Command::Dev(options) => dev::run(&Workspace::find()?.root, &options)?,
        Command::Token(user) => text::output(&user.issue(&Workspace::find()?)?)?,
        Command::Secret(SecretCommand::New { file: Some(file) }) => {
            secret::create(&file)?;
            say(format_args!("created {}", file.display()));
        }
        Command::Secret(SecretCommand::New { file: None }) => text::output(&secret::random()?)?,
        Command::Secret(SecretCommand::Derive { service, file }) => {
            text::output(&secret::derive(&service, file)?)?;
        }
        Command::Outbox(options) => outbox::run(options)?,
        Command::Diff { old, new } => return diff::run(&old, &new),
    }
    Ok(ExitCode::SUCCESS)
}
