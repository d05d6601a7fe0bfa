//! The reader and the outbox, against the frames of another implementation.

use std::future::poll_fn;
use std::pin::Pin;
use std::time::Duration;

use netscript_core::wire::rpc::socket::Outgoing;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use tokio::io::AsyncReadExt;
use tokio_tungstenite::tungstenite::protocol::frame::coding::{Data, OpCode};
use tokio_tungstenite::tungstenite::protocol::frame::{Frame, FrameSocket};

use super::outbox::Outbox;
use super::reader::{Dropped, Reader, Received, Room};
use crate::support::Budget;

const MAX_BYTES: usize = 100_000;

fn config() -> Config {
    Config {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

/// Payloads around the sizes at which the header or the buffering changes.
fn payloads() -> impl Strategy<Value = Vec<Vec<u8>>> {
    let size = prop_oneof![0..300_usize, 32_760..32_775_usize, 65_525..65_545_usize];
    vec(size.prop_map(|size| (0..size).map(|at| (at % 251) as u8).collect()), 1..6)
}

fn masked(mut frame: Frame, mask: [u8; 4], wire: &mut Vec<u8>) {
    frame.header_mut().mask = Some(mask);
    frame.format(wire).unwrap();
}

fn read_all(wire: &[u8], cut: usize, room: &Room<'_>) -> Vec<Received> {
    let (mut reader, mut all) = (Reader::default(), Vec::new());
    for mut input in wire.chunks(cut) {
        while !input.is_empty() {
            all.extend(reader.read(&mut input, room).unwrap());
        }
    }
    assert!(!reader.is_in_a_message());
    all
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn messages_are_read_however_they_are_cut(
        fragments in payloads(),
        mask: [u8; 4],
        cut in prop_oneof![1..20_usize, 20..70_000_usize],
    ) {
        let mut wire = Vec::new();
        for (at, fragment) in fragments.iter().enumerate() {
            let kind = OpCode::Data(if at == 0 { Data::Binary } else { Data::Continue });
            masked(Frame::ping(vec![7; at]), mask, &mut wire);
            masked(Frame::message(fragment.clone(), kind, at + 1 == fragments.len()), mask, &mut wire);
        }
        let room = Room { max_bytes: MAX_BYTES, budget: &Budget::new(1 << 20), is_stranger: false };
        let mut received = read_all(&wire, cut, &room);

        let Some(Received::Message(message)) = received.pop() else { panic!("no message") };
        let mut whole = fragments.concat();
        prop_assert_eq!(message.dropped, (whole.len() > MAX_BYTES).then_some(Dropped::TooLarge));
        whole.truncate(message.dropped.map_or(MAX_BYTES, |_| 256));
        prop_assert!(message.bytes == whole);
        prop_assert_eq!(received.len(), fragments.len());
        for (at, ping) in received.iter().enumerate() {
            prop_assert!(matches!(ping, Received::Control(9, payload) if *payload == vec![7; at]));
        }
    }

    #[test]
    fn messages_are_sent_however_little_the_peer_takes(bodies in payloads(), pipe in 50..70_000_usize) {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        let (mut near, mut far) = tokio::io::duplex(pipe);
        let mut outbox = Outbox::new(&Budget::new(1 << 20), Duration::from_secs(30));
        for body in &bodies {
            outbox.send(|start| {
                start.push(b'<');
                Outgoing { body: body.clone().into(), end: b">", is_binary: true }
            });
        }
        let mut wire = Vec::new();
        let sending = async move { poll_fn(|task| outbox.poll_send(Pin::new(&mut near), task)).await };
        runtime.block_on(async { tokio::try_join!(sending, far.read_to_end(&mut wire)) }).unwrap();

        let mut frames = FrameSocket::new(&wire[..]);
        for body in bodies {
            let frame = frames.read(None).unwrap().unwrap();
            prop_assert!(frame.payload() == [b"<", &body[..], b">"].concat());
        }
        prop_assert!(frames.read(None).unwrap().is_none());
    }
}

#[test]
fn a_stranger_leaves_half_of_the_budget_to_others() {
    let mut wire = Vec::new();
    masked(Frame::message(vec![0; 600_000], OpCode::Data(Data::Binary), true), [1; 4], &mut wire);
    for (is_stranger, fitting) in [(true, 4), (false, 6)] {
        let room = Room { max_bytes: 1 << 20, budget: &Budget::new(4 << 20), is_stranger };
        let held = read_all(&wire.repeat(8), usize::MAX, &room);
        let is_whole = |it: &&Received| matches!(it, Received::Message(it) if it.dropped.is_none());
        assert_eq!(held.iter().filter(is_whole).count(), fitting);
    }
}
