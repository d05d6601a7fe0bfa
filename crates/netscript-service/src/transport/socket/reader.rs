//! From bytes, however they are cut, to messages. Between two messages it holds no memory.

use std::mem::take;
use std::sync::Arc;

use netscript_core::wire::rpc::socket::MAX_ID_BYTES;

use super::frame::{self, Farewell, Frame, MAX_HEADER_BYTES};
use crate::invoke::ANONYMOUS_BYTES;
use crate::support::{Budget, Share};

/// What is kept of a message that is dropped: enough to tell its call.
const START_BYTES: usize = 2 * MAX_ID_BYTES;

/// A message that is too large by up to this much is skipped, and costs only its own call.
const SKIPPED_BYTES: usize = 64 << 20;

/// A message makes progress with each so many bytes.
const STEP_BYTES: usize = 64 << 10;

/// What a message may take.
pub(super) struct Room<'a> {
    pub(super) max_bytes: usize,
    pub(super) budget: &'a Arc<Budget>,
    /// A credential comes after the body. Until one has, half of the budget is left to others.
    pub(super) is_stranger: bool,
}

pub(super) enum Received {
    Message(Message),
    /// An opcode and its payload.
    Control(u8, Vec<u8>),
}

#[derive(Default)]
pub(super) struct Message {
    /// Only the start, if it was dropped.
    pub(super) bytes: Vec<u8>,
    pub(super) is_binary: bool,
    pub(super) dropped: Option<Dropped>,
    pub(super) share: Share,
    arrived: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Dropped {
    TooLarge,
    /// The memory budget has no room for it.
    Crowded,
}

#[derive(Default)]
pub(super) struct Reader {
    /// The start of a header whose end has not come.
    header: Vec<u8>,
    frame: Option<Frame>,
    control: Vec<u8>,
    message: Option<Message>,
    has_progressed: bool,
}

impl Reader {
    /// Takes from `input` until something is whole. `None` means that it has taken all.
    pub(super) fn read(
        &mut self,
        input: &mut &[u8],
        room: &Room<'_>,
    ) -> Result<Option<Received>, Farewell> {
        loop {
            if self.frame.is_none() {
                self.frame = self.begin_frame(input, room)?;
            }
            let Some(frame) = &mut self.frame else { return Ok(None) };
            let part;
            (part, *input) = input.split_at(frame.left.min(input.len()));
            match &mut self.message {
                Some(message) if !frame.is_control() => {
                    let steps = message.arrived / STEP_BYTES;
                    message.add(frame, part, room);
                    self.has_progressed |= message.arrived / STEP_BYTES > steps;
                }
                _ => frame.unmask(part, part.len(), &mut self.control),
            }
            let Some(frame) = self.frame.take_if(|frame| frame.left == 0) else { return Ok(None) };
            if frame.is_control() {
                return Ok(Some(Received::Control(frame.opcode, take(&mut self.control))));
            }
            if frame.is_final {
                self.has_progressed = true;
                return Ok(self.message.take().map(Received::Message));
            }
        }
    }

    /// Whether a message has begun and not ended.
    pub(super) const fn is_in_a_message(&self) -> bool {
        self.message.is_some()
    }

    /// Whether a message has ended or come a good step further since this was last asked.
    pub(super) fn has_progressed(&mut self) -> bool {
        take(&mut self.has_progressed)
    }

    fn begin_frame(
        &mut self,
        input: &mut &[u8],
        room: &Room<'_>,
    ) -> Result<Option<Frame>, Farewell> {
        let earlier = self.header.len();
        if earlier > 0 {
            self.header.extend(input.iter().take(MAX_HEADER_BYTES));
        }
        let Some((frame, size)) = Frame::parse(if earlier > 0 { &self.header } else { input })?
        else {
            self.header.truncate(earlier);
            self.header.extend_from_slice(take(input));
            return Ok(None);
        };
        (self.header, *input) = (Vec::new(), &input[size - earlier..]);
        if frame.is_control() {
            return Ok(Some(frame));
        }
        if self.message.is_some() != (frame.opcode == frame::CONTINUATION) {
            return Err(Farewell(Farewell::PROTOCOL_ERROR, "The frames of two messages are mixed"));
        }
        let is_binary = frame.opcode == frame::BINARY;
        let message =
            self.message.get_or_insert_with(|| Message { is_binary, ..Message::default() });
        let claimed = message.arrived.saturating_add(frame.left);
        if claimed.saturating_sub(room.max_bytes) > SKIPPED_BYTES {
            return Err(Dropped::TooLarge.farewell());
        }
        if claimed > room.max_bytes {
            message.drop_for(Dropped::TooLarge);
        }
        Ok(Some(frame))
    }
}

impl Message {
    fn add(&mut self, frame: &mut Frame, part: &[u8], room: &Room<'_>) {
        self.arrived += part.len();
        if self.dropped.is_none() && self.arrived > self.bytes.capacity() {
            // A declared length is only a claim, so memory follows what has really arrived.
            let wanted = match frame.is_final {
                true => (self.bytes.len() + frame.left).min(self.arrived.saturating_mul(16)),
                false => (self.arrived + self.arrived / 2).min(room.max_bytes),
            };
            let is_welcome =
                !room.is_stranger || wanted <= ANONYMOUS_BYTES || room.budget.is_half_free();
            if is_welcome && room.budget.grow(&mut self.share, wanted) {
                self.bytes.reserve_exact(wanted - self.bytes.len());
            } else {
                self.drop_for(Dropped::Crowded);
            }
        }
        let keep = self.dropped.map_or(part.len(), |_| START_BYTES - self.bytes.len());
        frame.unmask(part, keep, &mut self.bytes);
    }

    fn drop_for(&mut self, reason: Dropped) {
        self.bytes.truncate(START_BYTES);
        self.bytes.shrink_to_fit();
        (self.dropped, self.share) = (Some(reason), Share::default());
    }
}

impl Dropped {
    /// For a message whose call cannot be told.
    pub(super) const fn farewell(self) -> Farewell {
        match self {
            Self::TooLarge => Farewell(Farewell::TOO_BIG, "The message is too large"),
            Self::Crowded => Farewell(Farewell::TRY_LATER, "The service has no memory to spare"),
        }
    }
}
