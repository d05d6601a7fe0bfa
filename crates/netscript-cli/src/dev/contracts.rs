//! The TypeScript contracts of the web apps.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::{Service, query};
use crate::name::ServiceName;
use crate::text::{self, say, warn};
use crate::workspace::{CONFIG_FILE, Workspace};

/// In the first line of every generated module.
const MARK: &str = "Generated from a Rust contract";

fn wanted(workspace: &Workspace) -> impl Iterator<Item = (&ServiceName, &Path)> {
    let contracts = workspace.config.enabled_apps().flat_map(|(_, app)| &app.contracts);
    contracts.map(|(service, path)| (service, path.as_path()))
}

pub(super) fn check(workspace: &Workspace) -> Result<()> {
    for (service, path) in wanted(workspace) {
        let file = path.display();
        ensure!(
            workspace.config.services.contains_key(service),
            "{CONFIG_FILE} asks for the contract of `{service}` in {file}, but lists no such service"
        );
        ensure!(
            wanted(workspace).all(|(other, its_path)| other == service || its_path != path),
            "{CONFIG_FILE} asks for two contracts in {file}; give each service a file"
        );
    }
    Ok(())
}

/// One that cannot be written keeps no service from running.
pub(super) fn write(
    workspace: &Workspace,
    services: &[Service],
    command: impl Fn(&Service) -> Command,
) {
    for service in services {
        for (_, path) in wanted(workspace).filter(|(name, _)| **name == service.name) {
            match rewrite(&workspace.root.join(path), command(service)) {
                Ok(true) => say(format_args!("wrote {}", path.display())),
                Ok(false) => {}
                Err(error) => warn(format_args!("cannot write {}: {error:#}", path.display())),
            }
        }
    }
}

/// Leaves a file alone that is up to date, so that no bundler reloads for it.
fn rewrite(path: &Path, mut service: Command) -> Result<bool> {
    let is_generated = |text: &str| text.lines().next().is_some_and(|line| line.contains(MARK));
    let module = query::printed_by(&mut service, "--typescript").ok().filter(|it| is_generated(it));
    let program = service.get_program().display();
    let module = module.with_context(|| format!("`{program} --typescript` gave no contract"))?;
    let current = if path.exists() { text::read(path)? } else { String::new() };
    if current == module {
        return Ok(false);
    }
    ensure!(
        current.trim().is_empty() || is_generated(&current),
        "it is a file of yours; move it, or name another in {CONFIG_FILE}"
    );
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(path, module)?;
    Ok(true)
}
