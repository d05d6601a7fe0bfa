//! RFC 6455, frame by frame.

use serde_json::json;
use tokio::io::AsyncWriteExt;
use tokio_tungstenite::tungstenite::Message;

use super::protocol::echoing;
use super::{Socket, listen};

const FINAL: u8 = 0x80;
const CONTINUATION: u8 = 0;
const TEXT: u8 = 1;
const BINARY: u8 = 2;
const CLOSE: u8 = 8;
const PING: u8 = 9;
const PONG: u8 = 10;

/// A client's frame that starts with the byte `first`.
fn frame(first: u8, payload: &[u8]) -> Vec<u8> {
    let length = match payload.len() {
        short @ ..=125 => vec![0x80 | short as u8],
        medium @ ..=0xFFFF => [&[0xFE][..], &(medium as u16).to_be_bytes()].concat(),
        long => [&[0xFF][..], &(long as u64).to_be_bytes()].concat(),
    };
    let masked = payload.iter().zip(b"mask".iter().cycle()).map(|(byte, mask)| byte ^ mask);
    [first].into_iter().chain(length).chain(*b"mask").chain(masked).collect()
}

fn echo_of(text: &[u8]) -> Vec<u8> {
    [br#"{"i":"1","p":{"u":"/echo","b":{"json":""#, text, br#""}}}"#].concat()
}

impl Socket {
    async fn write(&mut self, bytes: &[u8]) {
        self.0.get_mut().write_all(bytes).await.unwrap();
    }
}

#[tokio::test]
async fn a_message_may_be_cut_anywhere_with_control_frames_between() {
    let mut socket = Socket::open(&listen(echoing()).await).await;
    let text = "κόσμε\u{7FF}\u{FFFF}\u{10FFFF}";
    let message = echo_of(text.as_bytes());
    for kind in [TEXT, BINARY] {
        for at in 0..=message.len() {
            let ping = vec![0xFE; at * 125 / message.len()];
            let frames = [
                frame(kind, &message[..at]),
                frame(FINAL | PING, &ping),
                frame(CONTINUATION, b""),
                frame(FINAL | PONG, b"unasked"),
                frame(FINAL | CONTINUATION, &message[at..]),
            ];
            socket.write(&frames.concat()).await;
            assert_eq!(socket.next().await, Some(Message::Pong(ping.into())));
            assert_eq!(socket.json().await["p"]["b"], json!({ "json": text }));
        }
    }
}

#[tokio::test]
async fn each_width_of_a_length_is_read_and_written() {
    let mut socket = Socket::open(&listen(echoing()).await).await;
    for size in (0..130).chain(65_400..65_540) {
        let text = "x".repeat(size);
        socket.write(&frame(FINAL | TEXT, &echo_of(text.as_bytes()))).await;
        assert!(socket.json().await["p"]["b"]["json"] == text, "{size}");
    }
}

#[tokio::test]
async fn a_frame_that_breaks_a_rule_closes_the_socket_and_nothing_after_it_counts() {
    let call = echo_of(b"");
    let mut cases = vec![
        (b"\x81\x01x".to_vec(), 1002),
        (frame(FINAL | CONTINUATION, &call), 1002),
        (frame(CONTINUATION, &call), 1002),
        ([frame(TEXT, b"{"), frame(FINAL | TEXT, &call)].concat(), 1002),
        ([frame(BINARY, b"{"), frame(BINARY, &call)].concat(), 1002),
        ([frame(TEXT, b"{"), frame(FINAL | CLOSE, b"")].concat(), 1000),
        (b"\x82\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFFmask".to_vec(), 1009),
    ];
    for kind in [TEXT, BINARY, CLOSE, PING] {
        cases.extend((1..8).map(|reserved| (frame(FINAL | reserved << 4 | kind, b""), 1002)));
    }
    cases.extend((3..8).chain(11..16).map(|unknown| (frame(FINAL | unknown, b""), 1002)));
    for control in [CLOSE, PING, PONG] {
        cases.extend([(frame(control, b""), 1002), (frame(FINAL | control, &[3; 126]), 1002)]);
    }
    // Stray, cut short, overlong, a surrogate, and past the last character.
    for wrong in
        [&b"\xFF"[..], b"\x80", b"\xE2\x82", b"\xC0\xAF", b"\xED\xA0\x80", b"\xF4\x90\x80\x80"]
    {
        cases.push((frame(FINAL | TEXT, &echo_of(wrong)), 1007));
        cases.push((frame(FINAL | CLOSE, &[b"\x03\xE8", wrong].concat()), 1007));
    }
    let closing =
        |code: u16| frame(FINAL | CLOSE, &[&code.to_be_bytes()[..], &[b'x'; 123]].concat());
    let sendable = (1000..=1003).chain(1007..=1013).chain([3000, 3999, 4000, 4999]);
    cases.extend(sendable.map(|code| (closing(code), code)));
    let unsendable = [0, 999, 1004, 1005, 1006, 1015, 1016, 1100, 2000, 2999, 5000, 65_535];
    cases.extend(unsendable.map(|code| (closing(code), 1002)));
    cases.push((frame(FINAL | CLOSE, b"\x03"), 1002));

    let service = listen(echoing()).await;
    let call = frame(FINAL | TEXT, &call);
    for (bytes, code) in cases {
        let mut socket = Socket::open(&service).await;
        socket.write(&[&call[..], &bytes, &frame(FINAL | PING, b""), &call].concat()).await;
        assert_eq!(socket.json().await["i"], "1");
        assert_eq!(socket.close_code().await, code, "{bytes:x?}");
        assert_eq!(socket.next().await, None);
    }
}
