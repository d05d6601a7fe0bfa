//! The Model Context Protocol over HTTP, without sessions: one JSON-RPC message in each `POST`.

mod address;
mod message;
mod options;
mod revision;
mod server;
mod sign_in;
mod tools;

use axum::body::Body;
use bytes::Bytes;
use http::{Method, StatusCode};

pub(crate) use address::Origins;
use message::{Fault, Message};
pub use options::McpOptions;
use revision::Revision;
pub(crate) use server::Server;
pub(crate) use sign_in::SignIn;
pub(crate) use tools::Tools;

use super::http::Service;
use crate::Response;
use crate::invoke::{Call, Invoker};
use crate::routing::mcp::PATH;
use crate::support::refusal::Refusal;

type Answered = Result<Response, Box<Refusal>>;

pub(crate) struct Mcp {
    pub(crate) server: Server,
    pub(crate) tools: Tools,
    /// `None` without an OAuth issuer.
    pub(crate) sign_in: Option<SignIn>,
    pub(crate) origins: Origins,
}

pub(super) async fn serve(service: &Service, call: &mut Call, body: Body) -> Response {
    let Some(mcp) = &service.mcp else {
        return Refusal::not_found(&service.name, call.route.path()).response();
    };
    let answer = mcp.answer(service, call, body).await;
    answer.unwrap_or_else(|refusal| mcp.refuse(service, call, &refusal))
}

impl Mcp {
    async fn answer(&self, service: &Service, call: &mut Call, body: Body) -> Answered {
        let invoker = &service.invoker;
        invoker.count_early(call, usize::MAX).await?;
        if let Some(sign_in) =
            self.sign_in.as_ref().filter(|_| !call.route.path().starts_with(PATH))
        {
            return sign_in.metadata(call, service.base_path(&call.head));
        }
        if !self.origins.allow(&call.head) {
            let message = "Pages from this origin may not call the service";
            return Err(Refusal::new(StatusCode::FORBIDDEN, "FORBIDDEN", message));
        }
        if call.route.method != Method::POST {
            return Err(Refusal::wrong_method(&[Method::POST]));
        }
        if let Err(refusal) = invoker.admit_sender(call).await {
            let refusal = self.tools.ask_for_scopes(refusal, &[], call);
            return self.turn_away(invoker, call, body, refusal).await;
        }
        let body = invoker.read_message(call, self.tools.max_bytes, body).await?;
        let message = match Message::read(&call.head.headers, &body) {
            Ok(message) => message,
            Err(fault) => return invoker.count_sender(call).await.map(|()| fault.response(None)),
        };
        let revision = Revision::of(&call.head.headers, &message);
        let called = self.tools.called_by(&message);
        if let (Ok(revision), Some(tool)) = (&revision, called) {
            let answer = match self.tools.call(invoker, call, tool, &message, &body).await {
                Ok(result) => {
                    result.map(|members| self.frame(invoker, *revision, &message, &members))
                }
                Err(refusal) => self.refuse(service, call, &refusal),
            };
            return Ok(tool.named_in(answer));
        }
        invoker.count_sender(call).await?;
        if message.id.is_none() {
            let mut accepted = Response::default();
            *accepted.status_mut() = StatusCode::ACCEPTED;
            return Ok(accepted);
        }
        let result = async {
            let revision = revision?;
            let members = self.result(invoker, call, revision, &message).await?;
            Ok(message::ok(self.frame(invoker, revision, &message, &members)))
        };
        Ok(result.await.unwrap_or_else(|fault: Fault| fault.response(message.id)))
    }

    /// A quota of a procedure counts the calls that its guard refuses, on every transport.
    async fn turn_away(
        &self,
        invoker: &Invoker,
        call: &mut Call,
        body: Body,
        refusal: Box<Refusal>,
    ) -> Answered {
        if invoker.quotas.early_len() == 0 {
            return Err(refusal);
        }
        let Ok(body) = invoker.read_message(call, self.tools.max_bytes, body).await else {
            return Err(refusal.closing());
        };
        let message = Message::read(&call.head.headers, &body).ok();
        if let Some(tool) = message.and_then(|message| self.tools.called_by(&message)) {
            invoker.count_refused(call, &tool.route).await?;
        }
        Err(refusal)
    }

    fn refuse(&self, service: &Service, call: &Call, refusal: &Refusal) -> Response {
        let mut response = refusal.response();
        if let Some(sign_in) = &self.sign_in {
            sign_in.challenge(&call.head, service.base_path(&call.head), &mut response);
        }
        response
    }

    /// The members of the result of any request but the call of a tool.
    async fn result(
        &self,
        invoker: &Invoker,
        call: &Call,
        revision: Revision,
        message: &Message<'_>,
    ) -> Result<String, Fault> {
        Ok(match (&*message.method, revision) {
            ("initialize", Revision::WithHandshake) => self.server.initialize(message),
            ("ping", Revision::WithHandshake) => String::new(),
            ("server/discover", Revision::Stateless) => self.server.discover(),
            ("tools/list", _) => self.tools.list(invoker, call).await + revision.caching(),
            ("tools/call", _) => return Err(Fault::unknown_tool(message)),
            _ => return Err(revision.unknown_method()),
        })
    }

    fn frame(
        &self,
        invoker: &Invoker,
        revision: Revision,
        request: &Message<'_>,
        members: &str,
    ) -> Body {
        let json = request.result([members, self.server.on_every_result(revision)]);
        invoker.body_limit.budget.hold_whole(Bytes::from(json)).into()
    }
}
