//! Puts back what was sent, and `skip_serializing_if` has left out of a fingerprint.

use serde_json::Value;

use crate::json::is_blank;

pub(super) fn restore(fingerprint: &mut Value, input: &Value, sent: &Value) {
    match (fingerprint, input, sent) {
        (Value::Object(members), Value::Object(input), Value::Object(sent)) => {
            for (key, sent) in sent {
                match (members.get_mut(key), input.get(key)) {
                    (Some(member), Some(input)) => restore(member, input, sent),
                    (None, input) if is_blank(sent) && input.is_none_or(|it| it == sent) => {
                        members.insert(key.clone(), sent.clone());
                    }
                    _ => {}
                }
            }
        }
        (Value::Array(items), Value::Array(input), Value::Array(sent)) => {
            for ((item, input), sent) in items.iter_mut().zip(input).zip(sent) {
                // In a list that was sorted, a null would go to an item that never had it.
                if agree(item, input) {
                    restore(item, input, sent);
                }
            }
        }
        _ => {}
    }
}

/// Whether the two have the same value wherever both have one.
fn agree(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Object(one), Value::Object(other)) => {
            one.iter().all(|(key, one)| other.get(key).is_none_or(|other| agree(one, other)))
        }
        (Value::Array(one), Value::Array(other)) => one.iter().zip(other).all(|(a, b)| agree(a, b)),
        _ => one == other,
    }
}
