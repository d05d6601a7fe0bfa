//! The handshake.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::header::{
    CONNECTION, SEC_WEBSOCKET_ACCEPT, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_VERSION, UPGRADE,
};
use http::{HeaderMap, HeaderValue, StatusCode};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use sha1::{Digest, Sha1};

use super::Sockets;
use super::caller::Caller;
use super::origin::Stripped;
use super::session;
use crate::Response;
use crate::invoke::Call;
use crate::support::refusal::Refusal;
use crate::transport::http::Service;

/// Fixed by RFC 6455.
const KEY_SUFFIX: &str = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";

/// Answers a request to upgrade. It needs no credential, since a browser cannot add one.
pub(in crate::transport) async fn accept(
    service: &Arc<Service>,
    sockets: &Arc<Sockets>,
    upgrade: &mut Call,
) -> Result<Response, Box<Refusal>> {
    service.invoker.count_early(upgrade, usize::MAX).await?;
    sockets.check_origin(&upgrade.head)?;
    let proof = proof_of_reading(&upgrade.head.headers)?;
    let connection = upgrade.head.extensions.remove::<OnUpgrade>().ok_or_else(|| {
        let message = "This connection cannot be upgraded to a WebSocket";
        Refusal::new(StatusCode::BAD_REQUEST, "BAD_REQUEST", message)
    })?;
    upgrade.head.extensions.remove::<Stripped>();
    let seat = upgrade.head.extensions.remove();
    let caller = Caller::new(service, sockets, upgrade);
    service.invoker.lifecycle.spawn_connection(async move {
        if let Ok(connection) = connection.await {
            Box::pin(session::serve(TokioIo::new(connection), caller, seat)).await;
        }
    });

    let mut response = Response::default();
    *response.status_mut() = StatusCode::SWITCHING_PROTOCOLS;
    response.headers_mut().extend([
        (CONNECTION, HeaderValue::from_static("upgrade")),
        (UPGRADE, HeaderValue::from_static("websocket")),
        (SEC_WEBSOCKET_ACCEPT, proof),
    ]);
    Ok(response)
}

fn proof_of_reading(headers: &HeaderMap) -> Result<HeaderValue, Box<Refusal>> {
    if headers.get(SEC_WEBSOCKET_VERSION).is_none_or(|version| version != "13") {
        let message = "Sec-WebSocket-Version must be 13";
        return Err(Refusal::new(StatusCode::UPGRADE_REQUIRED, "UPGRADE_REQUIRED", message)
            .with_header(SEC_WEBSOCKET_VERSION, HeaderValue::from_static("13")));
    }
    let mut options =
        headers.get_all(CONNECTION).iter().flat_map(|it| it.as_bytes().split(|byte| *byte == b','));
    // A proxy that passes on `Upgrade` alone does not expect the connection to change hands.
    if !options.any(|option| option.trim_ascii().eq_ignore_ascii_case(b"upgrade")) {
        let message = "The Connection header must have `Upgrade`";
        return Err(Refusal::new(StatusCode::BAD_REQUEST, "BAD_REQUEST", message));
    }
    let is_key = |key: &&HeaderValue| STANDARD.decode(key).is_ok_and(|bytes| bytes.len() == 16);
    let proof = headers.get(SEC_WEBSOCKET_KEY).filter(is_key).and_then(|key| {
        let digest = Sha1::new().chain_update(key).chain_update(KEY_SUFFIX).finalize();
        STANDARD.encode(digest).try_into().ok()
    });
    let message = "Sec-WebSocket-Key must be 16 bytes in Base64";
    proof.ok_or_else(|| Refusal::new(StatusCode::BAD_REQUEST, "BAD_REQUEST", message))
}
