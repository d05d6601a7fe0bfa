//! How much memory reading an input can take, estimated before it is read.

use std::borrow::Cow;

use bytes::Bytes;
use http::HeaderMap;

use super::body::Body;
use super::multipart::{Content, Part};
use crate::schema::shape::{Kind, OtherKeys};
use crate::schema::{ShapeId, Shapes};

/// The bytes that each part of a value takes, at worst.
pub(super) struct Weights {
    per_byte: usize,
    object: usize,
    key: usize,
    list: usize,
    item: usize,
}

/// The tree that invalid input is judged in.
static TYPED: Weights = Weights { per_byte: 8, object: 110, key: 24, list: 40, item: 32 };

/// A `serde_json::Value`, whose containers start with room for several entries.
static UNTYPED: Weights = Weights { per_byte: 64, object: 360, key: 90, list: 300, item: 80 };

impl Weights {
    pub(super) fn of(shapes: &Shapes, input: Option<ShapeId>) -> &'static Self {
        if reaches(shapes, input, |kind| matches!(kind, Kind::Any)) { &UNTYPED } else { &TYPED }
    }

    /// For the body itself, a copy of its texts, and the values around them. Those are counted
    /// only if a generous guess will not do.
    #[inline]
    pub(super) fn weigh(
        &self,
        headers: &HeaderMap,
        body: &Bytes,
        will_do: impl FnOnce(usize) -> bool,
    ) -> usize {
        match body.len().saturating_mul(self.per_byte) {
            guess if will_do(guess) => guess,
            _ => body.len().saturating_mul(2).saturating_add(self.values_in(headers, body)),
        }
    }

    fn values_in(&self, headers: &HeaderMap, body: &Bytes) -> usize {
        match Body::classify(headers, body) {
            Ok(Body::Json(json)) => self.json(json.as_bytes()),
            Ok(Body::UrlEncoded(form)) => {
                // A value may be JSON text. The brackets of keys have a limit of their own.
                let values = form.split('&').map(|it| it.split_once('=').map_or("", |it| it.1));
                let weights = values.map(|value| {
                    self.json(&Cow::from(percent_encoding::percent_decode_str(value)))
                });
                weights.map(|weight| weight + self.key + 3 * self.item).sum()
            }
            Ok(Body::Multipart(parts)) => self.parts(&parts),
            _ => 0,
        }
    }

    pub(super) fn parts(&self, parts: &[Part]) -> usize {
        let weights = parts.iter().map(|part| match &part.content {
            Content::Text(text) => self.json(text.as_bytes()),
            Content::File(file) => {
                file.in_memory().filter(|blob| may_be_json(blob)).map_or(0, |blob| self.json(blob))
            }
        });
        weights.map(|weight| weight + self.object).sum()
    }

    fn json(&self, mut text: &[u8]) -> usize {
        let mut weight = 0;
        while let [byte, rest @ ..] = text {
            text = rest;
            match byte {
                b'{' => weight += self.object,
                b':' => weight += self.key,
                b'[' => weight += self.list,
                b',' => weight += self.item,
                b'"' => text = after_string(text),
                _ => {}
            }
        }
        weight
    }
}

/// Whether an input can hold a value of a `wanted` kind, at any depth.
pub(super) fn reaches(shapes: &Shapes, input: Option<ShapeId>, wanted: fn(&Kind) -> bool) -> bool {
    let (mut queue, mut seen) = (Vec::from_iter(input), std::collections::HashSet::new());
    while let Some(id) = queue.pop() {
        match &shapes[id].kind {
            _ if !seen.insert(id) => {}
            kind if wanted(kind) => return true,
            Kind::List(list) => {
                let is_tuple = *list.length.end() <= list.leading.len();
                queue.extend(list.leading.iter().chain((!is_tuple).then_some(&list.rest)));
            }
            Kind::Object(object) => {
                queue.extend(object.fields.values().map(|field| field.shape));
                queue.extend(object.patterns.iter().map(|(_, shape)| shape));
                if let OtherKeys::Kept(shape) = object.other_keys {
                    queue.push(shape);
                }
            }
            Kind::Nullable(shape) => queue.push(*shape),
            Kind::Tagged(tagged) => queue.extend(tagged.variants.values()),
            Kind::Union(union) => queue.extend(&union.variants),
            _ => {}
        }
    }
    false
}

fn may_be_json(blob: &[u8]) -> bool {
    let text = blob.strip_prefix("\u{feff}".as_bytes()).unwrap_or(blob);
    matches!(text.trim_ascii_start(), [b'{' | b'[', ..])
}

fn after_string(mut text: &[u8]) -> &[u8] {
    while let Some(at) = memchr::memchr2(b'"', b'\\', text) {
        if text[at] == b'"' {
            return &text[at + 1..];
        }
        text = text.get(at + 2..).unwrap_or_default();
    }
    &[]
}
