//! Questions about shapes that look through unions.

use std::collections::HashSet;

use super::{Kind, Object, OtherKeys, Shape, ShapeId, Shapes};

impl Kind {
    /// The shapes of its variants, its items, or its fields and then its other values.
    pub(crate) fn children(&self) -> Vec<ShapeId> {
        match self {
            Self::Nullable(inner) => vec![*inner],
            Self::Tagged(tagged) => tagged.variants.values().copied().collect(),
            Self::Union(union) => union.variants.clone(),
            Self::List(list) => list.leading.iter().copied().chain([list.rest]).collect(),
            Self::Object(object) => {
                let kept =
                    if let OtherKeys::Kept(it) = object.other_keys { Some(it) } else { None };
                let fields = object.fields.values().map(|field| field.shape);
                fields.chain(object.patterns.iter().map(|(_, it)| *it)).chain(kept).collect()
            }
            _ => Vec::new(),
        }
    }
}

impl Shapes {
    /// The kinds that a value can have, none of which is a union.
    pub(crate) fn kinds(&self, id: ShapeId) -> Vec<&Kind> {
        match &self[id].kind {
            kind @ (Kind::Nullable(_) | Kind::Tagged(_) | Kind::Union(_)) => {
                kind.children().into_iter().flat_map(|variant| self.kinds(variant)).collect()
            }
            kind => vec![kind],
        }
    }

    /// The objects that a value can be.
    pub(crate) fn objects(&self, id: ShapeId) -> Vec<&Object> {
        let kinds = self.kinds(id).into_iter();
        kinds.filter_map(|kind| if let Kind::Object(it) = kind { Some(it) } else { None }).collect()
    }

    /// Whether it is an enum's tag: one string, or all but some, as for `#[serde(other)]`.
    pub(crate) fn is_tag(&self, id: ShapeId) -> bool {
        match &self[id] {
            Shape { kind: Kind::Text(_), rules, .. } if !rules.is_empty() => {
                rules.iter().all(|rule| rule.keyword() == "not")
            }
            _ => self.choices(id).is_some_and(|all| all.len() == 1),
        }
    }

    /// The shapes in which a 128-bit integer can occur, at any depth.
    pub(crate) fn holders_of_128_bits(&self) -> &HashSet<ShapeId> {
        self.holders_of_128_bits.get_or_init(|| {
            let mut holders = HashSet::new();
            let holds = |kind: &Kind, holders: &HashSet<_>| match kind {
                Kind::Integer(integer) => integer.has_128_bits,
                _ => kind.children().iter().any(|child| holders.contains(child)),
            };
            loop {
                let known = holders.len();
                for (at, shape) in self.all.iter().enumerate().rev() {
                    if holds(&shape.kind, &holders) {
                        holders.insert(ShapeId(at));
                    }
                }
                if holders.len() == known {
                    return holders;
                }
            }
        })
    }
}
