use jiter::Peek;
use serde::de::{DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::{Declined, Params, Read, Reader, Value, require};
use crate::decode::adaptors::Key;
use crate::decode::check::check;
use crate::decode::{MAX_DEPTH, Node, Target};
use crate::schema::ShapeId;
use crate::schema::shape::{List, Object, OtherKeys};

impl<'a> Reader<'a> {
    #[inline]
    pub(super) fn visit_list<'de, V: Visitor<'de>>(
        &mut self,
        shape: &'a List,
        visitor: V,
    ) -> Read<V::Value> {
        require(self.depth < MAX_DEPTH)?;
        self.depth += 1;
        let mut items = Items { reader: self, shape, count: 0, is_closed: false };
        let value = visitor.visit_seq(&mut items)?;
        // A tuple stops asking after its last item.
        require(items.is_closed || items.next_element::<IgnoredAny>()?.is_none())?;
        self.depth -= 1;
        Ok(value)
    }

    #[inline]
    pub(super) fn visit_object<'de, V: Visitor<'de>>(
        &mut self,
        shape: &'a Object,
        visitor: V,
    ) -> Read<V::Value> {
        require(self.depth < MAX_DEPTH && shape.fields.len() <= u128::BITS as usize)?;
        self.depth += 1;
        let mut entries = Entries {
            params: std::mem::take(&mut self.params),
            reader: self,
            shape,
            fields: Fields { seen: 0, required_left: shape.required_count, expected: 0 },
            next: None,
            is_open: false,
            is_closed: false,
        };
        let value = visitor.visit_map(&mut entries)?;
        // An enum stops asking after its variant.
        require(entries.is_closed || entries.next_key::<IgnoredAny>()?.is_none())?;
        self.depth -= 1;
        Ok(value)
    }
}

struct Items<'r, 'a> {
    reader: &'r mut Reader<'a>,
    shape: &'a List,
    count: usize,
    is_closed: bool,
}

impl<'de> SeqAccess<'de> for Items<'_, '_> {
    type Error = Declined;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Read<Option<S::Value>> {
        let Self { reader, shape, count: index, .. } = self;
        let next = if *index == 0 { reader.jiter.known_array() } else { reader.jiter.array_step() };
        let Some(peek) = next? else {
            require(!self.is_closed && shape.length.contains(index))?;
            self.is_closed = true;
            return Ok(None);
        };
        require(*index < *shape.length.end())?;
        reader.tags.step(reader.depth, |step| step.as_index() == Some(*index));
        let shape = shape.item(*index);
        *index += 1;
        seed.deserialize(Value { reader, shape, peek }).map(Some)
    }
}

struct Entries<'r, 'a> {
    reader: &'r mut Reader<'a>,
    shape: &'a Object,
    params: Params<'a>,
    fields: Fields,
    /// The shape of the value whose key was just read, and the value if it is a path parameter.
    next: Option<(ShapeId, Option<&'a Node<'a>>)>,
    is_open: bool,
    is_closed: bool,
}

/// Which of an object's fields have come.
struct Fields {
    seen: u128,
    required_left: usize,
    /// Clients mostly send fields in their declared order, which spares a hash.
    expected: usize,
}

impl Fields {
    /// Notes a key. A repeated field is declined.
    #[inline]
    fn note(&mut self, shape: &Object, key: &str) -> Read<OtherKeys> {
        let (index, field) = match shape.fields.get_index(self.expected) {
            Some((name, field)) if name == key => (self.expected, field),
            _ => match shape.fields.get_full(key) {
                Some((index, _, field)) => (index, field),
                None => return Ok(shape.other(key)),
            },
        };
        require(self.seen & 1 << index == 0)?;
        self.seen |= 1 << index;
        self.required_left -= usize::from(field.required);
        self.expected = index + 1;
        Ok(OtherKeys::Kept(field.shape))
    }
}

impl<'de> MapAccess<'de> for Entries<'_, '_> {
    type Error = Declined;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Read<Option<S::Value>> {
        if let Some(((name, value), rest)) = self.params.split_first() {
            // Only for a field does a key of the same name in the body get noticed.
            let field = self.shape.fields.get(*name).ok_or(Declined)?;
            self.fields.note(self.shape, name)?;
            (self.params, self.next) = (rest, Some((field.shape, Some(value))));
            return seed.deserialize(Key::new(name)).map(Some);
        }
        let Reader { jiter, tags, depth, .. } = &mut *self.reader;
        let was_open = std::mem::replace(&mut self.is_open, true);
        let Some(key) = (if was_open { jiter.next_key() } else { jiter.known_object() })? else {
            require(!self.is_closed && self.fields.required_left == 0)?;
            self.is_closed = true;
            return Ok(None);
        };
        match self.fields.note(self.shape, key)? {
            OtherKeys::Kept(shape) => {
                tags.step(*depth, |step| step.as_text() == Some(key));
                self.next = Some((shape, None));
                seed.deserialize(Key::new(key)).map(Some)
            }
            OtherKeys::Refused => Err(Declined),
            OtherKeys::Ignored => self.after_ignored(seed),
        }
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Read<S::Value> {
        let reader = &mut *self.reader;
        match self.next.take().ok_or(Declined)? {
            (shape, None) => {
                let peek = reader.jiter.peek()?;
                seed.deserialize(Value { reader, shape, peek })
            }
            (shape, Some(param)) => param_value(reader, shape, param, seed),
        }
    }
}

impl Entries<'_, '_> {
    /// Skips an ignored key's value and any ignored entries after it, then reads the next key.
    #[inline(never)]
    fn after_ignored<'de, S: DeserializeSeed<'de>>(&mut self, seed: S) -> Read<Option<S::Value>> {
        loop {
            let peek: Peek = self.reader.jiter.peek()?;
            self.reader.node(peek)?;
            let mut ahead = self.reader.jiter.clone();
            let is_ignored = ahead.next_key()?.is_some_and(|key| {
                !self.shape.fields.contains_key(key)
                    && matches!(self.shape.other(key), OtherKeys::Ignored)
            });
            if !is_ignored {
                return self.next_key_seed(seed);
            }
            self.reader.jiter = ahead;
        }
    }
}

#[inline(never)]
fn param_value<'de, S: DeserializeSeed<'de>>(
    reader: &Reader<'_>,
    shape: ShapeId,
    param: &Node<'_>,
    seed: S,
) -> Read<S::Value> {
    let target = Target { shapes: reader.shapes, shape, coerce: true };
    seed.deserialize(check(target, param, 0).map_err(|_| Declined)?).map_err(|_| Declined)
}
