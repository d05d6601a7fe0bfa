//! Who may call a procedure.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{BREAKS_CALLERS, Finding, WEAKENS_ACCESS};
use crate::schema::model::{entries, items};

/// What a procedure asks of its callers.
#[derive(Debug)]
pub struct Access {
    credential: Credential,
    is_internal: bool,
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
    pub(super) fn of(operation: &Value) -> Self {
        let is_internal = operation["x-netscript-audience"] == "internal";
        let ways = items(&operation["security"]);
        let credential = match operation.get("security") {
            _ if is_internal => Credential::Required,
            None => Credential::Undeclared,
            Some(_) if ways.is_empty() || ways.iter().any(|way| entries(way).count() == 0) => {
                Credential::NotNeeded
            }
            Some(_) => Credential::Required,
        };
        let text = |name: &Value| name.as_str().map(str::to_owned);
        let scopes = ways.iter().flat_map(entries).flat_map(|(_, scopes)| items(scopes));
        Self {
            credential,
            is_internal,
            scopes: scopes.filter_map(text).collect(),
            roles: items(&operation["x-netscript-roles"]).iter().filter_map(text).collect(),
        }
    }

    pub(super) fn changes_to(&self, new: &Self) -> Vec<Finding> {
        let mut findings = Vec::new();
        if self.credential != new.credential {
            let harm =
                if new.credential < self.credential { WEAKENS_ACCESS } else { BREAKS_CALLERS };
            let (from, to) = (self.credential.describe(), new.credential.describe());
            findings.push((harm, format!("authentication was {from}, and is now {to}")));
        }
        match (self.is_internal, new.is_internal) {
            (true, false) => {
                findings.push((WEAKENS_ACCESS, "the audience is no longer internal".into()))
            }
            (false, true) => findings.push((BREAKS_CALLERS, "the audience is now internal".into())),
            _ => {}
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
