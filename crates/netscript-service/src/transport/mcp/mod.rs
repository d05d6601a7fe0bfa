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
    match mcp.answer(service, call, body).await {
        Ok(response) => response,
        Err(refusal) => {
            let mut response = refusal.response();
            if let Some(sign_in) = &mcp.sign_in {
                sign_in.challenge(&call.head, service.base_path(&call.head), &mut response);
            }
            response
        }
    }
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
        let body = invoker.read_from_sender(call, self.tools.max_bytes, body).await;
        let body = body.map_err(|refusal| self.tools.ask_for_scopes(refusal, &[], call))?;
        let message = match Message::read(&call.head.headers, &body) {
            Ok(message) => message,
            Err(fault) => return invoker.count_sender(call).await.map(|()| fault.response(None)),
        };
        let revision = Revision::of(&call.head.headers, &message);
        let called = self.tools.called_by(&message).filter(|_| message.id.is_some());
        if let (Ok(revision), Some(tool)) = (&revision, called) {
            let result = self.tools.call(invoker, call, tool, &message, &body).await?;
            return Ok(result.map(|members| self.frame(invoker, *revision, &message, &members)));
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
