//! Where the input is in a fingerprint, so that one path leads to the same field in both.

use serde_json::Value;

pub(super) enum Placement<'a> {
    /// As in `(tenant, input)`.
    AtIndex(usize),
    /// As in `{ tenant, input }`.
    UnderKey(&'a str),
    /// The fingerprint is this part of the input, such as its `body`.
    Part(&'a str),
    /// At the top, if anywhere.
    Top,
}

impl<'a> Placement<'a> {
    pub(super) fn of(fingerprint: &'a Value, input: &'a Value) -> Self {
        let key_of = |holder: &'a Value, wanted: &Value| {
            let mut equal = holder.as_object()?.iter().filter(|(_, part)| *part == wanted);
            // Of two equal parts, only one may be the right one.
            equal.next().filter(|_| equal.next().is_none()).map(|(key, _)| &key[..])
        };
        let index = fingerprint.as_array().and_then(|it| it.iter().position(|part| part == input));
        (index.map(Self::AtIndex))
            .or_else(|| key_of(fingerprint, input).map(Self::UnderKey))
            .or_else(|| key_of(input, fingerprint).map(Self::Part))
            .unwrap_or(Self::Top)
    }

    /// Moves a form of the input to where the fingerprint has it.
    pub(super) fn align(&self, mut form: Value) -> Value {
        match *self {
            Self::AtIndex(index) => std::iter::repeat_n(Value::Null, index).chain([form]).collect(),
            Self::UnderKey(key) => Value::from_iter([(key, form)]),
            Self::Part(key) => form.get_mut(key).map(Value::take).unwrap_or_default(),
            Self::Top => form,
        }
    }
}
