//! What a field is taken to be when a caller leaves it out.

use serde_json::Value;

use super::form::Form;
use super::{Comparison, Misfit, Result};
use crate::schema::{JsonType, Model, Schema};

/// A default of these is often the present time or a random id, new in each document.
const VOLATILE_FORMATS: [&str; 3] = ["date-time", "date", "uuid"];

impl<'a> Comparison<'a> {
    /// A default that is known on only one side is no change: not every default is published.
    pub(super) fn defaults(
        &self,
        old: &[&'a Schema<'a>],
        new: &[&'a Schema<'a>],
    ) -> Result<Option<Misfit>> {
        let (before, was_nullable) = stated_default(self.sender, old)?;
        let (after, is_nullable) = stated_default(self.receiver, new)?;
        // A default of `null` is never published. It is what an `Option` has unless it says more.
        let unstated = (was_nullable && is_nullable).then_some(&Value::Null);
        let (before, after) = (before.or(unstated), after.or(unstated));
        let Some((before, after)) = before.zip(after) else { return Ok(None) };
        let problem = || Misfit::new(format!("had the default {before}, and now has {after}"));
        Ok((!self.means_the_same(old, before, after)?).then(problem))
    }

    fn means_the_same(
        &self,
        old: &[&'a Schema<'a>],
        before: &Value,
        after: &Value,
    ) -> Result<bool> {
        if before == after {
            return Ok(true);
        }
        let forms = Form::all_of(self.sender, old)?;
        let parts = || forms.iter().flat_map(|form| &form.variant.0);
        Ok(match (before, after) {
            (Value::Number(one), Value::Number(other)) => {
                one.is_f64() != other.is_f64() && one.as_f64() == other.as_f64()
            }
            (Value::String(_), Value::String(_)) => {
                parts().filter_map(|part| part.format).any(|it| VOLATILE_FORMATS.contains(&it))
            }
            (Value::Array(one), Value::Array(other)) if one.len() == other.len() => {
                parts().any(|part| part.is_set) && one.iter().all(|item| other.contains(item))
            }
            // A struct may gain or lose a field, which is judged as such.
            (Value::Object(one), Value::Object(other)) => {
                let structs = forms.iter().filter(|form| !form.variant.names().is_empty());
                let [only] = Vec::from_iter(structs)[..] else { return Ok(false) };
                for (name, before) in one {
                    let after = other.get(name).unwrap_or(before);
                    if !self.means_the_same(&only.variant.property(name), before, after)? {
                        return Ok(false);
                    }
                }
                only.variant.map_values().is_none() || one.len() == other.len()
            }
            _ => false,
        })
    }
}

/// The default of a field, which may stand behind a reference, and whether the field takes `null`.
fn stated_default<'a>(
    model: &'a Model<'a>,
    field: &[&'a Schema<'a>],
) -> Result<(Option<&'a Value>, bool)> {
    let forms = Form::all_of(model, field)?;
    let parts = forms.iter().flat_map(|form| &form.variant.0);
    let default = field.iter().chain(parts).find_map(|schema| schema.default);
    Ok((default, forms.iter().any(|form| form.kind == JsonType::Null)))
}
