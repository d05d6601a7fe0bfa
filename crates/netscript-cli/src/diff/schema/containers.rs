//! The fields of objects and the items of arrays.

use anyhow::Result;
use serde_json::Value;

use super::form::Form;
use super::{Comparison, Direction, Misfit};
use crate::diff::items;

impl<'a> Form<'a> {
    fn rules_for_other_keys(&self) -> Vec<&'a Value> {
        [self.values("additionalProperties"), self.values("unevaluatedProperties")].concat()
    }

    /// Whether a key that it does not name is an error.
    pub(super) fn is_closed(&self) -> bool {
        self.rules_for_other_keys().iter().any(|rule| **rule == false)
    }

    /// The schemas of a map's values. A struct has none: it neither sends nor reads other keys.
    fn map_values(&self) -> Option<Vec<&'a Value>> {
        Some(self.rules_for_other_keys()).filter(|rules| !rules.is_empty() && !self.is_closed())
    }

    fn field(&self, name: &str) -> Option<Vec<&'a Value>> {
        Some(self.schemas("properties", name)).filter(|schemas| !schemas.is_empty())
    }

    fn tuple_length(&self) -> usize {
        self.values("prefixItems").into_iter().map(|list| items(list).len()).max().unwrap_or(0)
    }

    fn item(&self, position: usize) -> Vec<&'a Value> {
        let of_tuple = self.values("prefixItems").into_iter().filter_map(|list| list.get(position));
        if position < self.tuple_length() { of_tuple.collect() } else { self.values("items") }
    }
}

impl<'a> Comparison<'a> {
    pub(super) fn arrays(&mut self, sent: &Form<'a>, accepted: &Form<'a>) -> Result<Vec<Misfit>> {
        let named = sent.tuple_length().max(accepted.tuple_length());
        let most = sent.values("maxItems").into_iter().filter_map(Value::as_u64).min();
        let mut misfits = Vec::new();
        for position in
            (0..=named).filter(|position| most.is_none_or(|most| (*position as u64) < most))
        {
            let step = if position < named { format!("[{position}]") } else { "[]".into() };
            misfits.extend(self.below(&step, &sent.item(position), &accepted.item(position))?);
        }
        Ok(misfits)
    }

    pub(super) fn objects(&mut self, sent: &Form<'a>, accepted: &Form<'a>) -> Result<Vec<Misfit>> {
        let mut misfits = Vec::new();
        let (old, new) = self.direction.pick((sent, accepted), (accepted, sent));
        let known = old.keys("properties");
        let added = new.keys("properties").into_iter().filter(|name| !known.contains(name));
        for name in known.iter().copied().chain(added) {
            let found = self.field(name, sent, accepted)?;
            misfits.extend(found.into_iter().map(|misfit| misfit.under(&format!(".{name}"))));
        }
        misfits.extend(self.other_keys(sent, accepted)?);
        Ok(misfits)
    }

    fn field(&mut self, name: &str, sent: &Form<'a>, accepted: &Form<'a>) -> Result<Vec<Misfit>> {
        let is_missed = accepted.required().contains(&name) && !sent.required().contains(&name);
        let problem = match (self.direction, sent.field(name), accepted.field(name)) {
            (Direction::Input, Some(_), None) if accepted.map_values().is_none() => "was removed",
            (Direction::Output, None, Some(_)) => "was removed",
            (Direction::Input, None, _) if is_missed => "is new and required",
            (Direction::Output, _, None) if accepted.is_closed() => {
                "is new, and callers refuse unknown fields"
            }
            (_, ours, theirs) => {
                let mut misfits =
                    match ours.or(sent.map_values()).zip(theirs.or(accepted.map_values())) {
                        Some((ours, theirs)) => self.schemas(&ours, &theirs)?,
                        None => Vec::new(),
                    };
                let problem = self.direction.pick("is now required", "can now be absent");
                misfits.extend(is_missed.then(|| Misfit::new(problem)));
                return Ok(misfits);
            }
        };
        Ok(vec![Misfit::new(problem)])
    }

    /// The entries of maps. One with integer keys lists their pattern.
    fn other_keys(&mut self, sent: &Form<'a>, accepted: &Form<'a>) -> Result<Vec<Misfit>> {
        let is_input = self.direction == Direction::Input;
        let by_pattern = |pattern| {
            let theirs = Some(accepted.schemas("patternProperties", pattern));
            let theirs = theirs.filter(|schemas| !schemas.is_empty()).or(accepted.map_values());
            (sent.schemas("patternProperties", pattern), theirs)
        };
        let patterns = sent.keys("patternProperties").into_iter().map(by_pattern);
        let rest = sent.map_values().map(|ours| (ours, accepted.map_values()));

        let mut misfits = Vec::new();
        for (ours, theirs) in patterns.chain(rest) {
            match theirs {
                Some(theirs) => misfits.extend(self.below(".*", &ours, &theirs)?),
                None if is_input || accepted.is_closed() => misfits.push(Misfit::new(
                    self.direction.pick("no longer takes all its keys", "can now have other keys"),
                )),
                None => {}
            }
        }
        if sent.map_values().is_some() {
            let (ours, theirs) = (sent.values("propertyNames"), accepted.values("propertyNames"));
            misfits.extend(self.below(" (a key)", &ours, &theirs)?);
        } else if is_input && accepted.is_closed() && !sent.is_closed() {
            misfits.push(Misfit::new("now refuses unknown fields"));
        }
        Ok(misfits)
    }
}
