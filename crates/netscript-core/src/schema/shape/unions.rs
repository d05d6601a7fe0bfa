//! Recognises the unions that need no trial and error.

use indexmap::IndexMap;

use super::{Kind, Shape, ShapeId, Shapes, Tagged, Text, Union};

impl Shapes {
    pub(super) fn simplify_unions(&mut self) {
        let unions = self.0.iter().enumerate().filter_map(|(at, shape)| match &shape.kind {
            Kind::Union(union) => Some((at, self.without_null(union))),
            _ => None,
        });
        let unions: Vec<_> = unions.collect();
        // Choices first: a tag can be one.
        for (at, (union, is_nullable)) in &unions {
            if let Some(choices) = self.as_choices(union).filter(|_| !is_nullable) {
                self.0[*at].kind = choices;
            }
        }
        for (at, (union, is_nullable)) in unions {
            if matches!(self.0[at].kind, Kind::Union(_)) {
                self.0[at].kind = self.simplest(union, is_nullable);
            }
        }
    }

    /// The other variants of a union, and whether `null` was among them.
    fn without_null(&self, union: &Union) -> (Union, bool) {
        let (nulls, variants): (Vec<_>, _) =
            union.variants.iter().partition(|id| matches!(self[**id].kind, Kind::Null));
        (Union { variants, ..*union }, !nulls.is_empty())
    }

    fn simplest(&mut self, union: Union, is_nullable: bool) -> Kind {
        match union.variants[..] {
            [] if is_nullable => return Kind::Null,
            [] => return Kind::Never,
            [only] if is_nullable => return Kind::Nullable(only),
            _ => {}
        }
        let kind = self.as_choices(&union).or_else(|| self.as_tagged(&union));
        let kind = kind.unwrap_or(Kind::Union(union));
        if !is_nullable {
            return kind;
        }
        self.0.push(Shape::from(kind));
        Kind::Nullable(ShapeId(self.0.len() - 1))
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
        let Shape { kind: Kind::Text(text), rules } = &self[id] else { return None };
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
