//! A position in JSON text. It takes the plainest tokens itself, and leaves the rest to the parser.

use std::borrow::Cow;

use super::{Declined, Read, require};
use crate::json::Node;
use crate::schema::shape::Spelling;

/// Past this length, the parser's vector instructions find the end of a string sooner.
const SHORT_STRING: usize = 32;

/// Any number of this many digits fits an `i64`.
const SHORT_INTEGER: usize = 18;

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    json: &'a str,
    at: usize,
}

impl<'a> Cursor<'a> {
    pub(super) const fn new(json: &'a str) -> Self {
        Self { json, at: 0 }
    }

    pub(super) const fn position(self) -> usize {
        self.at
    }

    #[inline]
    fn rest(self) -> &'a [u8] {
        self.json.as_bytes().get(self.at..).unwrap_or_default()
    }

    /// The first byte of the next token.
    #[inline]
    pub(super) fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.json.as_bytes().get(self.at)? {
                b' ' | b'\t' | b'\n' | b'\r' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    /// Takes the next token if it is this punctuation.
    #[inline]
    pub(super) fn take(&mut self, punctuation: u8) -> bool {
        let is_next = self.json.as_bytes().get(self.at) == Some(&punctuation)
            || self.peek() == Some(punctuation);
        self.at += usize::from(is_next);
        is_next
    }

    /// Moves to a container's next member, or past its end, which gives `false`.
    #[inline]
    pub(super) fn next_member(&mut self, is_first: bool, closing: u8) -> Read<bool> {
        if is_first {
            return Ok(!self.take(closing));
        }
        if self.take(b',') { Ok(true) } else { require(self.take(closing)).map(|()| false) }
    }

    /// Takes a key and its colon if they are spelled exactly so.
    #[inline]
    pub(super) fn take_key(&mut self, spelling: Spelling) -> bool {
        let length = spelling.length_at_start_of(self.rest());
        self.at += length.unwrap_or(0);
        length.is_some()
    }

    /// Any key, and its colon.
    pub(super) fn key(&mut self) -> Read<Cow<'a, str>> {
        require(self.peek() == Some(b'"'))?;
        let key = self.string()?;
        require(self.take(b':')).map(|()| key)
    }

    /// The string whose opening quote has been peeked at.
    #[inline]
    pub(super) fn string(&mut self) -> Read<Cow<'a, str>> {
        let inside = self.rest().get(1..).unwrap_or_default();
        let head = inside.get(..SHORT_STRING).unwrap_or(inside);
        if let Some(length) = head.iter().position(|&byte| matches!(byte, b'"' | b'\\' | ..b' '))
            && head[length] == b'"'
            && let Some(text) = self.json.get(self.at + 1..self.at + 1 + length)
        {
            self.at += length + 2;
            return Ok(text.into());
        }
        if let Node::Text(text) = self.node(0)? { Ok(text) } else { Err(Declined) }
    }

    /// Takes the value that has been peeked at, if it is a short integer written as digits alone.
    #[inline]
    pub(super) fn short_integer(&mut self) -> Option<i64> {
        let is_negative = self.rest().first() == Some(&b'-');
        let digits = self.rest().get(usize::from(is_negative)..)?;
        let (mut value, mut length) = (0_i64, 0);
        while let Some(digit @ b'0'..=b'9') = digits.get(length).filter(|_| length < SHORT_INTEGER)
        {
            (value, length) = (value * 10 + i64::from(digit - b'0'), length + 1);
        }
        let goes_on = matches!(digits.get(length), Some(b'0'..=b'9' | b'.' | b'e' | b'E'));
        if goes_on || length == 0 || (length > 1 && digits[0] == b'0') {
            return None;
        }
        self.at += usize::from(is_negative) + length;
        Some(if is_negative { -value } else { value })
    }

    /// Any value.
    #[inline(never)]
    pub(super) fn node(&mut self, levels_left: usize) -> Read<Node<'a>> {
        let rest = self.json.get(self.at..).ok_or(Declined)?;
        let (node, length) = Node::parse_start(rest, levels_left).ok_or(Declined)?;
        self.at += length;
        Ok(node)
    }
}
