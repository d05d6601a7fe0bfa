//! Where a new workspace gets the framework from.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use toml_edit::InlineTable;

#[derive(clap::Args)]
pub(crate) struct FrameworkOptions {
    /// Depend on the framework in this Git repository.
    #[arg(long, value_name = "URL", conflicts_with = "path")]
    git: Option<String>,
    /// With --git, the commit to depend on.
    #[arg(long, requires = "git", conflicts_with = "path")]
    rev: Option<String>,
    /// Depend on the framework in this checkout.
    #[arg(long, value_name = "DIR")]
    path: Option<PathBuf>,
}

pub(crate) enum Framework {
    Git { url: String, rev: Option<String> },
    Checkout(String),
}

/// `.crates.toml`, in which `cargo install` notes the programs of each `name version (source)`.
#[derive(Deserialize)]
struct Installed {
    v1: BTreeMap<String, Vec<String>>,
}

impl FrameworkOptions {
    pub(crate) fn resolve(self) -> Result<Framework> {
        match (self.git, self.path) {
            (Some(url), _) => {
                ensure!(
                    url.contains("://"),
                    "--git takes a URL that starts with https://, ssh:// or file://; for a \
                     folder, pass --path"
                );
                Ok(Framework::Git { url: url.trim().to_owned(), rev: self.rev })
            }
            (None, Some(dir)) => Framework::checkout(&dir),
            (None, None) => Framework::of_this_program().context(
                "cannot tell where this program came from; pass --git URL or --path DIR, the \
                 repository or a checkout of netscript-service",
            ),
        }
    }
}

impl Framework {
    /// The value of a dependency on one of its crates, in TOML.
    pub(super) fn dependency(&self, name: &str) -> String {
        let mut table = InlineTable::new();
        match self {
            Self::Git { url, rev } => {
                table.insert("git", url.into());
                table.extend(rev.iter().map(|rev| ("rev", rev)));
            }
            Self::Checkout(dir) => table.extend([("path", format!("{dir}/crates/{name}"))]),
        }
        table.to_string()
    }

    fn checkout(dir: &Path) -> Result<Self> {
        ensure!(
            dir.join("crates/netscript-service/Cargo.toml").is_file(),
            "{} has no crates/netscript-service; --path takes the top folder of a checkout",
            dir.display()
        );
        let dir = dir.canonicalize()?.into_os_string().into_string();
        dir.ok().map(Self::Checkout).context("Cargo needs a path that is valid UTF-8")
    }

    /// What `cargo install` took this program from, or else the checkout that it was built in.
    fn of_this_program() -> Option<Self> {
        let program = std::env::current_exe().and_then(|path| path.canonicalize()).ok()?;
        match installed_source(&program) {
            Some(source) => Self::from_source(&source),
            None => Self::checkout_around(&program),
        }
    }

    fn checkout_around(path: &Path) -> Option<Self> {
        path.ancestors().find_map(|dir| Self::checkout(dir).ok())
    }

    /// Reads `git+URL?branch=NAME#COMMIT` or `path+file://DIR`.
    fn from_source(source: &str) -> Option<Self> {
        if let Some(dir) = source.strip_prefix("path+file://") {
            let dir = percent_decode_str(dir).decode_utf8().ok()?;
            let dir = if cfg!(windows) { dir.trim_start_matches('/') } else { &dir };
            return Self::checkout_around(Path::new(dir));
        }
        let (url, rev) = source.strip_prefix("git+")?.rsplit_once('#')?;
        let url = url.split('?').next()?;
        // A token in the URL must not end up in a manifest that gets committed.
        let has_credentials = url.starts_with("http") && url.split('/').nth(2)?.contains('@');
        (!has_credentials).then(|| Self::Git { url: url.to_owned(), rev: Some(rev.to_owned()) })
    }
}

fn installed_source(program: &Path) -> Option<String> {
    let record = std::fs::read_to_string(program.parent()?.parent()?.join(".crates.toml")).ok()?;
    let Installed { v1: packages } = toml_edit::de::from_str(&record).ok()?;
    packages.keys().find_map(|package| {
        let (_version, source) = package.strip_prefix("netscript-cli ")?.split_once(" (")?;
        source.strip_suffix(')').map(str::to_owned)
    })
}
