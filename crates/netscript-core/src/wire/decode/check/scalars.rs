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
            allowed if allowed.contains(&value) => return Clean::Float(value),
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
                Clean::Text(text.into())
            }
        }
    }

    pub(super) fn date(&mut self, node: &'a Node<'a>) -> Clean<'a> {
        // A tag is applied only to text that parses.
        let untagged = || node.as_text().filter(|text| text.parse::<Date>().is_ok());
        if let Some(text) = if let Node::Date(text) = node { Some(&**text) } else { untagged() } {
            return Clean::Text(text.into());
        }
        match self.convertible(node).and_then(Date::from_day) {
            Some(midnight) => Clean::Text(midnight.to_string().into()),
            None if matches!(node, Node::Field(text) if text.contains(' ')) => self.misfit(
                || "must be a date such as 2030-01-31T12:00:00Z; in a URL, write `+` as `%2B`",
            ),
            None => self.misfit(|| "must be a date such as 2030-01-31T12:00:00Z"),
        }
    }

    pub(super) fn big_int(&mut self, node: &'a Node<'a>) -> Clean<'a> {
        let text = if let Node::BigInt(text) = node { Some(&**text) } else { node.as_text() };
        match text.filter(|text| number::big_int(text).is_some()) {
            Some(text) => Clean::Text(text.into()),
            None => self.misfit(|| "must be a BigInt or a string of digits, within 128 bits"),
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
        let in_64_bits = i128::from(i64::MIN)..=u64::MAX.into();
        let is_double = |value: &i128| {
            !is_big_int
                && value.abs() > MAX_SAFE_INTEGER.into()
                && (*value as f64).to_string() == text
        };
        match number::big_int(text).filter(|value| !in_64_bits.contains(value) || !is_double(value))
        {
            Some(value) if in_64_bits.contains(&value) && text != "-0" => {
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
