//! Loads a WebSocket server on this machine as `wrk` does an HTTP one, and prints how many calls it made.
//!
//! Usage: socket_load PORT SOCKETS CALLS_IN_FLIGHT SECONDS PAYLOAD

use std::error::Error;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

type Fallible<T> = Result<T, Box<dyn Error>>;

const UPGRADE: &[u8] =
    b"GET /api/rpc HTTP/1.1\r\nHost: 127.0.0.1\r\nOrigin: https://app.example\r\n\
    Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n\
    Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n\r\n";

fn main() -> Fallible<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [port, sockets, in_flight, seconds, payload] = &arguments[..] else {
        return Err("usage: socket_load PORT SOCKETS CALLS_IN_FLIGHT SECONDS PAYLOAD".into());
    };
    let (port, in_flight): (u16, usize) = (port.parse()?, in_flight.parse()?);
    let mut sockets = (0..sockets.parse()?).map(|_| open(port)).collect::<Fallible<Vec<_>>>()?;
    let end = Instant::now() + Duration::from_secs(seconds.parse()?);
    let (mut sent, mut message) = (0, Vec::new());
    while Instant::now() < end {
        let calls = (sent..sent + in_flight).map(|id| format!(r#"{{"i":"{id}","p":{payload}}}"#));
        let frames: Vec<_> = calls.flat_map(|call| frame(0x81, call.as_bytes())).collect();
        for socket in &mut sockets {
            (0..in_flight.min(sent)).try_for_each(|_| read_success(socket, &mut message))?;
            socket.get_mut().write_all(&frames)?;
        }
        sent += in_flight;
    }
    for socket in &mut sockets {
        (0..in_flight).try_for_each(|_| read_success(socket, &mut message))?;
    }
    println!("{}\n{}", sent * sockets.len(), String::from_utf8(message)?);
    Ok(())
}

fn open(port: u16) -> Fallible<BufReader<TcpStream>> {
    let mut stream = TcpStream::connect(("127.0.0.1", port))?;
    stream.set_nodelay(true)?;
    stream.set_read_timeout(Some(Duration::from_secs(30)))?;
    stream.write_all(UPGRADE)?;
    let (mut socket, mut head) = (BufReader::with_capacity(64 << 10, stream), String::new());
    while socket.read_line(&mut head)? > 2 {}
    if head.starts_with("HTTP/1.1 101") { Ok(socket) } else { Err(head.into()) }
}

fn frame(first: u8, payload: &[u8]) -> Vec<u8> {
    const MASK: [u8; 4] = *b"mask";
    let length = match payload.len() {
        short @ ..=125 => vec![0x80 | short as u8],
        long @ ..=0xFFFF => [&[0xFE][..], &(long as u16).to_be_bytes()].concat(),
        huge => [&[0xFF][..], &(huge as u64).to_be_bytes()].concat(),
    };
    let masked = payload.iter().zip(MASK.iter().cycle()).map(|(byte, mask)| byte ^ mask);
    [first].into_iter().chain(length).chain(MASK).chain(masked).collect()
}

fn read_success(socket: &mut BufReader<TcpStream>, message: &mut Vec<u8>) -> Fallible<()> {
    let (mut start, mut long) = ([0; 2], [0; 8]);
    socket.read_exact(&mut start)?;
    match start[1] {
        126 => socket.read_exact(&mut long[6..])?,
        127 => socket.read_exact(&mut long)?,
        short => long[7] = short,
    }
    message.resize(u64::from_be_bytes(long).try_into()?, 0);
    socket.read_exact(message)?;
    match start[0] {
        0x89 => {
            socket.get_mut().write_all(&frame(0x8A, message))?;
            read_success(socket, message)
        }
        // Only a failure has a status.
        0x81 if !message.windows(9).take(32).any(|it| it == br#""p":{"s":"#) => Ok(()),
        _ => Err(String::from_utf8_lossy(message).into()),
    }
}
