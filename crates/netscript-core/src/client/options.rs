use http::{HeaderMap, HeaderName, HeaderValue};

use super::{Bearer, Client, IDEMPOTENCY_KEY, Transport};
use crate::Context;
use crate::contract::RoutePath;

/// What [`ClientOptions`] sets.
#[derive(Clone, Debug)]
pub(super) struct Settings {
    pub(super) mount: String,
    /// Empty, or a dotted path that ends in a dot.
    pub(super) name_prefix: String,
    pub(super) headers: HeaderMap,
    pub(super) bearer: Option<Bearer>,
    pub(super) mistake: Option<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            mount: "/api/rpc".into(),
            name_prefix: String::new(),
            headers: HeaderMap::new(),
            bearer: None,
            mistake: None,
        }
    }
}

/// The options of every client. Each gives a changed copy, so it can apply to one call:
/// `orders.with_context(&cx).get(id).await`. A bad value fails the call before anything is sent.
///
/// They are a trait so that a contract's procedures can have any name.
pub trait ClientOptions: Clone {
    /// What carries the calls.
    type Transport: Transport;

    /// The [`Client`] inside, which holds the options.
    fn untyped_mut(&mut self) -> &mut Client<Self::Transport>;

    /// Continues the trace of the call being handled, as [`Context::onward_trace`] gives it.
    /// No credential is passed on.
    #[must_use]
    fn with_context<Cx>(&self, cx: &Context<Cx>) -> Self {
        changed(self, |settings| {
            let (parent, state) = cx.onward_trace().unzip();
            for (name, value) in [("traceparent", parent), ("tracestate", state.flatten())] {
                match value.and_then(|value| value.parse().ok()) {
                    Some(value) => settings.headers.insert(name, value),
                    None => settings.headers.remove(name),
                };
            }
        })
    }

    /// Sends this token, instead of the transport's, to procedures that are not anonymous.
    #[must_use]
    fn with_bearer(&self, token: impl AsRef<str>) -> Self {
        changed(self, |settings| settings.bearer = Some(Bearer::new(token.as_ref())))
    }

    /// Sends this `Idempotency-Key`. Without one, each call of an idempotent procedure gets a new key,
    /// unless its input has one in the [key field](crate::ProcedureInfo::key_field).
    #[must_use]
    fn with_idempotency_key(&self, key: impl AsRef<str>) -> Self {
        self.with_header(IDEMPOTENCY_KEY, key)
    }

    /// Asks a stream to resume after the event with this id.
    #[must_use]
    fn with_last_event_id(&self, id: impl AsRef<str>) -> Self {
        self.with_header("last-event-id", id)
    }

    /// Sets a request header.
    #[must_use]
    fn with_header(&self, name: impl AsRef<str>, value: impl AsRef<str>) -> Self {
        let name = name.as_ref();
        changed(self, |settings| {
            match (name.parse::<HeaderName>(), value.as_ref().parse::<HeaderValue>()) {
                (Ok(name), Ok(mut value)) => {
                    // It may be a credential, which `Debug` must not show.
                    value.set_sensitive(true);
                    settings.headers.insert(name, value);
                }
                (Ok(name), Err(_)) => {
                    settings.mistake = Some(format!("The header {name} has a control character"));
                }
                (Err(_), _) => settings.mistake = Some("A header's name is not valid".into()),
            }
        })
    }

    /// Calls an RPC mount other than `/api/rpc`.
    #[must_use]
    fn with_rpc_path(&self, path: &str) -> Self {
        changed(self, |settings| match RoutePath::parse(path) {
            Ok(path) => settings.mount = path.to_string().trim_end_matches('/').into(),
            Err(problem) => settings.mistake = Some(format!("Bad RPC mount: {problem}")),
        })
    }

    /// Reaches procedures that the service has put under a dotted `path` with
    /// [`Router::nest`](crate::Router::nest). Repeat it in the same order as `nest`.
    #[must_use]
    fn nested_under(&self, path: &str) -> Self {
        changed(self, |settings| settings.name_prefix.insert_str(0, &format!("{path}.")))
    }
}

fn changed<C: ClientOptions>(client: &C, change: impl FnOnce(&mut Settings)) -> C {
    let mut client = client.clone();
    change(&mut client.untyped_mut().settings);
    client
}
