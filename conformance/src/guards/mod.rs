//! Profiles for the guards, the pipeline and the lifecycle. Their handlers only say that they ran.

pub(crate) mod guarded;
pub(crate) mod limits;
pub(crate) mod overlay;
pub(crate) mod transports;

use std::str::FromStr;
use std::sync::{Mutex, PoisonError};

use netscript_service::axum::{Extension, Json};
use netscript_service::prelude::*;
use netscript_service::{Input, RouteMethod, ServiceBuilder};

/// The name of each handler that has started, in order.
static RUNS: Mutex<Vec<String>> = Mutex::new(Vec::new());

#[derive(Serialize, JsonSchema)]
struct Ran {
    ran: String,
    subject: Option<String>,
}

impl Ran {
    fn record(name: &str, principal: Option<&Principal>) -> Self {
        RUNS.lock().unwrap_or_else(PoisonError::into_inner).push(name.to_owned());
        Self {
            ran: name.to_owned(),
            subject: principal.map(|principal| principal.subject().to_owned()),
        }
    }

    fn procedure<Cx>(cx: &Context<Cx>) -> Self {
        Self::record(cx.procedure().name(), cx.try_principal())
    }
}

#[derive(Deserialize, JsonSchema)]
#[expect(dead_code, reason = "the handlers ignore their path parameters")]
struct ById {
    id: String,
}

#[derive(Serialize, JsonSchema)]
struct Identity {
    principal: Option<Principal>,
}

/// A procedure without input.
fn plain(name: &str) -> Procedure<(), Ran> {
    Procedure::new(name)
}

/// A router of one procedure that says that it ran. It is a tool, unless it is internal.
fn recorded<I: Input>(procedure: Procedure<I, Ran>) -> Router {
    let is_internal = procedure.info().access().is_some_and(Access::is_internal);
    let procedure = if is_internal { procedure } else { procedure.tool() };
    Router::new().procedure(procedure, async |cx, _| Ok(Ran::procedure(&cx)))
}

fn whoami() -> Router {
    let whoami = Procedure::<(), Identity>::new("whoami").get("/whoami").access(Access::required());
    Router::new().procedure(whoami.tool(), async |cx, ()| {
        Ran::procedure(&cx);
        Ok(Identity { principal: cx.try_principal().cloned() })
    })
}

/// Adds raw routes that say that they ran, and `/runs`.
fn with_raw_routes(
    service: ServiceBuilder,
    routes: &[(RouteMethod, &str, &'static str)],
) -> ServiceBuilder {
    let runs = async || Json(RUNS.lock().unwrap_or_else(PoisonError::into_inner).clone());
    routes.iter().fold(
        service.route(RouteMethod::Get, "/runs", runs),
        |service, &(method, path, name)| {
            let handler = async move |principal: Option<Extension<Principal>>| {
                Json(Ran::record(name, principal.as_deref()))
            };
            service.route(method, path, handler)
        },
    )
}

/// An environment variable, or the empty string.
fn setting(name: &str) -> String {
    std::env::var(name).unwrap_or_default()
}

fn number<T: FromStr>(name: &str) -> Result<Option<T>, BoxError> {
    let text = Some(setting(name)).filter(|text| !text.is_empty());
    text.map(|text| text.parse().map_err(|_| format!("{name} must be a number").into())).transpose()
}
