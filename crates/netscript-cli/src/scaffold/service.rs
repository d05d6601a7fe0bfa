//! `netscript service add`.

use anyhow::{Context, Result, ensure};

use super::{DatabaseOptions, Plan, append_to_config, auth, render, template};
use crate::name::ServiceName;
use crate::text::say;
use crate::workspace::{CONFIG_FILE, Config, Workspace};

const FIRST_PORT: u16 = 3000;

pub(crate) fn add_service(
    workspace: &Workspace,
    name: &ServiceName,
    database: DatabaseOptions,
) -> Result<()> {
    let Workspace { root, config } = workspace;
    ensure!(
        !config.services.contains_key(name),
        "{CONFIG_FILE} already has a service `{name}`; choose another name"
    );
    let mut plan = Plan::new(root);
    generate(&mut plan, config, name, database)?;
    if let Some(auth) = &config.auth {
        auth::reconcile(&mut plan, auth, config.services.keys().chain([name]))?;
    }
    plan.apply()?;
    database.advise(name);
    if config.auth.is_none() {
        say(format_args!("\n`{name}` is public until you run `netscript auth install`."));
    }
    Ok(())
}

/// Plans a service with the public opt-out.
pub(super) fn generate(
    plan: &mut Plan,
    config: &Config,
    name: &ServiceName,
    database: DatabaseOptions,
) -> Result<()> {
    let is_free = |port: &u16| config.services.values().all(|service| service.port != *port);
    let port = (FIRST_PORT..=u16::MAX).find(is_free).context("every port is taken")?.to_string();
    let (module, url) = (name.module(), database.url(name));
    let names = [
        ("name", name.as_str()),
        ("module", &module),
        ("router", &name.router()),
        ("trait", &name.contract_trait()),
        ("port", &port),
        ("url", &url),
        ("reason", super::opt_out::REASON),
    ];
    let values = [&names[..], &database.values()].concat();
    for (path, template) in [
        ("contracts/src/v1/{{module}}.rs", template!("service/contract.rs")),
        ("services/{{name}}/Cargo.toml", template!("service/Cargo.toml")),
        ("services/{{name}}/build.rs", template!("service/build.rs")),
        ("services/{{name}}/migrations/0001_items.sql", template!("service/items.sql")),
        ("services/{{name}}/src/commands.rs", template!("service/commands.rs")),
        ("services/{{name}}/src/handlers.rs", template!("service/handlers.rs")),
        ("services/{{name}}/src/main.rs", template!("service/main.rs")),
        ("services/{{name}}/src/tests.rs", template!("service/tests.rs")),
    ] {
        plan.create(render(path, &values), render(template, &values))?;
    }
    plan.edit("contracts/src/v1/mod.rs", |text| Ok(with_module(text, &module)))?;
    let table = format!("[services.{name}]\nport = {port}\nenv.DATABASE_URL = \"{url}\"\n");
    append_to_config(plan, &table)
}

/// Declares a module where rustfmt would have it, but never between an item and its attributes.
fn with_module(text: &str, module: &str) -> String {
    let declaration = format!("pub mod {module};");
    let mut lines: Vec<_> = text.split_terminator('\n').collect();
    if lines.iter().any(|line| line.trim() == declaration) {
        return text.to_owned();
    }
    fn declared(line: &str) -> Option<&str> {
        line.strip_prefix("pub mod ")?.trim_end().strip_suffix(';')
    }
    let follows = |at: usize| declared(lines[at]).is_some_and(|other| other > module);
    let is_bare =
        |at: usize| at == 0 || lines[at - 1].trim().is_empty() || declared(lines[at - 1]).is_some();
    match (0..lines.len()).find(|&at| follows(at) && is_bare(at)) {
        Some(at) => lines.insert(at, &declaration),
        None if is_bare(lines.len()) => lines.push(&declaration),
        None => lines.extend(["", &declaration]),
    }
    lines.join("\n") + "\n"
}
