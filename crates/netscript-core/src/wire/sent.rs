//! What a command needs of an input as it was sent.

use http::HeaderMap;
use serde_json::Value;

use super::{Format, RawInput};
use crate::ProcedureInfo;
use crate::json::Node;

impl RawInput {
    pub(crate) fn copy(&self) -> Self {
        let copy = Self::new(self.protocol, self.uri.clone(), self.route_start, self.body.clone());
        Self { upload: self.upload.clone(), ..copy }
    }

    pub(crate) fn key(&self, format: &Format, headers: &HeaderMap) -> Option<String> {
        format.procedure.key_field?;
        self.read(format, headers, None, |input| Ok(key_in(input, &format.procedure))).ok()?
    }

    pub(crate) fn outline(&self, format: &Format, headers: &HeaderMap) -> Option<Value> {
        self.read(format, headers, None, |input| Ok(outline(input))).ok()
    }
}

/// The text in the field that carries the procedure's idempotency key.
pub(crate) fn key_in(input: &Node<'_>, procedure: &ProcedureInfo) -> Option<String> {
    let key = procedure.key_path().try_fold(input, |holder, name| match holder {
        Node::Object(fields) => fields.get(name),
        _ => None,
    });
    Some(key?.as_text()?.to_owned())
}

fn outline(node: &Node<'_>) -> Value {
    match node {
        Node::Null => Value::Null,
        Node::Bool(false) => false.into(),
        Node::Number("0") => 0.into(),
        Node::Text(text) if text.is_empty() => "".into(),
        Node::List(items) => items.iter().map(outline).collect(),
        Node::Indexed(items) => items.values().map(outline).collect(),
        Node::Object(fields) => {
            let sent = fields.iter().filter(|(_, field)| !matches!(field, Node::Undefined));
            sent.map(|(name, field)| (name, outline(field))).collect()
        }
        _ => true.into(),
    }
}
