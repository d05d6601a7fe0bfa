//! Between a JSON tree and its text.

use std::cmp::Ordering;

use serde_json::{Map, Value};

use super::limits::{Bound, Budget};
use super::{CodecError, JsonLimits, tree};

/// RFC 8785 sorts by UTF-16 code unit, which is not the order of `str`.
pub(super) fn key_order(a: &str, b: &str) -> Ordering {
    a.encode_utf16().cmp(b.encode_utf16())
}

pub(super) fn sorted(members: &Map<String, Value>) -> Vec<(&String, &Value)> {
    let mut members: Vec<_> = members.iter().collect();
    members.sort_by(|(a, _), (b, _)| key_order(a, b));
    members
}

pub(super) fn write(value: &Value) -> Result<String, CodecError> {
    let mut text = Vec::with_capacity(128);
    write_into(&mut text, value).map_err(CodecError::invalid)?;
    String::from_utf8(text).map_err(CodecError::invalid)
}

/// `serde_json` already spells strings and literals as RFC 8785 does, but not numbers or key order.
fn write_into(text: &mut Vec<u8>, value: &Value) -> serde_json::Result<()> {
    match value {
        Value::Number(number) => {
            let double = number.as_f64().unwrap_or(f64::NAN);
            text.extend_from_slice(ryu_js::Buffer::new().format(double).as_bytes());
        }
        Value::Array(items) => {
            text.push(b'[');
            for (index, item) in items.iter().enumerate() {
                text.extend((index > 0).then_some(b','));
                write_into(text, item)?;
            }
            text.push(b']');
        }
        Value::Object(members) => {
            text.push(b'{');
            for (index, (key, member)) in sorted(members).into_iter().enumerate() {
                text.extend((index > 0).then_some(b','));
                serde_json::to_writer(&mut *text, key)?;
                text.push(b':');
                write_into(text, member)?;
            }
            text.push(b'}');
        }
        scalar => serde_json::to_writer(text, scalar)?,
    }
    Ok(())
}

/// Parses stored text, in which every number is a double however it is spelled.
pub(super) fn read(text: &str, limits: JsonLimits) -> Result<Value, CodecError> {
    measure(text, limits)?;
    let mut value = serde_json::from_str(text).map_err(CodecError::invalid)?;
    numbers_to_doubles(&mut value)?;
    Ok(value)
}

/// Applies the limits before anything is allocated. Syntax is left to the parser.
fn measure(text: &str, limits: JsonLimits) -> Result<(), CodecError> {
    if text.len() > limits.bytes {
        return Err(CodecError::invalid(Bound::Bytes));
    }
    let mut budget = Budget(limits);
    let mut bytes = text.bytes().peekable();
    while let Some(byte) = bytes.next() {
        match byte {
            b'[' | b'{' => budget.open()?,
            b']' | b'}' => budget.close(),
            b',' | b':' => {}
            b'"' => {
                budget.item(0)?;
                while let Some(byte) = bytes.next().filter(|&byte| byte != b'"') {
                    if byte == b'\\' {
                        bytes.next();
                    }
                }
            }
            _ => {
                budget.item(0)?;
                while bytes.next_if(|byte| !b"[]{},:\"".contains(byte)).is_some() {}
            }
        }
    }
    Ok(())
}

fn numbers_to_doubles(value: &mut Value) -> Result<(), CodecError> {
    match value {
        Value::Number(number) => *value = tree::double(number.as_f64().unwrap_or(f64::NAN))?,
        Value::Array(items) => items.iter_mut().try_for_each(numbers_to_doubles)?,
        Value::Object(members) => members.values_mut().try_for_each(numbers_to_doubles)?,
        _ => {}
    }
    Ok(())
}
