//! In a debug build, holds what a procedure sends to the schema that it publishes.

use std::sync::Arc;

use super::{Protocol, decode};
use crate::json::Node;
use crate::json::encode::{Encoded, Native};
use crate::schema::shape::Sent;
use crate::schema::{ShapeId, Shapes};
use crate::{Error, PathSegment, ProcedureInfo};

/// The shapes of all that one procedure sends. A release build has none.
pub(super) struct Audit {
    pub(super) procedure: Arc<ProcedureInfo>,
    pub(super) shapes: Arc<Shapes>,
    pub(super) sent: Sent,
}

impl Audit {
    pub(super) fn output(&self, protocol: Protocol, encoded: &Encoded) -> Result<(), Error> {
        let what = if self.procedure.is_stream() { "an event" } else { "the output" };
        self.check(what, self.sent.output, protocol, encoded)
    }

    pub(super) fn done(&self, protocol: Protocol, encoded: &Encoded) -> Result<(), Error> {
        self.check("the final value", self.sent.done, protocol, encoded)
    }

    /// `error`, or a 500 if it is a declared one and its data does not fit.
    pub(super) fn error(&self, error: Error) -> Error {
        let mut declared = self.procedure.errors.iter().zip(&self.sent.error_data);
        let shape = declared.find(|(it, _)| error.is_defined() && it.describes(&error));
        let Some(((_, shape), data)) = shape.zip(error.encoded_data()) else { return error };
        let what = format!("the data of {}", error.code());
        self.check(&what, *shape, Protocol::Rest, &data).err().unwrap_or(error)
    }

    fn check(
        &self,
        what: &str,
        shape: Option<ShapeId>,
        protocol: Protocol,
        encoded: &Encoded,
    ) -> Result<(), Error> {
        let Some((shape, value)) = shape.zip(tree(protocol, encoded)) else { return Ok(()) };
        let issues = decode::check_output(&self.shapes, shape, &value, encoded.json.len());
        let Some(issue) = issues.first() else { return Ok(()) };
        let steps = issue.path().iter().map(|step| match step {
            PathSegment::Key(key) => format!(".{key}"),
            PathSegment::Index(index) => format!("[{index}]"),
        });
        let place = match steps.collect::<String>().as_str() {
            "" => "the value".to_owned(),
            path => format!("`{}`", path.strip_prefix('.').unwrap_or(path)),
        };
        Err(Error::internal(format!(
            "{what} of `{}` does not fit its published schema: {place} {}. If a serializer of your \
             own writes it, name the type that it writes in `#[schemars(with = \"...\")]`. Only a \
             debug build checks this",
            self.procedure.name(),
            issue.message(),
        )))
    }
}

/// The value as a client reads it. `None` if it is too deep to be parsed.
fn tree(protocol: Protocol, encoded: &Encoded) -> Option<Node<'_>> {
    let mut root = Node::parse_envelope(str::from_utf8(&encoded.json).ok()?).ok()?;
    if let (Protocol::Rpc, Node::Object(envelope)) = (protocol, &mut root) {
        root = std::mem::take(envelope.get_mut("json")?);
    }
    for mark in &encoded.marks {
        let place = mark.path().try_fold(&mut root, |node, step| match (node, step) {
            (Node::Object(entries), PathSegment::Key(key)) => entries.get_mut(key),
            (Node::List(items), PathSegment::Index(index)) => items.get_mut(*index),
            _ => None,
        })?;
        *place = match (&mark.native, std::mem::take(place)) {
            (Native::BigInt, Node::Text(text)) => Node::BigInt(text),
            (Native::Date, Node::Text(text)) => Node::Date(text),
            (Native::File(file), _) => Node::File(Box::new(file.clone())),
            (_, other) => other,
        };
    }
    Some(root)
}
