//! Input schemas in the form that the decoders read.

mod compile;
mod kinds;
mod rules;
mod spelling;
mod unions;

use std::ops::{Bound, Index, RangeInclusive};

use indexmap::IndexMap;

pub(crate) use rules::Rule;
pub(crate) use spelling::Spelling;

/// All the input shapes of a contract. They refer to each other by id, so they can be recursive.
pub(crate) struct Shapes(Vec<Shape>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ShapeId(usize);

/// The forms of a value that has no declared type. Every [`Shapes`] starts with them.
impl ShapeId {
    pub(crate) const ANY_TEXT: Self = Self(1);
    pub(crate) const ANY_LIST: Self = Self(2);
    pub(crate) const ANY_OBJECT: Self = Self(3);
}

impl Index<ShapeId> for Shapes {
    type Output = Shape;

    #[inline]
    fn index(&self, id: ShapeId) -> &Shape {
        &self.0[id.0]
    }
}

pub(crate) struct Shape {
    pub(crate) kind: Kind,
    /// The keywords that `kind` does not cover, such as `pattern`.
    pub(crate) rules: Vec<Rule>,
}

pub(crate) enum Kind {
    Any,
    Never,
    Null,
    Bool,
    Integer(Integer),
    Number(Number),
    Text(Text),
    Date,
    BigInt,
    File(File),
    List(List),
    Object(Object),
    Nullable(ShapeId),
    /// Objects that are told apart by the text of one key.
    Tagged(Tagged),
    Union(Union),
}

pub(crate) struct Integer {
    pub(crate) allowed: RangeInclusive<i128>,
    /// What the Rust type can hold.
    pub(crate) capacity: RangeInclusive<i128>,
    /// Whether the type has 64 bits or more, and so takes a BigInt.
    pub(crate) is_wide: bool,
}

pub(crate) struct Number {
    pub(crate) allowed: (Bound<f64>, Bound<f64>),
}

pub(crate) struct Text {
    /// In code points.
    pub(crate) length: RangeInclusive<usize>,
    pub(crate) choices: Option<Vec<String>>,
    /// Whether it holds a timestamp, and so takes a JavaScript Date.
    pub(crate) is_timestamp: bool,
}

pub(crate) struct File {
    pub(crate) size: RangeInclusive<usize>,
    /// Each is a type such as `image/png` or a range such as `image/*`, and all must match.
    pub(crate) media_types: Vec<String>,
}

pub(crate) struct List {
    pub(crate) length: RangeInclusive<usize>,
    /// The leading items of a tuple.
    pub(crate) leading: Vec<ShapeId>,
    pub(crate) rest: ShapeId,
    /// Where strings are coerced, so is a list with repeats.
    pub(crate) is_set: bool,
}

pub(crate) struct Object {
    /// Requests cannot add keys to this map, so its hash need not resist them.
    pub(crate) fields: IndexMap<String, Field, foldhash::fast::RandomState>,
    pub(crate) required_count: usize,
    /// Shapes for the keys that match a pattern, which is how integer keys are stated.
    pub(crate) patterns: Vec<(Rule, ShapeId)>,
    pub(crate) other_keys: OtherKeys,
}

#[derive(Clone, Copy)]
pub(crate) struct Field {
    pub(crate) shape: ShapeId,
    pub(crate) required: bool,
    pub(crate) spelling: Option<Spelling>,
}

/// What becomes of a key that an object does not name.
#[derive(Clone, Copy)]
pub(crate) enum OtherKeys {
    Ignored,
    Refused,
    Kept(ShapeId),
}

pub(crate) struct Tagged {
    pub(crate) key: String,
    pub(crate) variants: IndexMap<String, ShapeId>,
}

pub(crate) struct Union {
    pub(crate) variants: Vec<ShapeId>,
    /// `oneOf`: a value may fit only one variant. Otherwise the first that fits wins.
    pub(crate) is_exclusive: bool,
}

impl Text {
    #[inline]
    pub(crate) fn has_allowed_length(&self, text: &str) -> bool {
        // A code point takes one to four bytes, which settles most cases without counting.
        let is_surely_allowed =
            text.len() <= *self.length.end() && text.len().div_ceil(4) >= *self.length.start();
        is_surely_allowed || self.length.contains(&text.chars().count())
    }

    #[inline]
    pub(crate) fn is_a_choice(&self, text: &str) -> bool {
        self.choices.as_ref().is_none_or(|choices| choices.iter().any(|choice| choice == text))
    }
}

impl List {
    #[inline]
    pub(crate) fn item(&self, index: usize) -> ShapeId {
        self.leading.get(index).copied().unwrap_or(self.rest)
    }
}

impl Object {
    /// What becomes of a key that is none of the fields.
    pub(crate) fn other(&self, key: &str) -> OtherKeys {
        let matching = self.patterns.iter().find(|(pattern, _)| pattern.allows(&key.into()));
        matching.map_or(self.other_keys, |(_, shape)| OtherKeys::Kept(*shape))
    }
}
