//! The events that a service emits.

use std::any::TypeId;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{SchemaSource, schema_source};
use crate::ConfigError;

/// A kind of event. A command emits it once; subscriptions and live feeds read it.
///
/// ```
/// # use netscript_contract::prelude::*;
/// #[derive(Serialize, Deserialize, JsonSchema)]
/// struct OrderPlaced {
///     customer: String,
///     item: String,
/// }
///
/// impl Topic for OrderPlaced {
///     const NAME: &str = "order.placed";
///
///     fn key(&self) -> Option<String> {
///         Some(self.customer.clone())
///     }
/// }
///
/// let document = Contract::new().event::<OrderPlaced>().openapi(&OpenApiOptions::new())?;
/// assert!(document["webhooks"]["order.placed"].is_object());
/// # Ok::<(), ConfigError>(())
/// ```
pub trait Topic: Serialize + DeserializeOwned + JsonSchema + Send + Sync + 'static {
    /// The durable name, such as `order.placed`: at most 120 letters, digits, `_` and `-`, in words
    /// that single dots join. Using a type with any other name stops the build.
    const NAME: &'static str;

    /// Events with one key reach each subscription in the order of their commits, whatever their
    /// topics. By default there is no key, and no order.
    fn key(&self) -> Option<String> {
        None
    }
}

/// The name of `T`, checked while compiling.
pub const fn topic_name<T: Topic>() -> &'static str {
    const {
        assert!(
            is_topic_name(T::NAME.as_bytes()),
            "a topic's name is words of letters, digits, `_` and `-`, joined by dots"
        );
    }
    T::NAME
}

/// These are valid in a NATS subject, and need no escaping anywhere.
const fn is_topic_name(name: &[u8]) -> bool {
    let (mut rest, mut in_word) = (name, false);
    while let [byte, tail @ ..] = rest {
        in_word = match byte {
            b'.' if in_word => false,
            b'_' | b'-' => true,
            _ if byte.is_ascii_alphanumeric() => true,
            _ => return false,
        };
        rest = tail;
    }
    in_word && name.len() <= 120
}

/// What a contract says about one topic.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TopicInfo {
    pub(crate) name: &'static str,
    pub(crate) payload: SchemaSource,
    pub(super) payload_type: TypeId,
}

impl TopicInfo {
    pub(super) fn of<T: Topic>() -> Self {
        Self {
            name: topic_name::<T>(),
            payload: schema_source::<T>(),
            payload_type: TypeId::of::<T>(),
        }
    }

    pub(crate) fn mistake(&self, problem: &str) -> ConfigError {
        ConfigError::new(format!("event `{}`: {problem}", self.name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_words_joined_by_dots() {
        for name in ["a", "order.placed", "Invoice.payment_failed-2", &"a".repeat(120)] {
            assert!(is_topic_name(name.as_bytes()), "{name}");
        }
        for name in ["", ".a", "a.", "a..b", "a b", "a.*", "a.>", "é", &"a".repeat(121)] {
            assert!(!is_topic_name(name.as_bytes()), "{name}");
        }
    }
}
