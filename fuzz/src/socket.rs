//! Bytes on a WebSocket. The service may not panic, and all that it sends must be well formed.

use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tungstenite::protocol::frame::coding::{Control, Data, OpCode};
use tungstenite::protocol::frame::{Frame, FrameSocket};

use crate::service::APP;

const UPGRADE: &[u8] = b"GET /api/rpc HTTP/1.1\r\nHost: h\r\nConnection: upgrade\r\n\
    Upgrade: websocket\r\nSec-WebSocket-Version: 13\r\n\
    Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n\r\n";

/// The input is taken as frames, and then as a message for each part between record separators.
pub fn frames(data: &[u8]) {
    let mut framed = Vec::new();
    for part in data.split(|byte| *byte == b'\x1E') {
        let mut frame = Frame::message(part.to_vec(), OpCode::Data(Data::Binary), true);
        frame.header_mut().mask = Some(*b"mask");
        frame.format(&mut framed).unwrap();
    }
    for wire in [data, &framed] {
        // How the bytes are cut makes no difference.
        let [whole, cut] = [1 << 16, 3].map(|pipe| statuses(&crate::block_on(talk(wire, pipe))));
        assert_eq!(whole, cut);
    }
}

/// All that the service sends after its handshake, when it reads `pipe` bytes at a time.
async fn talk(wire: &[u8], pipe: usize) -> Vec<u8> {
    let ((mut sender, input), (output, mut receiver)) =
        (tokio::io::duplex(pipe), tokio::io::duplex(1 << 20));
    let connection = TokioIo::new(tokio::io::join(input, output));
    let server = hyper::server::conn::http1::Builder::new()
        .serve_connection(connection, TowerToHyperService::new(APP.clone()));
    let (served, sent) = tokio::join!(server.with_upgrades(), sender.write_all(UPGRADE));
    served.unwrap();
    sent.unwrap();
    // It fails if the service has closed.
    let _ = sender.write_all(wire).await;
    // Lets the socket answer what it has read, before it finds its peer gone.
    for _ in 0..8 {
        tokio::task::yield_now().await;
    }
    drop(sender);
    let mut answer = Vec::new();
    receiver.read_to_end(&mut answer).await.unwrap();
    assert!(answer.starts_with(b"HTTP/1.1 101"));
    answer.split_off(answer.windows(4).position(|it| it == b"\r\n\r\n").unwrap() + 4)
}

/// What each frame says, without what differs from run to run.
fn statuses(answer: &[u8]) -> Vec<(Vec<u8>, u64)> {
    let mut frames = FrameSocket::new(answer);
    let frames = std::iter::from_fn(|| frames.read(None).unwrap());
    let told = frames.map(|frame| match frame.header().opcode {
        OpCode::Control(Control::Pong | Control::Close) => {
            assert!(frame.payload().len() <= 125);
            (frame.payload().to_vec(), 0)
        }
        OpCode::Data(kind @ (Data::Text | Data::Binary)) => {
            let mut parts = frame.payload().split(|byte| kind == Data::Binary && *byte == 0xFF);
            let json = str::from_utf8(parts.next().unwrap()).unwrap();
            let Response { i, p } = serde_json::from_str(json).unwrap();
            let status = p["s"].as_u64().unwrap_or(200);
            assert!(status < 500, "{json}");
            (i.get().into(), status)
        }
        other => panic!("{other}"),
    });
    told.collect()
}

#[derive(serde::Deserialize)]
struct Response<'a> {
    /// As the client wrote it, which may be no number or text that a `Value` can hold.
    #[serde(borrow)]
    i: &'a serde_json::value::RawValue,
    p: Value,
}
