//! What a query or a form can say only as text: a blank, and JSON.

use std::mem::take;

use super::Checker;
use crate::Issue;
use crate::json::{Node, mend_surrogates};
use crate::schema::ShapeId;
use crate::schema::shape::Kind;
use crate::wire::body::utf8;
use crate::wire::decode::clean::Clean;

impl<'a> Checker<'a> {
    /// Whether a form field was left empty, and its type has no empty value.
    pub(super) fn is_blank(&mut self, id: ShapeId, node: &'a Node<'a>) -> bool {
        matches!(node, Node::Field(text) if text.is_empty())
            && self.attempt(id, node, self.coerce).1.misfits > 0
    }

    /// The text of a query parameter or a part that holds an object or a list as JSON.
    pub(super) fn json_text(&self, id: ShapeId, node: &'a Node<'a>) -> Option<&'a str> {
        let text = match node {
            Node::Field(text) => text,
            Node::File(blob) if self.coerce && self.depth > 0 => utf8(blob.in_memory()?).ok()?,
            _ => return None,
        };
        // In a list of strings or files it is the one item.
        let is_item = |id| {
            let kinds = self.shapes.kinds(id);
            kinds.iter().any(|it| matches!(it, Kind::Text(_) | Kind::File(_)))
                && !kinds.iter().any(|it| matches!(it, Kind::Object(_) | Kind::List(_)))
        };
        let is_json = match (&self.shapes[id].kind, text.trim_start().as_bytes().first()?) {
            (Kind::Object(_) | Kind::Tagged(_), b'{') => true,
            (Kind::List(list), b'[') => list.leading.len() > 1 || !is_item(list.item(0)),
            (Kind::Nullable(inner), b'n') => {
                let is_container = |it: &&Kind| matches!(it, Kind::Object(_));
                text == "null" && self.shapes.kinds(*inner).iter().all(is_container)
            }
            _ => false,
        };
        is_json.then_some(text)
    }

    pub(super) fn json(&mut self, id: ShapeId, text: &str) -> Clean<'a> {
        if self.is_trial {
            self.trial_steps_left = self.trial_steps_left.saturating_sub(text.len() / 8);
        }
        let text = mend_surrogates(text);
        let node = match Node::parse(&text) {
            Ok(node) => node,
            Err(problem) => {
                return self.misfit(|| Issue::new(format!("is malformed JSON: {problem}")));
            }
        };
        // The tree lives only as long as this call, and so must a checker that reads it.
        let mut inner = Checker { shapes: self.shapes, issues: take(&mut self.issues), ..*self };
        let clean = inner.value(id, &node).into_owned();
        *self = Checker { shapes: self.shapes, ..inner };
        clean
    }
}
