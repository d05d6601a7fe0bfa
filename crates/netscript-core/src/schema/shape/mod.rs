//! Schemas in the form that the decoders read.

mod compile;
mod inspect;
pub(crate) mod issues;
mod kinds;
mod rules;
mod spelling;
mod unions;

use std::collections::HashSet;
use std::ops::{Bound, Index, RangeInclusive};
use std::sync::OnceLock;

use indexmap::IndexMap;

pub(crate) use compile::Sent;
pub(crate) use rules::Rule;
pub(crate) use spelling::Spelling;

use super::model;
use crate::value::Decimal;

/// The shapes of one direction. They refer to each other by id, so they can be recursive.
pub(crate) struct Shapes {
    all: Vec<Shape>,
    holders_of_128_bits: OnceLock<HashSet<ShapeId>>,
}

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
        &self.all[id.0]
    }
}

pub(crate) struct Shape {
    pub(crate) kind: Kind,
    /// The keywords that `kind` does not cover, such as `pattern`.
    pub(crate) rules: Vec<Rule>,
    pub(crate) messages: Option<issues::Messages>,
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
    BigInt(Limits),
    /// A string or a number with a pattern, which is how schemars describes decimal types.
    Decimal(Limits),
    File(File),
    List(List),
    Object(Object),
    Nullable(ShapeId),
    /// Objects that are told apart by the text of one key.
    Tagged(Tagged),
    Union(Union),
}

/// The bounds of a number that travels as text, each with its exact value.
pub(crate) type Limits = Vec<(model::Bound, Decimal)>;

pub(crate) struct Integer {
    pub(crate) allowed: RangeInclusive<i128>,
    /// What the Rust type can hold.
    pub(crate) capacity: RangeInclusive<i128>,
    /// Whether the type has 64 bits or more, and so takes a BigInt.
    pub(crate) is_wide: bool,
    pub(crate) has_128_bits: bool,
}

pub(crate) struct Number {
    pub(crate) allowed: (Bound<f64>, Bound<f64>),
    /// Otherwise the type may tell an integer from a float, as `serde_json::Number` does.
    pub(crate) is_float: bool,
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
    /// Other names of fields, with the position of each field.
    pub(crate) aliases: Vec<(String, usize)>,
    pub(crate) required_count: usize,
    /// Shapes for the keys that match a pattern, which is how integer keys are stated.
    pub(crate) patterns: Vec<(Rule, ShapeId)>,
    pub(crate) other_keys: OtherKeys,
    /// What each key must be, beyond a pattern.
    pub(crate) keys: Option<ShapeId>,
    pub(crate) has_integer_keys: bool,
    /// Whether it is known to, or has a field that is optional with no `null` and no default.
    pub(crate) may_flatten_option: bool,
    /// How many flattened `Option`s are known to lie within each other.
    pub(crate) option_depth: u64,
    /// Whether serde writes fields that `#[schemars(skip)]` keeps out of the schema.
    pub(crate) has_unlisted_fields: bool,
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
    /// The field that `key` names, with its position and its published name.
    pub(crate) fn field(&self, key: &str) -> Option<(usize, &String, &Field)> {
        self.fields.get_full(key).or_else(|| {
            let &(_, at) = self.aliases.iter().find(|(alias, _)| alias == key)?;
            self.fields.get_index(at).map(|(name, field)| (at, name, field))
        })
    }

    /// Each name and alias of a field, with the field's shape.
    pub(crate) fn names(&self) -> impl Iterator<Item = (&str, ShapeId)> {
        let aliases = self.aliases.iter().map(|(alias, at)| (alias, &self.fields[*at]));
        self.fields.iter().chain(aliases).map(|(name, field)| (name.as_str(), field.shape))
    }

    /// Whether it keeps keys that it does not name.
    pub(crate) fn is_open(&self) -> bool {
        !self.patterns.is_empty() || matches!(self.other_keys, OtherKeys::Kept(_))
    }

    /// What becomes of a key that is none of the fields.
    pub(crate) fn other(&self, key: &str) -> OtherKeys {
        let matching = self.patterns.iter().find(|(pattern, _)| pattern.allows(&key.into()));
        matching.map_or(self.other_keys, |(_, shape)| OtherKeys::Kept(*shape))
    }
}
