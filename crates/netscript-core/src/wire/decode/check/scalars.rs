use std::borrow::Cow;
use std::ops::{Bound, RangeBounds};

use super::{Checker, one_of};
use crate::Date;
use crate::json::Node;
use crate::schema::shape::{File, Integer, Number, Text};
use crate::value::MAX_SAFE_INTEGER;
use crate::wire::decode::clean::Clean;
use crate::wire::decode::is_digits;
use crate::wire::decode::number::{self, NotInteger};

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

    pub(super) fn boolean(&mut self, node: &'a Node<'a>) -> Clean<'a> {
        let text = self.convertible(node).unwrap_or_default();
        let is_any = |words: [&str; 3]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
        match node {
            Node::Bool(value) => Clean::Bool(*value),
            _ if is_any(["true", "on", "t"]) => Clean::Bool(true),
            _ if is_any(["false", "off", "f"]) => Clean::Bool(false),
            _ => self.misfit(|| "must be true or false"),
        }
    }

    pub(super) fn integer(&mut self, shape: &Integer, node: &'a Node<'a>) -> Clean<'a> {
        let text = match node {
            Node::Number(text) => Some(*text),
            Node::BigInt(text) if shape.is_wide => Some(&**text),
            // A long string with an exponent has been through a double, and may be rounded.
            _ => self.convertible(node).filter(|text| !shape.is_wide || is_digits(text)),
        };
        let (min, max) = shape.allowed.clone().into_inner();
        let (too_small, too_large) =
            (|| format!("must be at least {min}"), || format!("must be at most {max}"));
        let value = match text.map_or(Err(NotInteger::Other), number::integer) {
            Err(NotInteger::Other) => return self.misfit(|| "must be an integer"),
            Err(NotInteger::TooSmall) => return self.misfit(too_small),
            // The upper half of a `u128`.
            Err(NotInteger::TooLarge) if max == i128::MAX && *shape.capacity.start() == 0 => {
                return match text.filter(|text| text.parse::<u128>().is_ok()) {
                    Some(digits) => Clean::Digits(digits.into()),
                    None => self.misfit(|| format!("must be at most {}", u128::MAX)),
                };
            }
            Err(NotInteger::TooLarge) => return self.misfit(too_large),
            Ok(value) => value,
        };
        let message = || if value < min { too_small() } else { too_large() };
        if !shape.capacity.contains(&value) {
            return self.misfit(message);
        }
        if !shape.allowed.contains(&value) {
            self.breach(message);
        }
        Clean::Integer(value)
    }

    pub(super) fn number(&mut self, shape: &Number, node: &'a Node<'a>) -> Clean<'a> {
        let text = if let Node::Number(text) = node { Some(*text) } else { self.convertible(node) };
        let Some(value) = text.and_then(number::float) else {
            return self.misfit(|| "must be a finite number");
        };
        let (relation, bound) = match shape.allowed {
            allowed if allowed.contains(&value) => {
                let integer = text.filter(|_| !shape.is_float).and_then(number::in_64_bits);
                return integer.map_or(Clean::Float(value), Clean::Integer);
            }
            (Bound::Included(min), _) if value < min => ("at least", min),
            (Bound::Excluded(min), _) if value <= min => ("more than", min),
            (_, Bound::Excluded(max)) => ("less than", max),
            (_, Bound::Included(max)) => ("at most", max),
            (_, Bound::Unbounded) => return Clean::Float(value),
        };
        self.breach(|| format!("must be {relation} {bound:?}"));
        Clean::Float(value)
    }

    pub(super) fn text(&mut self, shape: &Text, node: &'a Node<'a>) -> Clean<'a> {
        let text = match node {
            Node::Date(text) if shape.is_timestamp => Some(&**text),
            _ => node.as_text(),
        };
        match (text.filter(|text| shape.is_a_choice(text)), &shape.choices) {
            (None, Some(choices)) => self.misfit(|| one_of(choices)),
            (None, None) => self.misfit(|| "must be a string"),
            (Some(text), _) => {
                if !shape.has_allowed_length(text) {
                    self.count(text.chars().count(), &shape.length, "character");
                }
                Clean::Text(if shape.is_timestamp { with_full_offset(text) } else { text.into() })
            }
        }
    }

    pub(super) fn date(&mut self, node: &'a Node<'a>) -> Clean<'a> {
        // A tag is applied only to text that parses.
        let untagged = self.untagged(node).map(with_full_offset);
        let untagged = || untagged.filter(|text| text.parse::<Date>().is_ok());
        let tagged = if let Node::Date(text) = node { Some((&**text).into()) } else { None };
        if let Some(text) = tagged.or_else(untagged) {
            return Clean::Text(text);
        }
        match self.convertible(node).and_then(Date::from_day) {
            Some(midnight) => Clean::Text(midnight.to_string().into()),
            None if matches!(node, Node::Field(text) if text.contains(' ')) => self.misfit(
                || "must be a date such as 2030-01-31T12:00:00Z; in a URL, write `+` as `%2B`",
            ),
            None => self.misfit(|| "must be a date such as 2030-01-31T12:00:00Z"),
        }
    }

    pub(super) fn file(&mut self, shape: &File, node: &'a Node<'a>) -> Clean<'a> {
        let Node::File(file) = node else { return self.misfit(|| "must be a file") };
        self.count(file.bytes().len(), &shape.size, "byte");
        let sent = file.media_type().parse::<mime::Mime>().ok();
        for range in &shape.media_types {
            let matches = sent.as_ref().is_some_and(|sent| match range.strip_suffix("/*") {
                Some(family) => sent.type_() == family,
                None => sent.essence_str().eq_ignore_ascii_case(range),
            });
            if !matches {
                self.breach(|| format!("must have the media type {range}"));
            }
        }
        Clean::File(file)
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
                _ => self.misfit(|| "is too large to be kept exactly"),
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
