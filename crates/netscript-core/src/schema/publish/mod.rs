//! Makes a derived schema say what really travels on the wire.

mod attributes;
mod constraints;
mod forms;
mod keys;
mod newtypes;

use std::ops::RangeInclusive;

use serde_json::{Map, Value, json};

use forms::Definitions;
pub(super) use forms::walk;
pub(super) use newtypes::generate;

use super::model::items;
use crate::value::{DIGITS, MAX_SAFE_INTEGER, PATCH_MARK};

/// The other names under which a field is read.
pub(super) const ALIASES: &str = "x-netscript-aliases";

/// How many flattened `Option`s of structs lie within each other in an input object.
pub(super) const OPTION_DEPTH: &str = "x-netscript-option-depth";

/// An object is sent with fields that its author keeps out of the schema.
pub(super) const UNLISTED: &str = "x-netscript-unlisted";

/// The patterns that schemars gives a decimal that is read, and one that is sent.
const DECIMALS: [&str; 2] = [r"^-?\d+(\.\d+)?([eE]\d+)?$", r"^-?\d+(\.\d+)?$"];

// Notes of the preludes' `JsonSchema` derive, which are not published.
const NEVER_NULL: &str = "x-netscript-never-null";
const REFUSAL: &str = "x-netscript-refusal";

/// Fails with what the author has to change.
pub(super) fn input(schema: &mut Value, known: &Definitions) -> Result<(), String> {
    let mut problems = Vec::new();
    walk(schema, |schema| {
        let mut fields = schema.get("properties").and_then(Value::as_object).into_iter().flatten();
        let misused = fields.find(|(name, field)| is_patch(field) && is_required(schema, name));
        if let Some((name, field)) = misused {
            let kind = field[PATCH_MARK].as_str().unwrap_or_default();
            problems.push(format!("the `{kind}` field `{name}` needs `#[serde(default)]`"));
        }
        problems.extend(schema.get(REFUSAL).and_then(Value::as_str).map(str::to_owned));
        allow_exponent(schema, DECIMALS[0]);
        problems.extend(constraints::state(schema, known).err());
        attributes::optional_structs(schema, known);
        attributes::optional_enums(schema, known);
        attributes::other_variant(schema);
        finish(schema);
    });
    problems.into_iter().next().map_or(Ok(()), Err)
}

pub(super) fn output(schema: &mut Value, known: &Definitions) {
    walk(schema, |schema| {
        allow_exponent(schema, DECIMALS[1]);
        // A constraint that fits no output promises nothing, and lets nothing in.
        let _ = constraints::state(schema, known);
        // Only the derive can tell a skipped `None` from a field that may be absent or `null`.
        if schema.get(NEVER_NULL).is_some_and(|it| it == true) && !schema.contains_key(PATCH_MARK) {
            drop_null(schema);
        }
        attributes::struct_tag(schema);
        schema.shift_remove(ALIASES);
        finish(schema);
    });
}

/// A `BigDecimal` writes itself as `1E-8` or `1e+40`, and its schema is that of every decimal.
fn allow_exponent(schema: &mut Map<String, Value>, decimal: &str) {
    if let Some(pattern) = schema.get_mut("pattern").filter(|it| *it == decimal) {
        *pattern = r"^-?\d+(\.\d+)?([eE][+-]?\d+)?$".into();
    }
}

fn is_patch(field: &Value) -> bool {
    field.get(PATCH_MARK).is_some()
}

fn drop_null(schema: &mut Map<String, Value>) {
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    if let Some(Value::Array(types)) = schema.get_mut("type") {
        types.retain(|name| name != "null");
        if let [only] = &types[..] {
            schema["type"] = only.clone();
        }
    }
    if let Some([Value::Object(some), none]) =
        schema.get("anyOf").and_then(Value::as_array).map(Vec::as_slice)
        && none["type"] == "null"
    {
        let some = some.clone();
        schema.shift_remove("anyOf");
        for (keyword, value) in some {
            schema.entry(keyword).or_insert(value);
        }
    }
}

fn finish(schema: &mut Map<String, Value>) {
    attributes::catch_all_variants(schema);
    keys::state(schema);
    attributes::drop_notes(schema);
    schema.retain(|keyword, _| ![PATCH_MARK, NEVER_NULL, REFUSAL].contains(&keyword.as_str()));
    // Serde's `default` on an optional field says only that the field may be left out.
    if schema.get("default").is_some_and(Value::is_null) {
        schema.shift_remove("default");
    }
    let format = schema.get("format").and_then(Value::as_str).unwrap_or_default();
    if format == "float" {
        narrow(schema, json!(-3.402_823_5e38), json!(3.402_823_5e38));
    } else if let Some(range) = integer_range(format) {
        if let (Ok(min), Ok(max)) = (i64::try_from(*range.start()), u64::try_from(*range.end())) {
            narrow(schema, min.into(), max.into());
        }
        allow_digits_if_unsafe(schema);
    }
}

/// Brings the stated bounds within those of the Rust type.
fn narrow(schema: &mut Map<String, Value>, min: Value, max: Value) {
    let stated = |keyword| schema.get(keyword).and_then(Value::as_f64);
    let keeps_min = stated("minimum").is_some_and(|stated| Some(stated) >= min.as_f64());
    let keeps_max = stated("maximum").is_some_and(|stated| Some(stated) <= max.as_f64());
    schema.extend((!keeps_min).then(|| ("minimum".into(), min)));
    schema.extend((!keeps_max).then(|| ("maximum".into(), max)));
}

/// An integer that JavaScript would round travels as a string of digits.
fn allow_digits_if_unsafe(schema: &mut Map<String, Value>) {
    let safe = -MAX_SAFE_INTEGER..=MAX_SAFE_INTEGER;
    let is_safe =
        |bound| schema.get(bound).and_then(Value::as_i64).is_some_and(|n| safe.contains(&n));
    if is_safe("minimum") && is_safe("maximum") {
        return;
    }
    let types = match schema.get("type") {
        Some(Value::Array(types)) if types.contains(&"null".into()) => {
            json!(["integer", "string", "null"])
        }
        _ => json!(["integer", "string"]),
    };
    schema.insert("type".into(), types);
    schema.insert("pattern".into(), DIGITS.into());
}

fn is_required(object: &Map<String, Value>, name: &str) -> bool {
    object.get("required").is_some_and(|names| items(names).iter().any(|known| known == name))
}

/// The values of the Rust integer type that schemars writes as this `format`.
pub(super) fn integer_range(format: &str) -> Option<RangeInclusive<i128>> {
    let (is_signed, bits) = match format.strip_prefix("uint") {
        Some(bits) => (false, bits),
        None => (true, format.strip_prefix("int")?),
    };
    let bits = if bits.is_empty() { usize::BITS } else { bits.parse().ok()? };
    let spare = 128_u32.checked_sub(bits).filter(|spare| *spare < 128)?;
    Some(match is_signed {
        true => i128::MIN >> spare..=i128::MAX >> spare,
        false => 0..=i128::try_from(u128::MAX >> spare).unwrap_or(i128::MAX),
    })
}
