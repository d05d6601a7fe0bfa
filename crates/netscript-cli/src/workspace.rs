//! A generated workspace, and its `netscript.toml`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::name::ServiceName;
use crate::text;

pub(crate) const CONFIG_FILE: &str = "netscript.toml";

pub(crate) struct Workspace {
    pub(crate) root: PathBuf,
    pub(crate) config: Config,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    pub(crate) services: BTreeMap<ServiceName, Service>,
    pub(crate) apps: BTreeMap<String, WebApp>,
    /// Present once auth is installed.
    pub(crate) auth: Option<Auth>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Service {
    pub(crate) port: u16,
    #[serde(default)]
    pub(crate) env: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct WebApp {
    pub(crate) origin: String,
    enabled: Option<bool>,
    /// Where it keeps the TypeScript contract of each service that it calls.
    #[serde(default)]
    pub(crate) contracts: BTreeMap<ServiceName, PathBuf>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Auth {
    /// The service that knows the sessions. Without one, users bring JWTs.
    pub(crate) remote: Option<ServiceName>,
}

impl Workspace {
    /// The workspace that the current folder is in.
    pub(crate) fn find() -> Result<Self> {
        let root = Self::find_root().with_context(|| {
            format!(
                "there is no {CONFIG_FILE} in this folder or above it; go into a workspace, or \
                 make one with `netscript new DIR`"
            )
        })?;
        Self::at(&root)
    }

    pub(crate) fn at(root: &Path) -> Result<Self> {
        let config = Config::parse(&text::read(&root.join(CONFIG_FILE))?)?;
        Ok(Self { root: root.to_owned(), config })
    }

    pub(crate) fn find_root() -> Option<PathBuf> {
        let here = std::env::current_dir().ok()?;
        here.ancestors().find(|dir| dir.join(CONFIG_FILE).is_file()).map(PathBuf::from)
    }
}

impl Config {
    pub(crate) fn enabled_apps(&self) -> impl Iterator<Item = (&String, &WebApp)> {
        self.apps.iter().filter(|(_, app)| app.enabled != Some(false))
    }

    pub(crate) fn parse(text: &str) -> Result<Self> {
        toml_edit::de::from_str(text).with_context(|| format!("{CONFIG_FILE} is not valid"))
    }
}
