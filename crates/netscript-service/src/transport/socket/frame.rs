//! The frames of RFC 6455, without extensions.

use smallvec::SmallVec;

pub(super) const CONTINUATION: u8 = 0x0;
pub(super) const TEXT: u8 = 0x1;
pub(super) const BINARY: u8 = 0x2;
pub(super) const CLOSE: u8 = 0x8;
pub(super) const PING: u8 = 0x9;
pub(super) const PONG: u8 = 0xA;

pub(super) const MAX_HEADER_BYTES: usize = 14;

const FINAL: u8 = 0x80;
const MASKED: u8 = 0x80;
const RESERVED: u8 = 0x70;

/// Why a socket closes, as its last frame says. The reason has at most 123 bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Farewell(pub(super) u16, pub(super) &'static str);

impl Farewell {
    pub(super) const GOING_AWAY: u16 = 1001;
    pub(super) const PROTOCOL_ERROR: u16 = 1002;
    pub(super) const INVALID_DATA: u16 = 1007;
    pub(super) const TOO_SLOW: u16 = 1008;
    pub(super) const TOO_BIG: u16 = 1009;
    pub(super) const TRY_LATER: u16 = 1013;

    /// The answer to a peer that closes with `payload`.
    pub(super) fn echoing(payload: &[u8]) -> Self {
        match payload.split_first_chunk().map(|(code, reason)| (u16::from_be_bytes(*code), reason))
        {
            None if payload.is_empty() => Self(1000, ""),
            Some((code @ (1000..=1003 | 1007..=1014 | 3000..=4999), reason)) => {
                match str::from_utf8(reason) {
                    Ok(_) => Self(code, ""),
                    Err(_) => Self(Self::INVALID_DATA, "The reason of a close frame must be UTF-8"),
                }
            }
            _ => Self(Self::PROTOCOL_ERROR, "A close frame must have a valid code"),
        }
    }

    pub(super) fn payload(self) -> Vec<u8> {
        [&self.0.to_be_bytes(), self.1.as_bytes()].concat()
    }
}

/// A client's frame, as far as it has been read.
pub(super) struct Frame {
    pub(super) opcode: u8,
    pub(super) is_final: bool,
    /// How much of the payload is still to come.
    pub(super) left: usize,
    /// Turned so that it starts at the next byte.
    mask: [u8; 4],
}

impl Frame {
    /// The frame that `bytes` start, and the size of its header. `None` if that is not whole.
    pub(super) fn parse(bytes: &[u8]) -> Result<Option<(Self, usize)>, Farewell> {
        let [first, second, rest @ ..] = bytes else { return Ok(None) };
        let (opcode, is_final, short) = (first & 0x0F, first & FINAL != 0, second & !MASKED);
        let problem = match opcode {
            _ if first & RESERVED != 0 => Some("No extension was agreed on"),
            _ if second & MASKED == 0 => Some("A client must mask its frames"),
            CONTINUATION | TEXT | BINARY => None,
            CLOSE | PING | PONG if is_final && short <= 125 => None,
            CLOSE | PING | PONG => Some("A control frame must be whole, and at most 125 bytes"),
            _ => Some("The opcode is unknown"),
        };
        problem.map_or(Ok(()), |problem| Err(Farewell(Farewell::PROTOCOL_ERROR, problem)))?;
        let (width, start) = match short {
            126 => (2, 0),
            127 => (8, 0),
            _ => (0, u64::from(short)),
        };
        let Some(&mask) = rest.get(width..).and_then(<[u8]>::first_chunk) else { return Ok(None) };
        let length = rest[..width].iter().fold(start, |high, low| high << 8 | u64::from(*low));
        let left = length.try_into().unwrap_or(usize::MAX);
        Ok(Some((Self { opcode, is_final, left, mask }, 2 + width + mask.len())))
    }

    pub(super) const fn is_control(&self) -> bool {
        self.opcode >= CLOSE
    }

    /// Takes the next part of the payload, and adds up to `keep` bytes of it to `payload`.
    pub(super) fn unmask(&mut self, part: &[u8], keep: usize, payload: &mut Vec<u8>) {
        let start = payload.len();
        payload.extend_from_slice(&part[..keep.min(part.len())]);
        let (words, rest) = payload[start..].as_chunks_mut();
        for word in words {
            *word = (u32::from_ne_bytes(*word) ^ u32::from_ne_bytes(self.mask)).to_ne_bytes();
        }
        rest.iter_mut().zip(self.mask).for_each(|(byte, mask)| *byte ^= mask);
        self.mask.rotate_left(part.len() % 4);
        self.left -= part.len();
    }
}

/// The header of a whole frame from a server.
pub(super) fn header(opcode: u8, length: usize) -> SmallVec<[u8; 10]> {
    let (short, width) = match length {
        ..=125 => (length as u8, 0),
        126..=0xFFFF => (126, 2),
        _ => (127, 8),
    };
    let mut header = SmallVec::from_slice(&[FINAL | opcode, short]);
    header.extend_from_slice(&(length as u64).to_be_bytes()[8 - width..]);
    header
}
