//! Recognises the unions that need no trial and error.

use indexmap::IndexMap;

use super::{Kind, Shape, ShapeId, Shapes, Tagged, Text, Union};

impl Shapes {
    pub(super) fn simplify_unions(&mut self) {
        // Choices first: a tag can be one.
        for simplify in [Self::as_choices, Self::as_tagged] {
            for at in 0..self.all.len() {
                if let Kind::Union(union) = &self.all[at].kind
                    && let Some(kind) = simplify(self, union)
                {
                    self.all[at].kind = kind;
                }
            }
        }
    }

    /// An enum whose variants have doc comments is a union of constants.
    fn as_choices(&self, union: &Union) -> Option<Kind> {
        let lists = union.variants.iter().map(|variant| self.choices(*variant));
        let choices = lists.collect::<Option<Vec<_>>>()?.concat();
        let length = 0..=usize::MAX;
        Some(Kind::Text(Text { length, choices: Some(choices), is_timestamp: false }))
    }

    /// The strings of a shape that is nothing but a choice between them.
    pub(crate) fn choices(&self, id: ShapeId) -> Option<&[String]> {
        let Shape { kind: Kind::Text(text), rules, .. } = &self[id] else { return None };
        text.choices.as_deref().filter(|_| rules.is_empty() && text.length == (0..=usize::MAX))
    }

    fn as_tagged(&self, union: &Union) -> Option<Kind> {
        let Kind::Object(first) = &self[*union.variants.first()?].kind else { return None };
        first.fields.keys().find_map(|key| {
            let mut variants = IndexMap::new();
            for &variant in &union.variants {
                let Kind::Object(object) = &self[variant].kind else { return None };
                let tag = object.fields.get(key).filter(|tag| tag.required)?;
                for name in self.choices(tag.shape)? {
                    variants.insert(name.clone(), variant).is_none().then_some(())?;
                }
            }
            Some(Kind::Tagged(Tagged { key: key.clone(), variants }))
        })
    }
}
