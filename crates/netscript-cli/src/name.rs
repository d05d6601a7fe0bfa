//! The name of a service, which is also that of a crate, a module, a trait and a router.

use std::fmt;
use std::str::FromStr;

use heck::{ToKebabCase, ToLowerCamelCase, ToSnakeCase, ToUpperCamelCase};
use serde::Deserialize;

const KEYWORDS: &str = "abstract as async await become box break const continue crate do dyn else \
    enum extern false final fn for gen if impl in let loop macro match mod move mut override priv \
    pub ref return self static struct super trait true try type typeof unsafe unsized use virtual \
    where while yield";

/// The crates that a service depends on, and what Cargo and oRPC's clients keep for themselves.
const TAKEN: &str = "alloc bind build contracts core deps examples incremental mimalloc proc-macro \
    schemars serde sqlx std test to-j-s-o-n to-string tokio value-of";

/// The types that a service has in scope, which the trait of its contract must not hide.
const TYPES: &str = "Access Actor Arc AuthPolicy BigInt BoxError Clone CompositeAuthenticator \
    ConfigError Context Contract ContractAuthorizer Copy CreateItemCommand Date Debug Default \
    Deserialize Drop Err Error Event Events ExecuteCommand Executor File From FromCall Future \
    Handlers InstallationSecret InternalCredential Into Issue Item ItemError ItemId Iterator \
    JsonSchema NewItem Next None Ok Omittable OpenApiOptions Option Patch PostgresStore Principal \
    Procedure ProcedureError Result Router RpcOptions Send Serialize ServiceApp ServiceBuilder \
    ServiceOptions Session Some SqliteStore StaticCredentials String Sync Topic Vec";

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct ServiceName(String);

impl ServiceName {
    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    pub(crate) fn module(&self) -> String {
        self.0.to_snake_case()
    }

    /// As NetScript's generator names a router, and so as its SDK calls it.
    pub(crate) fn router(&self) -> String {
        self.0.to_lower_camel_case()
    }

    pub(crate) fn contract_trait(&self) -> String {
        let name = self.0.to_upper_camel_case();
        if lists(TYPES, &name) { format!("{name}Api") } else { name }
    }
}

fn lists(words: &str, word: &str) -> bool {
    words.split_whitespace().any(|listed| listed == word)
}

fn is_well_formed(name: &str) -> bool {
    let is_word = |word: &str| {
        !word.is_empty() && word.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit())
    };
    name.len() <= 64
        && name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.split('-').all(is_word)
}

impl FromStr for ServiceName {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let name = name.trim();
        if !is_well_formed(name) {
            let example = Some(name.to_kebab_case()).filter(|name| is_well_formed(name));
            return Err(format!(
                "a service name starts with a letter and has up to 64 lower-case letters, digits \
                 and single hyphens, like `{}`",
                example.as_deref().unwrap_or("price-lists")
            ));
        }
        if lists(KEYWORDS, name) || lists(TAKEN, name) || name.starts_with("netscript-") {
            return Err(format!("Rust or the framework already uses `{name}`; try `my-{name}`"));
        }
        Ok(Self(name.to_owned()))
    }
}

impl TryFrom<String> for ServiceName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}

impl fmt::Display for ServiceName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
