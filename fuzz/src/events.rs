use netscript_service::ProcedureInfo;
use netscript_service::bytes::Bytes;
use netscript_service::client::{Body, Client, Transport, TransportError};
use netscript_service::http::{Request, Response};
use netscript_service::prelude::*;
use serde_json::Value;

/// A server that answers with these chunks.
#[derive(Clone)]
struct Recording(Vec<Bytes>);

impl Transport for Recording {
    async fn send(
        &self,
        _: &ProcedureInfo,
        _: Request<Bytes>,
    ) -> Result<Response<Body>, TransportError> {
        let body =
            Body::from_stream(futures_util::stream::iter(self.0.clone().into_iter().map(Ok)));
        Ok(Response::builder().header("content-type", "text/event-stream").body(body).unwrap())
    }
}

/// How a stream is cut into chunks makes no difference.
pub fn reader(data: &[u8]) {
    let read = async |size| {
        let client =
            Client::new(Recording(data.chunks(size).map(Bytes::copy_from_slice).collect()));
        let mut events =
            client.call(Procedure::<(), Events<Value, Value>>::new("watch"), ()).await.unwrap();
        let mut seen = Vec::new();
        while let Some(event) = events.next().await {
            seen.push(event.ok());
        }
        (seen, events.into_done())
    };
    crate::block_on(async { assert_eq!(read(1).await, read(usize::MAX).await) });
}
