//! Secrets, and the files that hold them.

use std::fs::OpenOptions;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use netscript_service::auth::InstallationSecret;

use crate::workspace::Workspace;

pub(crate) const FILE_VARIABLE: &str = "NETSCRIPT_INSTALLATION_SECRET_FILE";

/// Where in a workspace `dev` keeps its installation secret.
pub(crate) const DEV_FILE: &str = ".netscript/installation-secret";

/// 256 random bits, as text.
pub(crate) fn random() -> Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(|error| anyhow!("cannot get random bytes: {error}"))?;
    Ok(URL_SAFE_NO_PAD.encode(bytes))
}

/// Puts a random secret in a new file.
pub(crate) fn create(path: &Path) -> Result<()> {
    write_private(path, &random()?)
}

/// Writes one line to a new file that only its owner can read.
pub(crate) fn write_private(path: &Path, line: &str) -> Result<()> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let file = options.write(true).create_new(true).open(path);
    match file.and_then(|mut file| file.write_all(format!("{line}\n").as_bytes())) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            bail!("{} already exists; remove it first if you mean to replace it", path.display())
        }
        written => written.with_context(|| format!("cannot write {}", path.display())),
    }
}

pub(crate) fn derive(service: &str, file: Option<PathBuf>) -> Result<String> {
    let of_the_environment =
        || std::env::var_os(FILE_VARIABLE).filter(|path| !path.is_empty()).map(PathBuf::from);
    let of_dev = || Some(Workspace::find_root()?.join(DEV_FILE)).filter(|path| path.exists());
    let file = file.or_else(of_the_environment).or_else(of_dev).with_context(|| {
        format!(
            "there is no installation secret; pass --file, set {FILE_VARIABLE}, or run this in a \
             workspace after `netscript dev`"
        )
    })?;
    Ok(InstallationSecret::from_file(file)?.derive_credential(service)?)
}
