//! Credentials that are signed JWTs.

mod cache;
mod claims;
mod issuer;
mod keys;
mod own_key;
mod signer;

use std::path::Path;
use std::time::Duration;

use jsonwebtoken::crypto::{CryptoProvider, aws_lc};
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Header, Validation, dangerous};
use serde_json::{Map, Value};

use claims::{ClaimNames, Purpose};
use keys::KeyRing;
pub use keys::{JwtAlgorithm, JwtKeys};
pub use signer::JwtSigner;

use super::{Authenticator, AuthnResult, INVALID_CREDENTIAL};
use crate::auth::AuthnRequest;
use crate::auth::secret::read_secret_file;
use crate::support::env;
use crate::{Access, BoxError, ConfigError, CredentialSource, Date, Error, Principal, Scheme};

const MAX_LEEWAY: Duration = Duration::from_secs(86_400);

const UNDEFENDED_COOKIE: &str = "the service does not know that this cookie is a credential, so \
    other sites could use it. An authenticator that holds a `JwtAuthenticator` must also return \
    its `credential_sources()`";

type Claims = Map<String, Value>;

/// Accepts tokens that one issuer has signed for one audience.
///
/// ```
/// use netscript_service::auth::{JwtAuthenticator, JwtKeys};
///
/// let tokens = JwtAuthenticator::new("https://id.example", "orders", JwtKeys::discovered())?
///     .roles_claim("realm_access.roles");
/// # Ok::<(), netscript_service::ConfigError>(())
/// ```
///
/// A token that is no JWT counts as `missing-credential`, which leaves it to the other members of
/// a [`CompositeAuthenticator`](super::CompositeAuthenticator).
#[derive(Clone, Debug)]
#[must_use]
pub struct JwtAuthenticator {
    issuer: String,
    audience: String,
    audience_claim: String,
    accepts_id_tokens: bool,
    keys: KeyRing,
    /// One for each allowed algorithm, since a `Validation` cannot mix their families.
    rules: Vec<Validation>,
    claims: ClaimNames,
    sources: Vec<CredentialSource>,
}

impl JwtAuthenticator {
    /// Checks the options. Keys are not fetched before the first token needs them. Fails if the
    /// issuer or the audience is blank, or if the secret, the private key, the keys' URL or the
    /// algorithms cannot be used.
    pub fn new(issuer: &str, audience: &str, keys: JwtKeys) -> Result<Self, ConfigError> {
        let (issuer, audience) = (issuer.trim(), audience.trim());
        if issuer.is_empty() || audience.is_empty() {
            return Err(ConfigError::new("The JWT issuer and audience must not be blank."));
        }
        // Without this, it would panic if another crate turned on its second provider.
        if CryptoProvider::try_get_default().is_none() {
            let _ = aws_lc::DEFAULT_PROVIDER.install_default();
        }
        let algorithms = keys.checked_algorithms()?;
        let rules = algorithms.iter().map(|&algorithm| {
            let mut rule = Validation::new(algorithm);
            rule.set_required_spec_claims(&["exp", "iss"]);
            rule.set_issuer(&[issuer]);
            rule.validate_aud = false;
            rule.validate_nbf = true;
            rule
        });
        let (rules, claims) = (rules.collect(), ClaimNames::default());
        let authenticator = Self {
            issuer: issuer.into(),
            audience: audience.into(),
            audience_claim: "aud".into(),
            accepts_id_tokens: false,
            keys: keys.open(issuer, &algorithms)?,
            rules,
            claims,
            sources: vec![CredentialSource::bearer()],
        };
        Ok(authenticator.leeway(Duration::from_secs(5)))
    }

