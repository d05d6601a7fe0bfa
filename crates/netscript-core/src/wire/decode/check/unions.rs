use serde_json::Value;

use super::{Checker, Faults};
use crate::json;
use crate::json::Node;
use crate::schema::ShapeId;
use crate::schema::shape::issues::one_of;
use crate::schema::shape::{Field, Kind, Object, Tagged, Union};
use crate::wire::decode::clean::{Clean, Entry, Role};
use crate::{Issue, PathSegment};

impl<'a> Checker<'a> {
    pub(super) fn tagged(&mut self, shape: &Tagged, node: &'a Node<'a>) -> Option<Clean<'a>> {
        let Node::Object(entries) = node else { return None };
        let tag = entries.get(shape.key.as_str()).and_then(Node::as_text);
        let unknown_tag = || {
            let issue = one_of("invalid_union", "options", shape.variants.keys());
            issue.with("discriminator", &*shape.key).with("errors", Value::Array(Vec::new()))
        };
        Some(match tag.and_then(|tag| shape.variants.get(tag)) {
            Some(variant) => self.value(*variant, node),
            None => self.under(|| shape.key.clone().into(), |checker| checker.misfit(unknown_tag)),
        })
    }

    pub(super) fn union(&mut self, shape: &Union, node: &'a Node<'a>) -> Option<Clean<'a>> {
        let mut clean = self.variant(shape, node)?;
        if let (Clean::Object(entries), Some(none)) = (&mut clean, self.none_of(shape)) {
            self.mark_optional(shape, none, entries);
            self.is_in_doubt = true;
        }
        Some(clean)
    }

    /// Marks the keys whose repeat tells most about the variant that is meant. Serde stops at a
    /// repeated tag before it reads any content, and tries a shared key on each untagged variant.
    fn mark_optional(&self, shape: &Union, none: &Object, entries: &mut [Entry<'a>]) {
        let variants: Vec<_> =
            shape.variants.iter().flat_map(|it| self.shapes.objects(*it)).collect();
        let fields = |key: &str| -> Vec<_> {
            variants.iter().filter_map(|it| Some(it.fields.get(key)?.shape)).collect()
        };
        let is_tag = |key: &str| fields(key).into_iter().any(|it| self.shapes.is_tag(it));
        let own: Vec<_> = entries.iter_mut().filter(|it| self.forbids(none, &it.key)).collect();
        let is_tagged = own.iter().any(|it| is_tag(&it.key));
        let rank = |key: &str| if is_tagged { is_tag(key).into() } else { fields(key).len() };
        let best = own.iter().map(|it| rank(&it.key)).min();
        let is_nesting = variants.iter().any(|it| it.option_depth > 0);
        for entry in own.into_iter().filter(|it| Some(rank(&it.key)) == best) {
            entry.role = Role::Optional { owner: std::ptr::from_ref(shape).addr(), is_nesting };
        }
    }

    /// The variant that stands for `None`, if the union is a flattened `Option` of an enum.
    fn none_of(&self, shape: &Union) -> Option<&'a Object> {
        let Kind::Object(last) = &self.shapes[*shape.variants.last()?].kind else { return None };
        last.fields.keys().any(|key| self.forbids(last, key)).then_some(last)
    }

    fn forbids(&self, shape: &Object, key: &str) -> bool {
        // The schema `false` is a choice between no values.
        let choices = shape.fields.get(key).and_then(|field| self.shapes.choices(field.shape));
        choices.is_some_and(<[_]>::is_empty)
    }

    fn variant(&mut self, shape: &Union, node: &'a Node<'a>) -> Option<Clean<'a>> {
        let variants = shape.variants.iter().copied();
        let likely: Vec<_> = variants.filter(|variant| self.resembles(*variant, node)).collect();
        if shape.is_exclusive {
            if let [only] = likely[..] {
                return Some(self.value(only, node));
            }
            let fits =
                |variant: &&ShapeId| self.attempt(**variant, node, false).1 == Faults::default();
            if likely.iter().filter(fits).count() > 1 {
                let issue = || Issue::coded("invalid_union", "must match only one of its variants");
                return Some(self.misfit(|| issue().with("errors", Value::Array(Vec::new()))));
            }
        }
        // Serde takes the first variant that can hold the value, so that one's constraints count.
        for coerce in [false, true].into_iter().take(1 + usize::from(self.coerce)) {
            for &variant in &shape.variants {
                let (clean, faults) = self.attempt(variant, node, coerce);
                if faults.misfits > 0 || (self.is_output && faults.breaches > 0) {
                    continue;
                }
                if faults.breaches > 0 && !self.is_trial {
                    return Some(self.value(variant, node));
                }
                if let Some(key) = self.hidden_key(shape, variant, &clean, node, coerce) {
                    let issue = || Issue::new("would be lost: a variant without it comes first");
                    return Some(self.under(|| key, |checker| checker.misfit(issue)));
                }
                self.faults.breaches += faults.breaches;
                return Some(clean);
            }
        }
        let meant = match likely[..] {
            _ if self.is_trial => None,
            [only] => Some(only),
            _ => self.closest(shape, node),
        };
        meant.map(|variant| self.value(variant, node))
    }

    /// A key that `chosen` drops, of a value that a later variant would keep whole. Serde never
    /// gets as far as that variant.
    fn hidden_key(
        &mut self,
        shape: &Union,
        chosen: ShapeId,
        clean: &Clean<'a>,
        node: &'a Node<'a>,
        coerce: bool,
    ) -> Option<PathSegment> {
        let Clean::Object(entries) = clean else { return None };
        let (dropped, kept): (Vec<_>, Vec<_>) =
            entries.iter().partition(|it| it.role == Role::Unknown);
        shape.variants.iter().skip_while(|it| **it != chosen).skip(1).find_map(|&later| {
            let Kind::Object(object) = &self.shapes[later].kind else { return None };
            let hidden = dropped.iter().find(|it| object.field(&it.key).is_some())?;
            let fits = kept.iter().all(|it| object.field(&it.key).is_some())
                && self.attempt(later, node, coerce).1.misfits == 0;
            fits.then(|| PathSegment::clipped(&hidden.key))
        })
    }

    /// The variant whose issues say the most about an object that fits none.
    fn closest(&self, shape: &Union, node: &Node<'_>) -> Option<ShapeId> {
        let Node::Object(entries) = node else { return None };
        let objects = shape.variants.iter().filter_map(|&id| match &self.shapes[id].kind {
            Kind::Object(object) => Some((id, object)),
            _ => None,
        });
        let has_its_tags = |object: &Object| {
            let tags = object.fields.iter().filter(|(_, it)| self.shapes.is_tag(it.shape));
            let mut matches = tags.map(|(name, tag)| self.has(entries, name, tag)).peekable();
            matches.peek().is_some() && matches.all(|it| it)
        };
        let known_keys = |object: &Object| {
            let keys = entries.iter().map(|(key, _)| key);
            keys.filter(|key| object.field(key).is_some() && !self.forbids(object, key)).count()
        };
        let is_option = self.none_of(shape).is_some();
        let ranked = objects.map(|(id, object)| (id, has_its_tags(object), known_keys(object)));
        let ranked = ranked.filter(|(_, has_its_tags, _)| *has_its_tags || is_option);
        ranked.rev().max_by_key(|&(_, has_its_tags, keys)| (has_its_tags, keys)).map(|it| it.0)
    }

    /// Whether `entries` has this field, with the right value if it is a tag.
    fn has(&self, entries: &json::Object<'_>, name: &str, field: &Field) -> bool {
        let is_right =
            |value| !self.shapes.is_tag(field.shape) || self.resembles(field.shape, value);
        entries.get(name).is_some_and(is_right)
    }

    /// Checks a value without a trace.
    pub(super) fn attempt(
        &mut self,
        id: ShapeId,
        node: &'a Node<'a>,
        coerce: bool,
    ) -> (Clean<'a>, Faults) {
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
                required.all(|(name, field)| self.has(entries, name, field))
                    && !object
                        .fields
                        .keys()
                        .any(|it| self.forbids(object, it) && entries.get(it).is_some())
            }
            (Kind::Text(text), _) => node.as_text().is_some_and(|value| {
                let mut exclusions =
                    self.shapes[id].rules.iter().filter(|it| it.keyword() == "not");
                text.is_a_choice(value) && exclusions.all(|rule| rule.allows(&value.into()))
            }),
            (Kind::Decimal(_), Node::Number(_) | Node::Text(_))
            | (Kind::Any, _)
            | (Kind::Bool, Node::Bool(_))
            | (Kind::Integer(_), Node::Number(_) | Node::BigInt(_))
            | (Kind::Number(_), Node::Number(_))
            | (Kind::Date, Node::Date(_))
            | (Kind::BigInt(_), Node::BigInt(_))
            | (Kind::File(_), Node::File(_))
            | (Kind::List(_), Node::List(_) | Node::Indexed(_)) => true,
            _ => false,
        }
    }
}
