//! jcs-v1: RFC 8785 canonical JSON within bounds.

mod containers;
mod limits;
mod members;
mod stored;
mod text;
mod tree;

use std::fmt;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub(crate) use self::limits::Bound;
pub use self::limits::JsonLimits;
pub(crate) use self::members::{Member, Step, locate, members};
pub(crate) use self::tree::without_unset;

/// JSON text in its one canonical spelling (RFC 8785), within [`JsonLimits`].
///
/// This is the codec of fingerprints, responses and payloads; a type's serde implementation
/// decides its shape. Integers beyond ±(2^53−1), NaN, infinities and duplicate keys are refused.
///
/// ```
/// use netscript_commands::CanonicalJson;
///
/// let json = CanonicalJson::encode(&serde_json::json!({ "b": 1.0, "a": [1e21] }))?;
/// assert_eq!(json.as_str(), r#"{"a":[1e+21],"b":1}"#);
/// assert!(CanonicalJson::parse("1.0").is_err());
/// # Ok::<(), netscript_commands::CodecError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CanonicalJson {
    text: String,
    value: Value,
}

impl CanonicalJson {
    /// Encodes `value` within the default limits. Fails as [`encode_within`](Self::encode_within)
    /// does.
    pub fn encode<T: Serialize + ?Sized>(value: &T) -> Result<Self, CodecError> {
        Self::encode_within(value, JsonLimits::default())
    }

    /// Encodes `value` within `limits`. Fails if it passes one, or has what canonical JSON cannot
    /// hold, such as a NaN or an integer beyond ±(2^53−1).
    pub fn encode_within<T: Serialize + ?Sized>(
        value: &T,
        limits: JsonLimits,
    ) -> Result<Self, CodecError> {
        Self::of_tree(tree::build(value, limits)?, limits)
    }

    /// Encodes `value` once `edit` has changed its tree.
    pub(crate) fn encode_edited<T: Serialize>(
        value: &T,
        edit: impl FnOnce(&mut Value),
    ) -> Result<Self, CodecError> {
        let mut value = tree::build(value, JsonLimits::default())?;
        edit(&mut value);
        Self::of_tree(value, JsonLimits::default())
    }

    fn of_tree(value: Value, limits: JsonLimits) -> Result<Self, CodecError> {
        let text = text::write(&value)?;
        if text.len() > limits.bytes {
            return Err(CodecError::invalid(Bound::Bytes));
        }
        Ok(Self { text, value })
    }

    /// Accepts stored text that is canonical and within the default limits. Fails on any other.
    pub fn parse(text: &str) -> Result<Self, CodecError> {
        Self::parse_within(text, JsonLimits::default())
    }

    /// Accepts stored text that is canonical and within `limits`. Fails on any other.
    pub fn parse_within(text: &str, limits: JsonLimits) -> Result<Self, CodecError> {
        let value = text::read(text, limits)?;
        let canonical = text::write(&value)?;
        if canonical != text {
            return Err(CodecError::invalid("the text is not canonical"));
        }
        Ok(Self { text: canonical, value })
    }

    /// Decodes a `T` that encodes back to this very text.
    ///
    /// A type that fills in a default, drops a field or coerces a value is refused, since it
    /// would replay another answer than the one that was stored. It also fails if the text is no
    /// `T`.
    pub fn decode<T: Serialize + DeserializeOwned>(&self) -> Result<T, CodecError> {
        let decoded = T::deserialize(&self.value).map_err(CodecError::misfit)?;
        if Self::encode(&decoded)?.text != self.text {
            return Err(CodecError::changed());
        }
        Ok(decoded)
    }

    /// The canonical text.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The parsed value.
    pub fn as_value(&self) -> &Value {
        &self.value
    }

    /// Takes the canonical text.
    pub fn into_string(self) -> String {
        self.text
    }

    /// About how much memory the value takes as a `Value`, which few types exceed.
    pub(crate) fn parsed_size(&self) -> usize {
        /// A slot in an array or a map, with the spare ones beside it.
        const ITEM_BYTES: usize = 192;
        self.text.len() + ITEM_BYTES * count_items(&self.value)
    }
}

/// Whether this is what `#[serde(default)]` fills in, and `skip_serializing_if` leaves out.
pub(crate) fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(is_true) => !is_true,
        Value::Number(number) => number.as_i64() == Some(0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(members) => members.is_empty(),
    }
}

fn count_items(value: &Value) -> usize {
    1 + match value {
        Value::Array(items) => items.iter().map(count_items).sum(),
        Value::Object(members) => members.len() + members.values().map(count_items).sum::<usize>(),
        _ => 0,
    }
}

impl fmt::Display for CanonicalJson {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// A value that jcs-v1 or its Rust type refuses. Its source says why.
#[derive(Debug)]
pub struct CodecError {
    problem: &'static str,
    cause: crate::BoxError,
}

impl CodecError {
    fn new(problem: &'static str, cause: impl Into<crate::BoxError>) -> Self {
        Self { problem, cause: cause.into() }
    }

    fn invalid(cause: impl Into<crate::BoxError>) -> Self {
        Self::new("invalid or oversized jcs-v1 data", cause)
    }

    fn misfit(cause: impl Into<crate::BoxError>) -> Self {
        Self::new("schema validation failed", cause)
    }

    fn changed() -> Self {
        Self::new("schema must preserve canonical JSON identity", "the value encodes to other text")
    }

    pub(crate) fn bound(&self) -> Option<Bound> {
        self.cause.downcast_ref().copied()
    }
}

impl fmt::Display for CodecError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[netscript.command.codec] {}", self.problem)
    }
}

impl std::error::Error for CodecError {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(&*self.cause)
    }
}

impl serde::ser::Error for CodecError {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::invalid(message.to_string())
    }
}