    /// Reads `NETSCRIPT_JWT_ISSUER` and `NETSCRIPT_JWT_AUDIENCE`, which are required.
    ///
    /// The key is the text in the file `NETSCRIPT_JWT_SECRET_FILE`, for HS256, or else the private
    /// key in `NETSCRIPT_JWT_PRIVATE_KEY_FILE`. Without either, the keys are those at
    /// `NETSCRIPT_JWT_JWKS_URL`, or else those that the issuer announces.
    /// `NETSCRIPT_JWT_AUDIENCE_CLAIM` sets [`audience_claim`](Self::audience_claim). Fails if a
    /// required variable is unset or a file cannot be read, and as [`new`](Self::new) does.
    pub fn from_env() -> Result<Self, ConfigError> {
        let required =
            |name| env::var(name).ok_or_else(|| ConfigError::new(format!("{name} must be set.")));
        let issuer = required("NETSCRIPT_JWT_ISSUER")?;
        let audience = required("NETSCRIPT_JWT_AUDIENCE")?;
        let file =
            |name| env::var(name).map(|path| read_secret_file(name, Path::new(&path))).transpose();
        let keys = if let Some(secret) = file("NETSCRIPT_JWT_SECRET_FILE")? {
            JwtKeys::secret(secret)
        } else if let Some(pem) = file("NETSCRIPT_JWT_PRIVATE_KEY_FILE")? {
            JwtKeys::private_key(pem)
        } else {
            env::var("NETSCRIPT_JWT_JWKS_URL").map_or(JwtKeys::discovered(), JwtKeys::jwks)
        };
        let claim = env::var("NETSCRIPT_JWT_AUDIENCE_CLAIM");
        Ok(claim.into_iter().fold(Self::new(&issuer, &audience, keys)?, Self::audience_claim))
    }

    /// Looks for the token in these places instead of `Authorization: Bearer`. The first that holds
    /// a JWT counts.
    pub fn read_from(self, sources: impl IntoIterator<Item = CredentialSource>) -> Self {
        Self { sources: sources.into_iter().collect(), ..self }
    }

    /// Looks for the audience in this claim instead of `aud`, such as `client_id` or `azp`.
    pub fn audience_claim(self, name: impl Into<String>) -> Self {
        Self { audience_claim: name.into(), ..self }
    }

    /// Also accepts OpenID ID tokens, for an issuer that gives callers nothing else.
    pub fn accept_id_tokens(self) -> Self {
        Self { accepts_id_tokens: true, ..self }
    }

    /// Reads the subject from this claim instead of `sub`. Dots lead into nested objects.
    pub fn subject_claim(mut self, name: impl Into<String>) -> Self {
        self.claims.subject = name.into();
        self
    }

    /// Reads scopes from this claim instead of `scope` or `scp`: a list, or one text with spaces
    /// between.
    pub fn scopes_claim(mut self, name: impl Into<String>) -> Self {
        self.claims.scopes = Some(name.into());
        self
    }

    /// Reads roles from this claim instead of `roles`: a list, or a single role.
    pub fn roles_claim(mut self, name: impl Into<String>) -> Self {
        self.claims.roles = name.into();
        self
    }

    /// Replaces the 5 s by which clocks may differ when `exp` and `nbf` are checked. At most a day.
    pub fn leeway(mut self, leeway: Duration) -> Self {
        self.rules.iter_mut().for_each(|rule| rule.leeway = leeway.min(MAX_LEEWAY).as_secs());
        self
    }

    /// The principal of a token that came by another way, such as in an input or a link.
    ///
    /// Fails with a 401 whose message is `expired-credential` or `invalid-credential`, or with a
    /// 503 if the issuer's keys cannot be had.
    pub async fn verify(&self, token: &str) -> Result<Principal, Error> {
        let result = self.examine(token).await;
        match result.map_err(|cause| Error::new("SERVICE_UNAVAILABLE").with_cause(cause))? {
            Some(result) => result.outcome.map_err(Error::unauthorized),
            None => Err(Error::unauthorized(INVALID_CREDENTIAL)),
        }
    }

    /// `None` if it is no JWT.
    async fn examine(&self, token: &str) -> Result<Option<AuthnResult>, BoxError> {
        let Ok(unverified) = dangerous::insecure_decode_claims::<Claims>(token) else {
            return Ok(None);
        };
        // Another issuer's token must cause no fetch, and no 503 while our issuer is down.
        if unverified.get("iss").and_then(Value::as_str) != Some(&self.issuer) {
            return Ok(Some(invalid("the issuer is another")));
        }
        self.check_signature(token).await.map(Some)
    }

