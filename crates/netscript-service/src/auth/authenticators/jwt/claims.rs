use serde_json::Value;

use super::Claims;
use crate::{Principal, Scheme};

/// Where in a token the parts of a principal are.
#[derive(Clone, Debug)]
pub(super) struct ClaimNames {
    pub(super) subject: String,
    pub(super) scopes: String,
    pub(super) roles: String,
}

impl Default for ClaimNames {
    fn default() -> Self {
        Self { subject: "sub".into(), scopes: "scope".into(), roles: "roles".into() }
    }
}

impl ClaimNames {
    /// `None` if the token names no subject.
    pub(super) fn principal(&self, claims: Claims) -> Option<Principal> {
        let subject = find(&claims, &self.subject)?.as_str().filter(|s| !s.trim().is_empty())?;
        let scopes = match find(&claims, &self.scopes) {
            Some(Value::String(all)) => all.split_ascii_whitespace().collect(),
            list => texts(list),
        };
        let principal = Principal::new(subject)
            .with_scheme(Scheme::Bearer)
            .with_scopes(scopes)
            .with_roles(texts(find(&claims, &self.roles)));
        Some(principal.with_claims(claims))
    }
}

/// The whole name is tried first, since a claim can be named by a URL.
fn find<'a>(claims: &'a Claims, name: &str) -> Option<&'a Value> {
    claims.get(name).or_else(|| {
        let mut splits = name.match_indices('.').map(|(at, _)| (&name[..at], &name[at + 1..]));
        splits.find_map(|(outer, inner)| find(claims.get(outer)?.as_object()?, inner))
    })
}

fn texts(claim: Option<&Value>) -> Vec<&str> {
    match claim {
        Some(Value::Array(items)) => items.iter().filter_map(Value::as_str).collect(),
        single => single.and_then(Value::as_str).into_iter().collect(),
    }
}
