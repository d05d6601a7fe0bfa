//! The `sessions` profile: JWTs of its own in a cookie, problem details, tags and compression.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use netscript_service::auth::{CredentialSource, JwtAuthenticator, JwtKeys, JwtSigner};
use netscript_service::axum::response::Html;
use netscript_service::prelude::*;
use netscript_service::{Cors, ProblemDetails, RouteMethod, ServiceBuilder};

pub(crate) const SECRET: &str = "a-shared-secret-of-at-least-32-bytes";

#[derive(Deserialize, JsonSchema)]
struct Login {
    #[schemars(length(min = 1))]
    name: String,
}

#[derive(ProcedureError)]
enum LoginError {
    #[procedure_error(status = 409)]
    NameReserved { name: String },
}

#[contract]
trait Sessions {
    /// Sign in.
    #[procedure(auth = none)]
    async fn login(&self, cx: Context, input: Login) -> Result<(), Error<LoginError>>;

    /// Make a payment, and count all of them.
    #[procedure(auth = required, tool)]
    async fn pay(&self, cx: Context) -> Result<u32, Error>;

    /// The caller's name, a thousand times.
    #[procedure(get = "/names", auth = required)]
    async fn names(&self, cx: Context) -> Result<Vec<String>, Error>;
}

struct Bank {
    signer: JwtSigner,
    payments: AtomicU32,
}

impl Sessions for Bank {
    async fn login(&self, cx: Context, Login { name }: Login) -> Result<(), Error<LoginError>> {
        if name == "root" {
            return Err(LoginError::NameReserved { name }.into());
        }
        Ok(cx.set_cookie(self.signer.cookie(&Principal::new(name))?)?)
    }

    async fn pay(&self, _: Context) -> Result<u32, Error> {
        Ok(self.payments.fetch_add(1, Ordering::Relaxed) + 1)
    }

    async fn names(&self, cx: Context) -> Result<Vec<String>, Error> {
        Ok(vec![cx.principal()?.subject().to_owned(); 1000])
    }
}

pub(crate) fn service() -> Result<ServiceBuilder, BoxError> {
    let tokens = match std::env::var_os("NETSCRIPT_JWT_ISSUER") {
        Some(_) => JwtAuthenticator::from_env()?,
        None => JwtAuthenticator::new("bank", "bank", JwtKeys::secret(SECRET))?,
    };
    let tokens = tokens
        .read_from([CredentialSource::authorization("Token"), CredentialSource::cookie("session")]);
    let bank = Bank { signer: tokens.signer(Duration::from_secs(600))?, payments: 0.into() };
    let keys = bank.signer.public_keys().to_string();
    let options = ServiceOptions::new("sessions", AuthPolicy::guarded(tokens).public_docs())
        .rpc(RpcOptions::new().websocket());
    Ok(define_service(SessionsContract::router(Arc::new(bank)), options)
        .with_cors(Cors::new().credentials(true))
        .route(RouteMethod::Get, "/page", async || Html("<title>Bank</title>"))
        .route(RouteMethod::Get, "/keys", async move || keys.clone())
        .with_error_mapper(ProblemDetails::new())
        .with_mcp()
        .with_etags()
        .with_compression())
}
