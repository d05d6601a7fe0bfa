//! Who may call a procedure.

use std::collections::BTreeSet;

use serde_json::Value;

use super::dialect::Writer;
use super::{BREAKS_CALLERS, Finding, WEAKENS_ACCESS};
use crate::codegen::extension;
use crate::schema::model::{entries, items};

/// What a procedure asks of its callers.
#[derive(Debug)]
pub struct Access {
    /// As `security` states it.
    credential: Credential,
    /// The names of its security schemes, which in a document of ours say where the credential is.
    schemes: BTreeSet<String>,
    /// `None` if the document's writer does not tell.
    is_internal: Option<bool>,
    /// Whether the document names all its scopes and roles.
    are_needs_known: bool,
    /// The scopes that it names.
    pub scopes: BTreeSet<String>,
    /// The roles that it names.
    pub roles: BTreeSet<String>,
}

/// In order of strictness. Where the contract is silent, the service's own guards decide.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Credential {
    NotNeeded,
    Undeclared,
    Required,
}

impl Access {
    pub(super) fn of(operation: &Value, writer: Writer) -> Self {
        let is_internal = operation[extension::AUDIENCE] == "internal";
        let ways = items(&operation["security"]);
        let credential = match operation.get("security") {
            None => Credential::Undeclared,
            Some(_) if ways.is_empty() || ways.iter().any(|way| entries(way).count() == 0) => {
                Credential::NotNeeded
            }
            Some(_) => Credential::Required,
        };
        let text = |name: &Value| name.as_str().map(str::to_owned);
        let scopes = ways.iter().flat_map(entries).flat_map(|(_, scopes)| items(scopes));
        let schemes = ways.iter().flat_map(entries).filter(|_| writer != Writer::Other);
        Self {
            credential,
            schemes: schemes.map(|(name, _)| name.to_owned()).collect(),
            is_internal: (writer != Writer::Other).then_some(is_internal),
            are_needs_known: credential != Credential::Undeclared
                || writer == Writer::Current
                || (writer == Writer::FirstRelease && !is_internal),
            scopes: scopes.chain(items(&operation[extension::SCOPES])).filter_map(text).collect(),
            roles: items(&operation[extension::ROLES]).iter().filter_map(text).collect(),
        }
    }

    pub(super) fn changes_to(&self, new: &Self) -> Vec<Finding> {
        let mut findings = Vec::new();
        let audiences = self.is_internal.zip(new.is_internal);
        let [before, after] = [self, new].map(|it| match audiences.and(it.is_internal) {
            Some(true) => Credential::Required,
            _ => it.credential,
        });
        if before != after {
            let harm = if after < before { WEAKENS_ACCESS } else { BREAKS_CALLERS };
            let (from, to) = (before.describe(), after.describe());
            findings.push((harm, format!("authentication was {from}, and is now {to}")));
        }
        if !new.schemes.is_empty() {
            findings.extend(self.schemes.difference(&new.schemes).map(|name| {
                (BREAKS_CALLERS, format!("the security scheme `{name}` is no longer accepted"))
            }));
        }
        match audiences {
            Some((true, false)) => {
                findings.push((WEAKENS_ACCESS, "the audience is no longer internal".into()))
            }
            Some((false, true)) => {
                findings.push((BREAKS_CALLERS, "the audience is now internal".into()))
            }
            _ => {}
        }
        if !self.are_needs_known || !new.are_needs_known {
            return findings;
        }
        for (kind, old, new) in
            [("scope", &self.scopes, &new.scopes), ("role", &self.roles, &new.roles)]
        {
            let dropped =
                |name| (WEAKENS_ACCESS, format!("the {kind} `{name}` is no longer required"));
            let added = |name| (BREAKS_CALLERS, format!("the {kind} `{name}` is now required"));
            findings.extend(old.difference(new).map(dropped).chain(new.difference(old).map(added)));
        }
        findings
    }
}

impl Credential {
    const fn describe(self) -> &'static str {
        match self {
            Self::NotNeeded => "not needed",
            Self::Undeclared => "undeclared",
            Self::Required => "required",
        }
    }
}
