//! Builds the services with Cargo.

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::workspace::{CONFIG_FILE, Workspace};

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
pub(super) fn programs(workspace: &Workspace) -> Result<Vec<PathBuf>> {
    let output = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
        .args(["build", "--workspace", "--bins", "--message-format=json-render-diagnostics"])
        .current_dir(&workspace.root)
        .stderr(Stdio::inherit())
        .output()
        .context("cannot run `cargo`; install Rust, or put it on the PATH")?;
    ensure!(output.status.success(), "the services do not build; see Cargo's messages above");

    let messages = output.stdout.split(|byte| *byte == b'\n');
    let mut built: HashMap<_, _> = messages
        .filter_map(|message| serde_json::from_slice(message).ok())
        .map(|Artifact { target, executable }| (target.name, executable))
        .collect();
    let program = |name: &str| {
        built.remove(name).with_context(|| {
            format!("Cargo built no program `{name}`; add one, or remove it from {CONFIG_FILE}")
        })
    };
    workspace.config.services.keys().map(|name| name.as_str()).map(program).collect()
}
