//! The commands that write a user's workspace.

mod auth;
mod database;
mod framework;
mod opt_out;
mod plan;
mod service;

use std::path::Path;

use anyhow::{Result, ensure};

pub(crate) use auth::install_auth;
pub(crate) use database::DatabaseOptions;
use framework::Framework;
pub(crate) use framework::FrameworkOptions;
use plan::Plan;
pub(crate) use service::add_service;

use crate::name::ServiceName;
use crate::text::say;
use crate::workspace::{CONFIG_FILE, Config};

/// The text of a file under `templates/`.
macro_rules! template {
    ($name:literal) => {
        include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/templates/", $name, ".in"))
    };
}
use template;

pub(crate) fn new_workspace(
    dir: &Path,
    service: &ServiceName,
    database: DatabaseOptions,
    framework: &Framework,
) -> Result<()> {
    ensure!(
        !dir.join(CONFIG_FILE).exists(),
        "{} is a workspace already; add to it with `netscript service add NAME`",
        dir.display()
    );
    let mut plan = Plan::new(dir);
    let values = [
        ("name", service.as_str()),
        ("rust_version", env!("CARGO_PKG_RUST_VERSION")),
        ("contract_source", &framework.dependency("netscript-contract")),
        ("service_source", &framework.dependency("netscript-service")),
    ];
    for (path, template) in [
        (".dockerignore", template!("workspace/dockerignore")),
        (".gitignore", template!("workspace/gitignore")),
        ("Cargo.toml", template!("workspace/Cargo.toml")),
        ("Dockerfile", template!("workspace/Dockerfile")),
        ("README.md", template!("workspace/README.md")),
        (CONFIG_FILE, template!("workspace/netscript.toml")),
        ("contracts/Cargo.toml", template!("workspace/contracts.toml")),
        ("contracts/src/lib.rs", template!("workspace/contracts.rs")),
        ("contracts/src/v1/mod.rs", template!("workspace/v1.rs")),
    ] {
        plan.create(path, render(template, &values))?;
    }
    service::generate(&mut plan, &Config::default(), service, database)?;
    plan.apply()?;
    database.advise(service);
    say(format_args!("\nNext, in {}: `cargo test`, then `netscript dev`.", dir.display()));
    Ok(())
}

/// Fills in each `{{key}}`. A value is never searched for further keys.
fn render(template: &str, values: &[(&str, &str)]) -> String {
    let mut pieces = template.split("{{");
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let filled = piece.split_once("}}").and_then(|(key, rest)| {
            values.iter().find(|(known, _)| *known == key).map(|(_, value)| [value, rest])
        });
        text.extend(filled.unwrap_or(["{{", piece]));
    }
    text
}

/// Adds a table at the end of `netscript.toml`.
fn append_to_config(plan: &mut Plan, table: &str) -> Result<()> {
    plan.edit(CONFIG_FILE, |text| {
        let text = format!("{}\n\n{table}", text.trim_end());
        Config::parse(&text).map(|_| text)
    })
}
