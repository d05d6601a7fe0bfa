//! The secret that the services of one installation share.

use std::fmt;
use std::io::Read;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use hkdf::Hkdf;
use sha2::Sha256;

use crate::ConfigError;

const MAX_FILE_BYTES: usize = 4096;
const SALT: &[u8] = b"netscript.internal-credential.v1";

/// An installation's secret, from which each service's internal credential is derived.
#[derive(Clone)]
pub struct InstallationSecret(Hkdf<Sha256>);

impl InstallationSecret {
    /// Reads the file named by `NETSCRIPT_INSTALLATION_SECRET_FILE`. Fails if that is unset, and as
    /// [`from_file`](Self::from_file) does.
    pub fn load() -> Result<Self, ConfigError> {
        Self::from_file(std::env::var_os("NETSCRIPT_INSTALLATION_SECRET_FILE").unwrap_or_default())
    }

    /// Reads a text file of at most 4,096 bytes, as [`from_text`](Self::from_text) takes it. Fails
    /// if it cannot be read, is larger, or holds less than 32 bytes.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self, ConfigError> {
        let path = path.as_ref();
        if path.as_os_str().is_empty() {
            return Err(ConfigError::new(
                "Installation secret file is not configured; set NETSCRIPT_INSTALLATION_SECRET_FILE.",
            ));
        }
        Self::from_text(&read_secret_file("Installation secret file", path)?)
    }

    /// The secret is the text's own bytes without the space around it: base64 is not decoded. Fails
    /// if that is less than 32 bytes.
    pub fn from_text(text: &str) -> Result<Self, ConfigError> {
        Self::from_bytes(trim_as_javascript(text).as_bytes())
    }

    /// Takes at least 32 bytes as they are. Fails on fewer.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, ConfigError> {
        let problem = "Installation secret must hold at least 32 bytes of secret material.";
        (bytes.len() >= 32)
            .then(|| Self(Hkdf::new(Some(SALT), bytes)))
            .ok_or(ConfigError::new(problem))
    }

    /// The bearer token that `service`, and no other, accepts from its peers. Fails if the name is
    /// blank, has space around it, or is over 128 characters.
    pub fn derive_credential(&self, service: &str) -> Result<String, ConfigError> {
        let length = service.encode_utf16().count();
        if !(1..=128).contains(&length) || trim_as_javascript(service) != service {
            return Err(ConfigError::new(
                "Internal credential service name must be a non-blank, unpadded string of at most 128 characters.",
            ));
        }
        let mut key = [0; 32];
        self.0.expand(service.as_bytes(), &mut key).map_err(|e| ConfigError::new(e.to_string()))?;
        Ok(format!("nsi1_{}", URL_SAFE_NO_PAD.encode(key)))
    }
}

/// The text in a small file, without the space around it. Errors call the file `name`.
pub(super) fn read_secret_file(name: &str, path: &Path) -> Result<String, ConfigError> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
        // The path stays out: people put the secret itself in the variable by mistake.
        .map_err(|error| ConfigError::new(format!("{name} cannot be read: {error}")))?;
    if bytes.len() > MAX_FILE_BYTES {
        return Err(ConfigError::new(format!("{name} exceeds {MAX_FILE_BYTES} bytes.")));
    }
    let text = str::from_utf8(&bytes).map_err(|_| {
        ConfigError::new(format!("{name} must contain UTF-8 text, such as base64 or hex."))
    })?;
    Ok(trim_as_javascript(text).to_owned())
}

/// TypeScript services read the same file, so both must keep the same characters.
fn trim_as_javascript(text: &str) -> &str {
    text.trim_matches(|c: char| c == '\u{feff}' || (c.is_whitespace() && c != '\u{85}'))
}

impl fmt::Debug for InstallationSecret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("InstallationSecret([REDACTED])")
    }
}
