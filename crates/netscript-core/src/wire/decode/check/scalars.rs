use std::borrow::Cow;
use std::ops::{Bound, RangeBounds};

use super::Checker;
use crate::json::Node;
use crate::schema::Side;
use crate::schema::shape::issues::beyond;
use crate::schema::shape::{File, Integer, Number, Text};
use crate::value::MAX_SAFE_INTEGER;
use crate::wire::decode::clean::Clean;
use crate::wire::decode::is_digits;
use crate::wire::decode::number::{self, NotInteger};
use crate::{Date, Issue};

impl<'a> Checker<'a> {
    /// Text that may be converted to the declared type.
    fn convertible(&self, node: &'a Node<'a>) -> Option<&'a str> {
        match node {
            Node::Field(text) => Some(text),
            Node::Text(text) if self.coerce => Some(text),
            _ => None,
        }
    }

    /// Text that may stand for a Date or a BigInt.
    pub(super) fn untagged(&self, node: &'a Node<'a>) -> Option<&'a str> {
        node.as_text().filter(|_| !self.is_output)
    }

    pub(super) fn boolean(&self, node: &'a Node<'a>) -> Option<Clean<'a>> {
        let text = self.convertible(node).unwrap_or_default();
        let is_any = |words: [&str; 3]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
        match node {
            Node::Bool(value) => Some(Clean::Bool(*value)),
            _ if is_any(["true", "on", "t"]) => Some(Clean::Bool(true)),
            _ => is_any(["false", "off", "f"]).then_some(Clean::Bool(false)),
        }
    }

    pub(super) fn integer(&mut self, shape: &Integer, node: &'a Node<'a>) -> Option<Clean<'a>> {
        let text = match node {
            Node::Number(text) => *text,
            Node::BigInt(text) if shape.is_wide => text,
            // A long string with an exponent has been through a double, and may be rounded.
            _ => self.convertible(node).filter(|text| !shape.is_wide || is_digits(text))?,
        };
        let (min, max) = shape.allowed.clone().into_inner();
        let (too_small, too_large) =
            (|| beyond(Side::Lower, min, false), || beyond(Side::Upper, max, false));
        let value = match number::integer(text) {
            Ok(value) => value,
            Err(NotInteger::Other) => {
                number::float(text)?;
                let issue =
                    || Issue::invalid_type("int", "must be an integer").with("format", "safeint");
                return Some(self.misfit(issue));
            }
            Err(NotInteger::TooSmall) => return Some(self.misfit(too_small)),
            // The upper half of a `u128`.
            Err(NotInteger::TooLarge) if max == i128::MAX && *shape.capacity.start() == 0 => {
                return Some(match text.parse::<u128>() {
                    Ok(_) => Clean::Digits(text.into()),
                    Err(_) => self.misfit(|| beyond(Side::Upper, u128::MAX, false)),
                });
            }
            Err(NotInteger::TooLarge) => return Some(self.misfit(too_large)),
        };
        let issue = || if value < min { too_small() } else { too_large() };
        if !shape.capacity.contains(&value) {
            return Some(self.misfit(issue));
        }
        if !shape.allowed.contains(&value) {
            self.breach(issue);
        }
        Some(Clean::Integer(value))
    }

    pub(super) fn number(&mut self, shape: &Number, node: &'a Node<'a>) -> Option<Clean<'a>> {
        let text = if let Node::Number(text) = node { *text } else { self.convertible(node)? };
        let value = number::float(text)?;
        let (min, max) = shape.allowed;
        for (side, bound, range) in [
            (Side::Lower, min, (min, Bound::Unbounded)),
            (Side::Upper, max, (Bound::Unbounded, max)),
        ] {
            if let Bound::Included(limit) | Bound::Excluded(limit) = bound
                && !range.contains(&value)
            {
                let is_exclusive = matches!(bound, Bound::Excluded(_));
                self.breach(|| beyond(side, format_args!("{limit:?}"), is_exclusive));
            }
        }
        let integer = Some(text).filter(|_| !shape.is_float).and_then(number::in_64_bits);
        Some(integer.map_or(Clean::Float(value), Clean::Integer))
    }

    pub(super) fn text(&mut self, shape: &Text, node: &'a Node<'a>) -> Option<Clean<'a>> {
        let text = match node {
            Node::Date(text) if shape.is_timestamp => text,
            _ => node.as_text().filter(|text| shape.is_a_choice(text))?,
        };
        if !shape.has_allowed_length(text) {
            let is_exact = shape.length.start() == shape.length.end();
            self.size("string", text.chars().count(), &shape.length, is_exact);
        }
        Some(Clean::Text(if shape.is_timestamp { with_full_offset(text) } else { text.into() }))
    }

    pub(super) fn date(&mut self, node: &'a Node<'a>) -> Option<Clean<'a>> {
        // A tag is applied only to text that parses.
        let untagged = self.untagged(node).map(with_full_offset);
        let untagged = || untagged.filter(|text| text.parse::<Date>().is_ok());
        let tagged = if let Node::Date(text) = node { Some((&**text).into()) } else { None };
        let midnight = || Some(Date::from_day(self.convertible(node)?)?.to_string().into());
        if let Some(text) = tagged.or_else(untagged).or_else(midnight) {
            return Some(Clean::Text(text));
        }
        let hint = "must be a date such as 2030-01-31T12:00:00Z; in a URL, write `+` as `%2B`";
        matches!(node, Node::Field(text) if text.contains(' '))
            .then(|| self.misfit(|| Issue::invalid_type("date", hint)))
    }

    pub(super) fn file(&mut self, shape: &File, node: &'a Node<'a>) -> Option<Clean<'a>> {
        let Node::File(file) = node else { return None };
        if let Some(size) = file.size() {
            self.size("file", size.try_into().unwrap_or(usize::MAX), &shape.size, false);
        }
        let sent = file.media_type().parse::<mime::Mime>().ok();
        for range in &shape.media_types {
            let matches = sent.as_ref().is_some_and(|sent| match range.strip_suffix("/*") {
                Some(family) => sent.type_() == family,
                None => sent.essence_str().eq_ignore_ascii_case(range),
            });
            if !matches {
                let message = || format!("must have the media type {range}");
                self.breach(|| Issue::coded("invalid_value", message()).with("values", [&**range]));
            }
        }
        Some(Clean::File(file))
    }

    /// A number for which no type is declared: an integer if it is written as one, unless it is a
    /// large double as JavaScript prints it.
    pub(super) fn untyped_number(&mut self, text: &str, is_big_int: bool) -> Clean<'a> {
        let is_double = |value: i128| {
            value.abs() > MAX_SAFE_INTEGER.into() && (value as f64).to_string() == text
        };
        match number::in_64_bits(text).filter(|value| is_big_int || !is_double(*value)) {
            Some(value) => {
                self.big_ints += usize::from(value.abs() > MAX_SAFE_INTEGER.into());
                Clean::Integer(value)
            }
            _ => match number::float(text).filter(|_| !is_big_int) {
                // JavaScript prints doubles below 1e21 as plain digits.
                Some(value) if !is_digits(text) || value.to_string() == text => Clean::Float(value),
                _ => self.misfit(|| Issue::new("is too large to be kept exactly")),
            },
        }
    }
}

/// Turns the offset `+0100`, as Python's `%z` writes it, into RFC 3339's `+01:00`.
fn with_full_offset(timestamp: &str) -> Cow<'_, str> {
    match timestamp.as_bytes() {
        [.., b'+' | b'-', a, b, c, d] if [a, b, c, d].into_iter().all(u8::is_ascii_digit) => {
            let (start, minutes) = timestamp.split_at(timestamp.len() - 2);
            format!("{start}:{minutes}").into()
        }
        _ => timestamp.into(),
    }
}
