//! Who may call an operation.

use serde_json::{Map, Value, json};

use super::{present, unless_empty};
use crate::codegen::extension;
use crate::{Access, Authentication, Contract, ProcedureInfo};

/// Whether some procedure says that it reads a credential.
pub(super) fn has_credentials(contract: &Contract) -> bool {
    let mut declared = contract.procedures().iter().filter_map(ProcedureInfo::access);
    declared.any(|access| !access.is_anonymous())
}

pub(super) fn schemes() -> Value {
    json!({ "bearerAuth": { "type": "http", "scheme": "bearer" } })
}

/// The `security` of operations that state none. The service's guards decide on those, so a client
/// should send its credential if it has one.
pub(super) fn of_undeclared(has_credentials: bool) -> Value {
    if has_credentials { json!([{}, { "bearerAuth": [] }]) } else { json!([]) }
}

pub(super) fn describe(access: &Access) -> Map<String, Value> {
    let security = access.authentication().map(|authentication| match authentication {
        Authentication::None => json!([]),
        Authentication::Required => json!([{ "bearerAuth": access.scopes() }]),
        Authentication::Optional => of_undeclared(true),
    });
    let badges = needs(access).map(|(kind, name)| json!({ "name": format!("{kind}: {name}") }));
    present(json!({
        "security": security,
        extension::SCOPES: unless_empty(access.scopes()).filter(|_| security.is_none()),
        extension::ROLES: unless_empty(access.roles()),
        extension::AUDIENCE: access.is_internal().then_some("internal"),
        "x-badges": unless_empty(badges),
    }))
}

/// What a caller needs beyond a credential, as a kind and a name.
pub(super) fn needs(access: &Access) -> impl Iterator<Item = (&'static str, &str)> {
    let scopes = access.scopes().iter().map(|scope| ("scope", scope.as_str()));
    let roles = access.roles().iter().map(|role| ("role", role.as_str()));
    access.is_internal().then_some(("audience", "internal")).into_iter().chain(scopes).chain(roles)
}
