//! Builds the services with Cargo.

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{fmt, io, thread};

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;

use super::POLL_INTERVAL;
use crate::workspace::{CONFIG_FILE, Workspace};

/// Cargo has failed, and has said why.
#[derive(Debug)]
pub(super) struct DoesNotBuild;

impl fmt::Display for DoesNotBuild {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("the services do not build; see Cargo's messages above")
    }
}

/// Cargo's message about a program that it has built.
#[derive(Deserialize)]
struct Artifact {
    target: Target,
    executable: PathBuf,
}

#[derive(Deserialize)]
struct Target {
    name: String,
}

/// The program of each service, in the order of their names.
pub(super) fn programs(
    workspace: &Workspace,
    is_cancelled: &dyn Fn() -> bool,
) -> Result<Vec<PathBuf>> {
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
        .args(["build", "--workspace", "--bins", "--message-format=json-render-diagnostics"])
        .current_dir(&workspace.root)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .spawn()
        .context("cannot run `cargo`; install Rust, or put it on the PATH")?;
    let stdout = cargo.stdout.take();
    let messages = thread::spawn(move || stdout.map_or(Ok(String::new()), io::read_to_string));
    while cargo.try_wait()?.is_none() {
        if is_cancelled() {
            cargo.kill()?;
        }
        thread::sleep(POLL_INTERVAL);
    }
    ensure!(cargo.wait()?.success(), DoesNotBuild);

    let messages = messages.join().map_err(|_| anyhow!("cannot read Cargo's messages"))??;
    let mut built: HashMap<_, _> = messages
        .lines()
        .filter_map(|message| serde_json::from_str(message).ok())
        .map(|Artifact { target, executable }| (target.name, executable))
        .collect();
    let program = |name: &str| {
        built.remove(name).with_context(|| {
            format!("Cargo built no program `{name}`; add one, or remove it from {CONFIG_FILE}")
        })
    };
    workspace.config.services.keys().map(|name| name.as_str()).map(program).collect()
}
