//! Reads server-sent events, however the bytes are cut into chunks.

#[cfg(test)]
mod tests;

use std::mem::take;
use std::time::Duration;

use bytes::{Buf, Bytes};

use crate::wire::decode::is_digits;

const BOM: &str = "\u{feff}";

/// The fields between two blank lines.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Block {
    pub(crate) event: String,
    pub(crate) id: Option<String>,
    pub(crate) retry: Option<Duration>,
    pub(crate) data: Option<String>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Unreadable {
    TooLarge,
    NotUtf8,
}

#[derive(Default)]
pub(crate) struct EventReader {
    max_block_bytes: usize,
    line: Vec<u8>,
    block: Block,
    /// The size of the fields in `block`. Comments do not add up, since they are not kept.
    block_bytes: usize,
    /// The last line ended in CR, so a LF that comes next belongs to it.
    is_after_cr: bool,
    is_past_first_line: bool,
}

impl EventReader {
    pub(crate) fn new(max_block_bytes: usize) -> Self {
        Self { max_block_bytes, ..Self::default() }
    }

    /// Consumes `chunk` up to the end of the next block. `None` means that it is used up.
    pub(crate) fn read(&mut self, chunk: &mut Bytes) -> Result<Option<Block>, Unreadable> {
        while let Some(&first) = chunk.first() {
            if take(&mut self.is_after_cr) && first == b'\n' {
                chunk.advance(1);
                continue;
            }
            let length = memchr::memchr2(b'\r', b'\n', chunk).unwrap_or(chunk.len());
            if self.block_bytes + self.line.len() + length > self.max_block_bytes {
                return Err(Unreadable::TooLarge);
            }
            self.line.extend_from_slice(&chunk.split_to(length));
            let Ok(ending) = chunk.try_get_u8() else { break };
            self.is_after_cr = ending == b'\r';
            if let Some(block) = self.end_line()? {
                return Ok(Some(block));
            }
        }
        Ok(None)
    }

    /// Whether the stream may end here without losing part of a block.
    pub(crate) fn is_between_blocks(&self) -> bool {
        let has_only_bom = !self.is_past_first_line && self.line == BOM.as_bytes();
        (self.line.is_empty() || has_only_bom) && self.block_bytes == 0
    }

    fn end_line(&mut self) -> Result<Option<Block>, Unreadable> {
        let bytes = take(&mut self.line);
        let mut line = str::from_utf8(&bytes).map_err(|_| Unreadable::NotUtf8)?;
        if !std::mem::replace(&mut self.is_past_first_line, true) {
            line = line.strip_prefix(BOM).unwrap_or(line);
        }
        if line.is_empty() {
            return Ok((take(&mut self.block_bytes) > 0).then(|| take(&mut self.block)));
        }
        let (name, value) = line.split_once(':').unwrap_or((line, ""));
        let value = value.strip_prefix(' ').unwrap_or(value);
        let block = &mut self.block;
        match (name, &mut block.data) {
            ("event", _) => block.event = value.to_owned(),
            ("id", _) if !value.contains('\0') => block.id = Some(value.to_owned()),
            ("retry", _) if is_digits(value) => {
                block.retry = value.parse().ok().map(Duration::from_millis);
            }
            ("data", Some(data)) => data.extend(["\n", value]),
            ("data", data) => *data = Some(value.to_owned()),
            _ => return Ok(None),
        }
        self.block_bytes += line.len();
        Ok(None)
    }
}
