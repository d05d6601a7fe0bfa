//! `netscript auth install`.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use toml_edit::{Array, DocumentMut, Item, value};

use super::{Plan, append_to_config, opt_out, render, template};
use crate::name::ServiceName;
use crate::text::say;
use crate::workspace::{Auth, CONFIG_FILE, Workspace};

pub(crate) fn install_auth(workspace: &Workspace, remote: Option<ServiceName>) -> Result<()> {
    let Workspace { root, config } = workspace;
    let mut plan = Plan::new(root);
    let wanted = Auth { remote };
    match &config.auth {
        Some(installed) => ensure!(
            wanted.remote.is_none() || wanted.remote == installed.remote,
            "auth is already installed another way; to switch, set `remote` under [auth] in \
             {CONFIG_FILE}, and change the authenticator in each service's main.rs"
        ),
        None => {
            let remote = wanted.remote.as_ref().map(|name| format!("remote = \"{name}\"\n"));
            let table = "# New services are generated with guards.\n[auth]\n";
            append_to_config(&mut plan, &(table.to_owned() + &remote.unwrap_or_default()))?;
        }
    }
    reconcile(&mut plan, config.auth.as_ref().unwrap_or(&wanted), config.services.keys())?;
    if plan.is_empty() {
        say("Auth is installed, and there is no opt-out to replace.");
    }
    plan.apply()
}

/// Plans to replace each generated opt-out with guards.
pub(super) fn reconcile<'a>(
    plan: &mut Plan,
    auth: &Auth,
    services: impl Iterator<Item = &'a ServiceName>,
) -> Result<()> {
    for service in services {
        if auth.remote.as_ref() == Some(service) {
            say(format_args!("`{service}` keeps its posture: it cannot ask itself for sessions."));
            continue;
        }
        guard(plan, auth, service).with_context(|| {
            format!("cannot protect the service `{service}`, so nothing was written")
        })?;
    }
    Ok(())
}

fn guard(plan: &mut Plan, auth: &Auth, service: &ServiceName) -> Result<()> {
    let (guards, features): (_, &[_]) = match &auth.remote {
        Some(remote) => {
            (render(template!("auth/remote.rs"), &[("remote", remote.as_str())]), &["client"])
        }
        // With `client`, the service can call the internal procedures of the others.
        None => {
            (render(template!("auth/jwt.rs"), &[("name", service.as_str())]), &["client", "jwt"])
        }
    };
    let dir = Path::new("services").join(service.as_str());
    let mut had_opt_out = false;
    for path in plan.rust_files(&dir.join("src"))? {
        plan.edit(&path, |source| {
            let opt_outs = opt_out::find(source).with_context(|| {
                format!(
                    "write the guards in {} yourself, or give `AuthPolicy::public` a reason of \
                     your own",
                    path.display()
                )
            })?;
            had_opt_out |= !opt_outs.is_empty();
            let mut source = source.to_owned();
            for expression in opt_outs.into_iter().rev() {
                source.replace_range(expression, guards.trim());
            }
            Ok(source)
        })?;
    }
    if had_opt_out {
        let manifest = dir.join("Cargo.toml");
        plan.edit(&manifest, |text| with_features(text, features))
            .with_context(|| format!("cannot turn on {features:?} in {}", manifest.display()))?;
    }
    Ok(())
}

fn with_features(manifest: &str, wanted: &[&str]) -> Result<String> {
    let mut manifest: DocumentMut = manifest.parse()?;
    let dependencies = manifest.get_mut("dependencies").and_then(Item::as_table_like_mut);
    let dependency = dependencies
        .and_then(|dependencies| dependencies.get_mut("netscript-service"))
        .and_then(Item::as_table_like_mut)
        .context("it needs `netscript-service = { workspace = true }` under [dependencies]")?;
    if !dependency.contains_key("features") {
        dependency.insert("features", value(Array::new()));
        dependency.fmt();
    }
    let features = dependency.get_mut("features").and_then(Item::as_array_mut);
    let features = features.context("`features` must be a list")?;
    for feature in wanted {
        if !features.iter().any(|known| known.as_str() == Some(feature)) {
            features.push(*feature);
        }
    }
    Ok(manifest.to_string())
}
