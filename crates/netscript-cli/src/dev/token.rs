//! The development token.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;
use std::time::SystemTime;

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use hmac::{Hmac, KeyInit, Mac};
use netscript_core::codegen::diff::Document;
use serde_json::{Value, json};
use sha2::Sha256;

use super::{Environment, query};
use crate::secret;
use crate::text::{self, BYTE_ORDER_MARK, printable, warn};

pub(super) const ISSUER: &str = "netscript-dev";
pub(super) const AUDIENCE: &str = "netscript-dev";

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
        let or_all =
            |given: Vec<String>, all| if given.is_empty() { Vec::from_iter(all) } else { given };
        let (scopes, roles) =
            (or_all(self.scopes.clone(), scopes), or_all(self.roles.clone(), roles));

        let now = SystemTime::UNIX_EPOCH.elapsed()?.as_secs();
        let claims = json!({
            "iss": ISSUER,
            "aud": AUDIENCE,
            "sub": self.subject,
            "scope": scopes.join(" "),
            "roles": roles,
            "iat": now,
            "exp": now + LIFETIME_DAYS * 24 * 60 * 60,
        });
        let key = text::read(&environment.jwt_secret)?;
        let token = sign(&claims, key.trim_start_matches(BYTE_ORDER_MARK).trim())?;
        // Only a new file is sure to be private. If the old one stays, writing says so.
        let _ = fs::remove_file(&environment.token_file);
        secret::write_private(&environment.token_file, &token)?;
        let subject = printable(&self.subject);
        Ok(Credential {
            summary: format!(
                "A token for {subject}, with the scopes {scopes:?} and the roles {roles:?}."
            ),
            details: format!(
                "\nIt lasts {LIFETIME_DAYS} days, and is also in .netscript/token.\n\n  \
                 Authorization: Bearer {token}"
            ),
        })
    }
}

fn sign(claims: &Value, key: &str) -> Result<String> {
    let parts = [&json!({ "alg": "HS256", "typ": "JWT" }), claims];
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
