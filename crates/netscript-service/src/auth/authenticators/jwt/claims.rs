use serde_json::Value;

use super::Claims;
use crate::{Principal, Scheme};

/// Where in a token the parts of a principal are.
#[derive(Clone, Debug)]
pub(super) struct ClaimNames {
    pub(super) subject: String,
    /// `None` for `scope`, or else `scp`.
    pub(super) scopes: Option<String>,
    pub(super) roles: String,
}

impl Default for ClaimNames {
    fn default() -> Self {
        Self { subject: "sub".into(), scopes: None, roles: "roles".into() }
    }
}

impl ClaimNames {
    /// `None` if the token names no subject.
    pub(super) fn principal(&self, claims: Claims) -> Option<Principal> {
        let subject = find(&claims, &self.subject)?.as_str().filter(|s| !s.trim().is_empty())?;
        let scopes = match self.scopes_in(&claims) {
            Some(Value::String(all)) => all.split_ascii_whitespace().collect(),
            list => texts(list),
        };
        let principal = Principal::new(subject)
            .with_scheme(Scheme::Bearer)
            .with_scopes(scopes)
            .with_roles(texts(find(&claims, &self.roles)));
        Some(principal.with_claims(claims))
    }

    /// The claims from which [`principal`](Self::principal) gives this one back.
    pub(super) fn of(&self, principal: &Principal) -> Result<Claims, &'static str> {
        let (scopes, roles) = (principal.scopes(), principal.roles());
        if principal.subject().trim().is_empty() {
            return Err("a token needs a subject that is not blank");
        }
        if scopes.iter().any(|scope| scope.is_empty() || scope.contains(char::is_whitespace)) {
            return Err("a scope in a token must be one word");
        }
        let mut claims = principal.claims().clone();
        claims.insert(self.subject.clone(), principal.subject().into());
        // Also written when empty, if one of the principal's own claims would grant something.
        if !scopes.is_empty() || self.scopes_in(&claims).is_some() {
            claims
                .insert(self.scopes.as_deref().unwrap_or("scope").into(), scopes.join(" ").into());
        }
        if !roles.is_empty() || find(&claims, &self.roles).is_some() {
            claims.insert(self.roles.clone(), roles.into());
        }
        Ok(claims)
    }

    fn scopes_in<'a>(&self, claims: &'a Claims) -> Option<&'a Value> {
        self.scopes.as_ref().map_or(usual_scopes(claims), |name| find(claims, name))
    }
}

fn usual_scopes(claims: &Claims) -> Option<&Value> {
    claims.get("scope").or(claims.get("scp"))
}

/// Whether this claim is `audience`, or a list with it.
pub(super) fn names(claims: &Claims, claim: &str, audience: &str) -> bool {
    texts(find(claims, claim)).contains(&audience)
}

/// What an issuer has made a token for. It signs them all with the same keys.
#[derive(PartialEq)]
pub(super) enum Purpose {
    Access,
    /// It tells a client who has signed in.
    Identity,
    /// Such as a logout or a refresh.
    Other,
}

impl Purpose {
    /// `media_type` is the header's `typ`.
    pub(super) fn of(media_type: Option<&str>, claims: &Claims) -> Self {
        let media_type = media_type.unwrap_or_default().to_ascii_lowercase();
        let media_type = media_type.trim_start_matches("application/");
        let stated = ["token_use", "typ"].iter().filter_map(|name| claims.get(*name)?.as_str());
        let stated: Vec<_> = stated.map(str::to_ascii_lowercase).collect();
        let is = |kinds: &[&str]| stated.iter().any(|kind| kinds.contains(&kind.as_str()));
        let has = |name| claims.contains_key(name);
        let is_id = media_type == "id_token+jwt" || is(&["id", "id_token"]);
        let is_access =
            media_type == "at+jwt" || is(&["access", "bearer"]) || usual_scopes(claims).is_some();
        if is(&["refresh", "offline", "logout"])
            || claims.get("events").is_some_and(Value::is_object)
            || (media_type.ends_with("+jwt") && media_type != "at+jwt" && !is_id)
        {
            Self::Other
        } else if is_id || has("at_hash") || has("c_hash") || (has("nonce") && !is_access) {
            Self::Identity
        } else {
            Self::Access
        }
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