    async fn check_signature(&self, token: &str) -> Result<AuthnResult, BoxError> {
        let Ok(header) = jsonwebtoken::decode_header(token) else {
            return Ok(invalid("the header is malformed, or its algorithm is unknown"));
        };
        let Some(rule) = self.rules.iter().find(|rule| rule.algorithms == [header.alg]) else {
            return Ok(invalid("the algorithm is not allowed"));
        };
        let keys = self.keys.for_token(&header).await?;
        for key in keys.iter().filter(|key| key.fits(&header)) {
            let error = match jsonwebtoken::decode::<Claims>(token, &key.material, rule) {
                Ok(verified) => return Ok(self.judge(&header, verified.claims, rule.leeway)),
                Err(error) => error,
            };
            return Ok(match error.kind() {
                ErrorKind::InvalidSignature => continue,
                ErrorKind::ExpiredSignature => AuthnResult::reject("expired-credential"),
                ErrorKind::ImmatureSignature => invalid("the token is not valid yet"),
                ErrorKind::MissingRequiredClaim(name) => invalid(&format!("no `{name}` claim")),
                // The library's own text can quote the token.
                _ => invalid("the token is malformed"),
            });
        }
        Ok(invalid("no known key made the signature"))
    }

    /// Takes the claims of a token that is genuine and current.
    fn judge(&self, header: &Header, claims: Claims, leeway_seconds: u64) -> AuthnResult {
        if let Some(cause) = self.objection_to(Purpose::of(header.typ.as_deref(), &claims)) {
            return invalid(cause);
        }
        if !claims::names(&claims, &self.audience_claim, &self.audience) {
            return invalid("the audience is another");
        }
        // The library counts whole seconds, so it accepts the token until the next one begins.
        let expiry = claims.get("exp").and_then(Value::as_f64);
        let expiry = expiry.map(|at| (at.round() + leeway_seconds as f64 + 1.0) * 1000.0);
        let expiry = expiry.and_then(|millis| Date::from_millis(millis as i64).ok());
        match self.claims.principal(claims) {
            Some(principal) => {
                AuthnResult::accept(expiry.into_iter().fold(principal, Principal::with_expiry))
            }
            None => invalid("no subject"),
        }
    }

    const fn objection_to(&self, purpose: Purpose) -> Option<&'static str> {
        match purpose {
            Purpose::Other => Some("it is no access token"),
            Purpose::Identity if !self.accepts_id_tokens => Some("it is an ID token"),
            Purpose::Identity | Purpose::Access => None,
        }
    }
}

impl Authenticator for JwtAuthenticator {
    async fn authenticate(&self, request: AuthnRequest<'_>) -> Result<AuthnResult, BoxError> {
        for source in &self.sources {
            let Some(token) = request.credential(source) else { continue };
            if let (CredentialSource::Cookie(name), Some(defended)) = (source, request.defended)
                && !defended.contains(name)
            {
                return Err(UNDEFENDED_COOKIE.into());
            }
            let Some(mut result) = self.examine(&token).await? else { continue };
            if !matches!(source, CredentialSource::Authorization(_)) {
                result.outcome = result.outcome.map(|it| it.with_scheme(Scheme::Custom));
            }
            return Ok(result);
        }
        Ok(AuthnResult::missing())
    }

    fn credential_sources(&self) -> Vec<CredentialSource> {
        self.sources.clone()
    }

    fn check(&self) -> Result<(), ConfigError> {
        match self.sources.is_empty() {
            true => {
                Err(ConfigError::new("`read_from` needs at least one place to read a JWT from."))
            }
            false => Ok(()),
        }
    }

    fn can_satisfy(&self, access: &Access) -> bool {
        !access.is_internal()
    }

    fn issuers(&self) -> Vec<String> {
        let is_url = ["https://", "http://"].iter().any(|scheme| self.issuer.starts_with(scheme));
        Vec::from_iter(is_url.then(|| self.issuer.clone()))
    }
}

/// The cause is for the operator, and not for whoever sent the token.
fn invalid(cause: &str) -> AuthnResult {
    tracing::debug!(cause, "JWT rejected");
    AuthnResult::reject(INVALID_CREDENTIAL)
}
