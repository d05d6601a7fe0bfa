use super::{Checker, Faults, one_of};
use crate::json::Node;
use crate::schema::ShapeId;
use crate::schema::shape::{Kind, Tagged, Union};
use crate::wire::decode::clean::Clean;

impl<'a> Checker<'a> {
    pub(super) fn tagged(&mut self, shape: &Tagged, node: &'a Node<'a>) -> Clean<'a> {
        let Node::Object(entries) = node else { return self.misfit(|| "must be an object") };
        let tag = entries.get(shape.key.as_str()).and_then(Node::as_text);
        match tag.and_then(|tag| shape.variants.get(tag)) {
            Some(variant) => self.value(*variant, node),
            None => self.under(
                || shape.key.clone().into(),
                |checker| checker.misfit(|| one_of(shape.variants.keys())),
            ),
        }
    }

    pub(super) fn union(&mut self, shape: &Union, node: &'a Node<'a>) -> Clean<'a> {
        let variants = shape.variants.iter().copied();
        let likely: Vec<_> = variants.filter(|variant| self.resembles(*variant, node)).collect();
        if shape.is_exclusive {
            if let [only] = likely[..] {
                return self.value(only, node);
            }
            let fits =
                |variant: &&ShapeId| self.attempt(**variant, node, false).1 == Faults::default();
            if likely.iter().filter(fits).count() > 1 {
                return self.misfit(|| "must match only one of its variants");
            }
        }
        // Serde takes the first variant that can hold the value, so that one's constraints count.
        for coerce in [false, true].into_iter().take(1 + usize::from(self.coerce)) {
            for &variant in &shape.variants {
                let (clean, faults) = self.attempt(variant, node, coerce);
                if faults.misfits > 0 {
                    continue;
                }
                if faults.breaches > 0 && !self.is_trial {
                    return self.value(variant, node);
                }
                self.faults.breaches += faults.breaches;
                return clean;
            }
        }
        match likely[..] {
            [only] if !self.is_trial => self.value(only, node),
            _ => self.misfit(|| "must match one of its variants"),
        }
    }

    /// Checks a value without a trace.
    fn attempt(&mut self, id: ShapeId, node: &'a Node<'a>, coerce: bool) -> (Clean<'a>, Faults) {
        let outer = (self.coerce, self.is_trial, self.faults);
        (self.coerce, self.is_trial, self.faults) = (coerce, true, Faults::default());
        let attempt = (self.value(id, node), self.faults);
        (self.coerce, self.is_trial, self.faults) = outer;
        attempt
    }

    /// Whether, at a glance, a value is meant to be of this shape.
    fn resembles(&self, id: ShapeId, node: &Node<'_>) -> bool {
        match (&self.shapes[id].kind, node) {
            (Kind::Object(object), Node::Object(entries)) => {
                let mut required = object.fields.iter().filter(|(_, field)| field.required);
                required.all(|(name, field)| {
                    let value = entries.get(name.as_str());
                    let is_tag = self.shapes.choices(field.shape).is_some_and(|all| all.len() == 1);
                    value.is_some_and(|value| !is_tag || self.resembles(field.shape, value))
                })
            }
            (Kind::Text(text), _) => node.as_text().is_some_and(|value| text.is_a_choice(value)),
            (Kind::Any, _)
            | (Kind::Bool, Node::Bool(_))
            | (Kind::Integer(_), Node::Number(_) | Node::BigInt(_))
            | (Kind::Number(_), Node::Number(_))
            | (Kind::Date, Node::Date(_))
            | (Kind::BigInt, Node::BigInt(_))
            | (Kind::File(_), Node::File(_))
            | (Kind::List(_), Node::List(_) | Node::Indexed(_)) => true,
            _ => false,
        }
    }
}
