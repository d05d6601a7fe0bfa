//! Development tokens.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::SystemTime;

use anyhow::{Context, Result, bail};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use hmac::{Hmac, KeyInit, Mac};
use netscript_core::codegen::diff::Document;
use serde::Deserialize;
use serde_json::json;
use sha2::Sha256;

use super::{Environment, query};
use crate::secret;
use crate::text::{self, BYTE_ORDER_MARK, printable, warn};
use crate::workspace::{Auth, Workspace};

pub(super) const ISSUER: &str = "netscript-dev";
pub(super) const AUDIENCE: &str = "netscript-dev";

/// Where in a workspace `dev` keeps its token, and the key that signs it.
pub(super) const FILE: &str = ".netscript/token";
pub(super) const KEY_FILE: &str = ".netscript/jwt-secret";

const LIFETIME_DAYS: u64 = 7;

/// What there is to say about signing in.
pub(super) struct Credential {
    pub(super) summary: String,
    /// What differs from one token to the next.
    pub(super) details: String,
}

#[derive(clap::Args)]
pub(super) struct TokenOptions {
    /// The subject of the development token.
    #[arg(long, default_value = "developer", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    subject: String,
    /// A scope of the token; repeat it for more [default: all that the contracts require]
    #[arg(long = "scope", value_name = "SCOPE")]
    scopes: Vec<String>,
    /// A role of the token; repeat it for more [default: all that the contracts require]
    #[arg(long = "role", value_name = "ROLE")]
    roles: Vec<String>,
}

impl TokenOptions {
    /// Signs and saves a token, and gives what there is to say about it.
    pub(super) fn issue(
        &self,
        environment: &Environment,
        services: impl Iterator<Item = Command>,
    ) -> Result<Credential> {
        let (mut scopes, mut roles) = (BTreeSet::new(), BTreeSet::new());
        for mut service in services {
            if add_needs(&mut service, &mut scopes, &mut roles).is_none() {
                let program = service.get_program().display();
                warn(format_args!(
                    "`{program} --openapi` gave no document; pass its scopes and roles with --scope and --role"
                ));
            }
        }
        let (scopes, roles) = (given_or(&self.scopes, scopes), given_or(&self.roles, roles));
        let token = sign(&environment.jwt_secret, &self.subject, &scopes, &roles)?;
        // Only a new file is sure to be private. If the old one stays, writing says so.
        let _ = fs::remove_file(&environment.token_file);
        secret::write_private(&environment.token_file, &token)?;
        let subject = printable(&self.subject);
        Ok(Credential {
            summary: format!(
                "A token for {subject}, with the scopes {scopes:?} and the roles {roles:?}."
            ),
            details: format!(
                "\nIt lasts {LIFETIME_DAYS} days, and is also in {FILE}.\n\n  \
                 Authorization: Bearer {token}"
            ),
        })
    }
}

#[derive(clap::Args)]
pub(crate) struct UserOptions {
    /// The user's id.
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    subject: String,
    /// A scope of the token; repeat it for more [default: those of `dev`'s token]
    #[arg(long = "scope", value_name = "SCOPE")]
    scopes: Vec<String>,
    /// A role of the token; repeat it for more [default: those of `dev`'s token]
    #[arg(long = "role", value_name = "ROLE")]
    roles: Vec<String>,
}

impl UserOptions {
    /// A token like the one that `dev` has saved, which stays as it is.
    pub(crate) fn issue(&self, Workspace { root, config }: &Workspace) -> Result<String> {
        if let Some(Auth { remote: Some(remote) }) = &config.auth {
            bail!("the services take only the token of a session that `{remote}` knows");
        }
        let saved = saved_access(&root.join(FILE))
            .with_context(|| format!("there is no token in {FILE}; run `netscript dev` first"))?;
        let scopes = given_or(&self.scopes, saved.scope.split_whitespace().map(String::from));
        sign(&root.join(KEY_FILE), &self.subject, &scopes, &given_or(&self.roles, saved.roles))
    }
}

#[derive(Deserialize)]
struct SavedAccess {
    scope: String,
    roles: Vec<String>,
}

fn saved_access(token_file: &Path) -> Option<SavedAccess> {
    let token = fs::read_to_string(token_file).ok()?;
    serde_json::from_slice(&URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?).ok()
}

fn given_or(given: &[String], default: impl IntoIterator<Item = String>) -> Vec<String> {
    if given.is_empty() { Vec::from_iter(default) } else { given.to_vec() }
}

fn sign(key_file: &Path, subject: &str, scopes: &[String], roles: &[String]) -> Result<String> {
    let now = SystemTime::UNIX_EPOCH.elapsed()?.as_secs();
    let claims = json!({
        "iss": ISSUER,
        "aud": AUDIENCE,
        "sub": subject,
        "scope": scopes.join(" "),
        "roles": roles,
        "iat": now,
        "exp": now + LIFETIME_DAYS * 24 * 60 * 60,
    });
    let key = text::read(key_file)?;
    let key = key.trim_start_matches(BYTE_ORDER_MARK).trim();
    let parts = [json!({ "alg": "HS256", "typ": "JWT" }), claims];
    let message = parts.map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    let signature = Hmac::<Sha256>::new_from_slice(key.as_bytes())?.chain_update(&message);
    Ok(format!("{message}.{}", URL_SAFE_NO_PAD.encode(signature.finalize().into_bytes())))
}

/// Adds the scopes and roles that a service's document requires, if it prints one.
fn add_needs(
    service: &mut Command,
    scopes: &mut BTreeSet<String>,
    roles: &mut BTreeSet<String>,
) -> Option<()> {
    let text = query::printed_by(service, "--openapi").ok()?;
    let mut json = serde_json::from_str(&text).ok()?;
    for access in Document::read(&mut json).ok()?.access() {
        scopes.extend(access.scopes.iter().cloned());
        roles.extend(access.roles.iter().cloned());
    }
    Some(())
}
