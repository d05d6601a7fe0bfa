//! Who may call an operation.

use serde_json::{Map, Value, json};

use super::{present, unless_empty};
use crate::codegen::extension;
use crate::schema::pascal_case;
use crate::{Access, Authentication, ConfigError, Contract, CredentialSource, ProcedureInfo};

/// Whether some procedure says that it reads a credential.
pub(super) fn has_credentials(contract: &Contract) -> bool {
    let mut declared = contract.procedures().iter().filter_map(ProcedureInfo::access);
    declared.any(|access| !access.is_anonymous())
}

/// The security schemes by their names, of which a caller needs any one.
pub(super) type Schemes = Map<String, Value>;

pub(super) fn schemes(sources: &[CredentialSource]) -> Result<Schemes, ConfigError> {
    let mut schemes = Schemes::new();
    for source in sources {
        source.check()?;
        let key = |place, name: &str| json!({ "type": "apiKey", "in": place, "name": name });
        let (kind, scheme) = match source {
            CredentialSource::Authorization(name) if name.eq_ignore_ascii_case("bearer") => {
                ("Auth", json!({ "type": "http", "scheme": "bearer" }))
            }
            // Generators know no `http` scheme but `bearer` and `basic`.
            CredentialSource::Authorization(name) => {
                let mut scheme = key("header", "Authorization");
                scheme["description"] = format!("`{name}`, a space and the credential.").into();
                ("Auth", scheme)
            }
            CredentialSource::Header(name) => ("Header", key("header", name)),
            CredentialSource::Cookie(name) => ("Cookie", key("cookie", name)),
            CredentialSource::TrustedHeader(_) => continue,
        };
        // `diff` goes by the name, so that says where the credential is.
        let mut name = pascal_case(&source.name().to_lowercase()) + kind;
        name.get_mut(..1).into_iter().for_each(str::make_ascii_lowercase);
        while schemes.get(&name).is_some_and(|known| *known != scheme) {
            name.push('_');
        }
        schemes.insert(name, scheme);
    }
    if schemes.is_empty() { self::schemes(&[CredentialSource::bearer()]) } else { Ok(schemes) }
}

fn ways(schemes: &Schemes, scopes: &[String]) -> impl Iterator<Item = Value> {
    schemes.keys().map(move |name| json!({ name: scopes }))
}

/// The `security` of operations that state none. The service's guards decide on those, so a client
/// should send its credential if it has one.
pub(super) fn of_undeclared(schemes: Option<&Schemes>) -> Value {
    schemes.into_iter().flat_map(|it| [json!({})].into_iter().chain(ways(it, &[]))).collect()
}

pub(super) fn describe(access: &Access, schemes: &Schemes) -> Map<String, Value> {
    let security = access.authentication().map(|authentication| match authentication {
        Authentication::None => json!([]),
        Authentication::Required => ways(schemes, access.scopes()).collect(),
        Authentication::Optional => of_undeclared(Some(schemes)),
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
