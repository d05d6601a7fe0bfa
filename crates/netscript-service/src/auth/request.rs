//! What the two ports get to see.

use std::borrow::Cow;
use std::fmt;

use http::header::{AUTHORIZATION, AsHeaderName};
use http::{HeaderMap, Method};
use netscript_core::contract::find_cookie;

use super::{Coverage, Principal, Scheme};
use crate::{Access, CredentialSource, ProcedureInfo};

/// A request without its body, for an [`Authenticator`](super::Authenticator).
#[derive(Clone, Copy)]
pub struct AuthnRequest<'a> {
    method: &'a Method,
    path: &'a str,
    headers: &'a HeaderMap,
    /// The cookies that are defended against other sites. `None` unless a service asks.
    #[cfg_attr(not(feature = "jwt"), allow(dead_code))]
    pub(super) defended: Option<&'a [String]>,
}

impl<'a> AuthnRequest<'a> {
    /// A request, for testing an authenticator.
    pub const fn new(method: &'a Method, path: &'a str, headers: &'a HeaderMap) -> Self {
        Self { method, path, headers, defended: None }
    }

    /// The method.
    pub const fn method(&self) -> &'a Method {
        self.method
    }

    /// The decoded path.
    pub const fn path(&self) -> &'a str {
        self.path
    }

    /// All the headers.
    pub const fn headers(&self) -> &'a HeaderMap {
        self.headers
    }

    /// A header's value. Those of a repeated header are joined with `, `.
    pub fn header(&self, name: impl AsHeaderName) -> Option<Cow<'a, str>> {
        let lines = self.headers.get_all(name).into_iter().map(|line| {
            // Text that is not UTF-8 is Latin-1, which keeps distinct values distinct.
            let latin_1 = || line.as_bytes().iter().copied().map(char::from).collect();
            str::from_utf8(line.as_bytes()).map_or_else(|_| Cow::Owned(latin_1()), Cow::Borrowed)
        });
        lines.reduce(|all, line| format!("{all}, {line}").into())
    }

    /// The value of the first cookie with this name, not decoded.
    pub fn cookie(&self, name: &str) -> Option<&'a str> {
        find_cookie(self.headers, name)
    }

    /// The token in `Authorization: Bearer <token>`.
    pub fn bearer(&self) -> Option<Cow<'a, str>> {
        self.authorization("bearer")
    }

    /// What the request has at `source`, unless that is empty.
    pub fn credential(&self, source: &CredentialSource) -> Option<Cow<'a, str>> {
        let whole = match source {
            CredentialSource::Authorization(scheme) => return self.authorization(scheme),
            CredentialSource::Cookie(name) => self.cookie(name)?.into(),
            header => self.header(header.name())?,
        };
        part_of(whole, |value| Some(value.trim()))
    }

    fn authorization(&self, wanted: &str) -> Option<Cow<'a, str>> {
        part_of(self.header(AUTHORIZATION)?, |value| {
            let (scheme, token) = value.trim_start().split_once(char::is_whitespace)?;
            scheme.eq_ignore_ascii_case(wanted).then(|| token.trim())
        })
    }

    /// The bearer token or, only if there is no `Authorization`, the `X-API-Key`.
    pub(super) fn token(&self) -> Option<(Cow<'a, str>, Scheme)> {
        if self.headers.get_all(AUTHORIZATION).iter().any(|line| !line.is_empty()) {
            return Some((self.bearer()?, Scheme::Bearer));
        }
        Some((part_of(self.header("x-api-key")?, |key| Some(key.trim()))?, Scheme::ApiKey))
    }
}

/// The part of `text` that `pick` chooses, unless that is empty.
fn part_of(text: Cow<'_, str>, pick: impl Fn(&str) -> Option<&str>) -> Option<Cow<'_, str>> {
    let part: Cow<'_, str> = match text {
        Cow::Borrowed(text) => pick(text)?.into(),
        Cow::Owned(text) => pick(&text)?.to_owned().into(),
    };
    (!part.is_empty()).then_some(part)
}

// The headers hold credentials.
impl fmt::Debug for AuthnRequest<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "AuthnRequest({} {:?})", self.method, self.path)
    }
}

/// An authenticated request, for an [`Authorizer`](super::Authorizer).
#[derive(Clone, Copy, Debug)]
pub struct AuthzRequest<'a> {
    pub(super) principal: &'a Principal,
    pub(super) method: &'a Method,
    pub(super) path: &'a str,
    pub(super) encoded_path: &'a str,
    pub(super) procedure: Option<&'a ProcedureInfo>,
    pub(super) access: Option<&'a Access>,
    /// `None` unless a service asks.
    pub(super) coverage: Option<&'a Coverage>,
}

impl<'a> AuthzRequest<'a> {
    /// A request that matches no procedure, for testing an authorizer.
    pub const fn new(principal: &'a Principal, method: &'a Method, path: &'a str) -> Self {
        Self {
            principal,
            method,
            path,
            encoded_path: path,
            procedure: None,
            access: None,
            coverage: None,
        }
    }

    /// The same request as a call of `procedure`, for testing an authorizer.
    #[must_use]
    pub const fn with_procedure(self, procedure: &'a ProcedureInfo) -> Self {
        Self { procedure: Some(procedure), access: procedure.access(), ..self }
    }

    /// The caller.
    pub const fn principal(&self) -> &'a Principal {
        self.principal
    }

    /// The HTTP method; `GET` for a `HEAD` that runs a `GET` procedure. Over RPC, `POST`, `PUT`,
    /// `PATCH` and `DELETE` all call any procedure, so rules are safer on [`procedure`](Self::procedure).
    pub const fn method(&self) -> &'a Method {
        self.method
    }

    /// The decoded path.
    pub const fn path(&self) -> &'a str {
        self.path
    }

    /// The path as it was sent, with dot segments resolved.
    pub const fn encoded_path(&self) -> &'a str {
        self.encoded_path
    }

    /// The procedure that will run, whichever protocol or alias reached it.
    pub const fn procedure(&self) -> Option<&'a ProcedureInfo> {
        self.procedure
    }
}
