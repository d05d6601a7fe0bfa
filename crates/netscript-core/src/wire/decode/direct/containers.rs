use std::borrow::Cow;

use serde::de::{DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::{Declined, Params, Read, Reader, Value, require};
use crate::json::encode::SERDE_JSON_TEXT;
use crate::json::{MAX_DEPTH, Node};
use crate::schema::ShapeId;
use crate::schema::shape::{Field, List, Object, OtherKeys};
use crate::wire::decode::Target;
use crate::wire::decode::adaptors::Key;
use crate::wire::decode::check::{check, check_key};

impl<'a> Reader<'a> {
    #[inline]
    pub(super) fn visit_list<'de, V: Visitor<'de>>(
        &mut self,
        shape: &'a List,
        visitor: V,
    ) -> Read<V::Value> {
        require(self.depth < MAX_DEPTH && self.json.take(b'['))?;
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
        require(self.depth < MAX_DEPTH && shape.fields.len() <= u64::BITS as usize)?;
        require(self.json.take(b'{'))?;
        self.depth += 1;
        self.may_swallow |= shape.may_flatten_option;
        let mut entries = Entries {
            params: std::mem::take(&mut self.params),
            struct_keys: self.struct_keys.take(),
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
        require(!self.is_closed)?;
        if !reader.json.next_member(*index == 0, b']')? {
            self.is_closed = true;
            return require(shape.length.contains(index)).map(|()| None);
        }
        require(*index < *shape.length.end())?;
        reader.tags.step(reader.depth, |step| step.as_index() == Some(*index));
        let shape = shape.item(*index);
        *index += 1;
        seed.deserialize(Value { reader, shape }).map(Some)
    }
}

struct Entries<'r, 'a> {
    reader: &'r mut Reader<'a>,
    shape: &'a Object,
    params: Params<'a>,
    /// `None` if serde does not list them, as for a flattened struct or a variant.
    struct_keys: Option<&'static [&'static str]>,
    fields: Fields,
    /// The shape of the value whose key was just read, and the value if it is a path parameter.
    next: Option<(ShapeId, Option<&'a Node<'a>>)>,
    is_open: bool,
    is_closed: bool,
}

/// Which of an object's fields have come.
struct Fields {
    seen: u64,
    required_left: usize,
    /// Clients mostly send fields in their declared order, which spares reading the key.
    expected: usize,
}

impl Fields {
    /// Notes the field at `index`, and gives its shape. A repeated field is declined.
    #[inline(always)]
    fn note(&mut self, index: usize, field: &Field) -> Read<ShapeId> {
        require(self.seen & 1 << index == 0)?;
        self.seen |= 1 << index;
        self.required_left -= usize::from(field.required);
        self.expected = index + 1;
        Ok(field.shape)
    }
}

impl<'de> MapAccess<'de> for Entries<'_, '_> {
    type Error = Declined;

    #[inline(always)]
    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Read<Option<S::Value>> {
        let other;
        let key = if !self.params.is_empty() {
            self.next_param()?
        } else if !self.next_member()? {
            return Ok(None);
        } else if let Some(name) = self.expected_field()? {
            name
        } else {
            other = self.any_key()?;
            let Some(key) = &other else { return Ok(None) };
            key
        };
        self.reader.tags.step(self.reader.depth, |step| step.as_text() == Some(key));
        seed.deserialize(Key::new(key)).map(Some)
    }

    #[inline(always)]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Read<S::Value> {
        match self.next.take().ok_or(Declined)? {
            (shape, None) => seed.deserialize(Value { reader: self.reader, shape }),
            (shape, Some(param)) => param_value(self.reader, shape, param, seed),
        }
    }
}

impl<'a> Entries<'_, 'a> {
    #[inline(never)]
    fn next_param(&mut self) -> Read<&'a str> {
        let ((name, value), rest) = self.params.split_first().ok_or(Declined)?;
        // Only for a field does a key of the same name in the body get noticed.
        let (index, _, field) = self.shape.fields.get_full(*name).ok_or(Declined)?;
        (self.params, self.next) = (rest, Some((self.fields.note(index, field)?, Some(value))));
        Ok(name)
    }

    #[inline(always)]
    fn next_member(&mut self) -> Read<bool> {
        require(!self.is_closed)?;
        let is_first = !std::mem::replace(&mut self.is_open, true);
        self.is_closed = !self.reader.json.next_member(is_first, b'}')?;
        require(!self.is_closed || self.fields.required_left == 0).map(|()| !self.is_closed)
    }

    #[inline(always)]
    fn expected_field(&mut self) -> Read<Option<&'a str>> {
        let index = self.fields.expected;
        let Some((name, field)) = self.shape.fields.get_index(index) else { return Ok(None) };
        if !field.spelling.is_some_and(|spelling| self.reader.json.take_key(spelling)) {
            return Ok(None);
        }
        self.next = Some((self.fields.note(index, field)?, None));
        Ok(Some(name))
    }

    /// The next key that is not ignored, or `None` at the end of the object.
    #[inline(never)]
    fn any_key(&mut self) -> Read<Option<Cow<'a, str>>> {
        loop {
            let key = self.reader.json.key()?;
            require(!key.starts_with(SERDE_JSON_TEXT))?;
            let target = match self.shape.fields.get_full(&*key) {
                Some((index, _, field)) => OtherKeys::Kept(self.fields.note(index, field)?),
                None => {
                    // The key could be an alias, which is for the full check to find out.
                    let is_no_field = |keys: &[&str]| !keys.contains(&&*key);
                    require(
                        self.shape.fields.is_empty() || self.struct_keys.is_some_and(is_no_field),
                    )?;
                    require(
                        self.shape.keys.is_none()
                            || check_key(self.reader.shapes, self.shape, &key).is_empty(),
                    )?;
                    self.shape.other(&key)
                }
            };
            match target {
                OtherKeys::Kept(shape) => {
                    self.next = Some((shape, None));
                    return Ok(Some(key));
                }
                OtherKeys::Refused => return Err(Declined),
                OtherKeys::Ignored => drop(self.reader.node()?),
            }
            if !self.next_member()? {
                return Ok(None);
            }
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
    let Ok((clean, false)) = check(target, param, 0) else { return Err(Declined) };
    seed.deserialize(clean).map_err(|_| Declined)
}
