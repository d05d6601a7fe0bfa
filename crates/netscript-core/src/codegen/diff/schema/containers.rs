//! The fields of objects and the items of arrays.

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::{Comparison, Direction, Effect, Misfit, Result, order};
use crate::schema::{JsonType, Schema, Variant};

static STRING: LazyLock<Value> = LazyLock::new(|| json!({ "type": "string" }));
static ANY_KEY: LazyLock<Schema<'static>> = LazyLock::new(|| Schema::read(&STRING));

impl<'a> Comparison<'a> {
    pub(super) fn arrays(
        &mut self,
        sent: &Variant<'a>,
        accepted: &Variant<'a>,
    ) -> Result<Vec<Misfit>> {
        let named = sent.tuple_length().max(accepted.tuple_length());
        let most = *sent.size(JsonType::Array).end();
        let mut misfits = Vec::new();
        for position in 0..most.min(named + 1) {
            let step = if position < named { format!("[{position}]") } else { "[]".into() };
            misfits.extend(self.below(&step, &sent.item(position), &accepted.item(position))?);
        }
        Ok(misfits)
    }

    pub(super) fn objects(
        &mut self,
        sent: &Variant<'a>,
        accepted: &Variant<'a>,
    ) -> Result<Vec<Misfit>> {
        let mut misfits = Vec::new();
        let (old, new) = self.direction.pick((sent, accepted), (accepted, sent));
        for name in old.names().union(&new.names()) {
            let found = self.field(name, sent, accepted)?;
            misfits.extend(found.into_iter().map(|misfit| misfit.under(&format!(".{name}"))));
        }
        misfits.extend(self.other_keys(sent, accepted)?);
        Ok(misfits)
    }

    fn field(
        &mut self,
        name: &str,
        sent: &Variant<'a>,
        accepted: &Variant<'a>,
    ) -> Result<Vec<Misfit>> {
        let is_missed = accepted.requires(name)
            && !sent.requires(name)
            && !self.is_cut_off(&sent.property(name))?;
        let field = |of: &Variant<'a>| Some(of.property(name)).filter(|all| !all.is_empty());
        let (problem, effect) = match (self.direction, field(sent), field(accepted)) {
            (Direction::Input, Some(_), None) if accepted.map_values().is_none() => (
                "was removed",
                if accepted.is_closed() { Effect::RefusesSome } else { Effect::Drops },
            ),
            (Direction::Output, None, Some(_)) => ("was removed", Effect::RefusesSome),
            (Direction::Input, None, _) if is_missed => ("is new and required", Effect::RefusesAll),
            (Direction::Output, _, None) if accepted.is_closed() => {
                ("is new, and callers refuse unknown fields", Effect::RefusesSome)
            }
            (_, ours, theirs) => {
                let mut misfits = Vec::new();
                if let Some((ours, theirs)) =
                    ours.or(sent.map_values()).zip(theirs.or(accepted.map_values()))
                {
                    misfits = self.schemas(&ours, &theirs)?;
                    if !sent.requires(name) && !is_missed {
                        order::of_some_values(&mut misfits);
                        if self.direction == Direction::Input {
                            misfits.extend(self.defaults(&ours, &theirs)?);
                        }
                    }
                }
                let problem = self.direction.pick("is now required", "can now be absent");
                misfits.extend(is_missed.then(|| Misfit::new(problem)));
                return Ok(misfits);
            }
        };
        Ok(vec![Misfit::new(problem).with(effect)])
    }

    /// The entries of maps. One with integer keys lists their pattern.
    fn other_keys(&mut self, sent: &Variant<'a>, accepted: &Variant<'a>) -> Result<Vec<Misfit>> {
        let is_input = self.direction == Direction::Input;
        let by_pattern = |pattern: &'a str| {
            let theirs = Some(accepted.each(|part| part.patterns.get(pattern)));
            let theirs = theirs.filter(|schemas| !schemas.is_empty()).or(accepted.map_values());
            (sent.each(|part| part.patterns.get(pattern)), theirs)
        };
        let patterns = sent.each(|part| part.patterns.keys().copied()).into_iter().map(by_pattern);
        let any_values = sent.0.is_empty().then(Vec::new);
        let rest = sent.map_values().or(any_values).map(|ours| (ours, accepted.map_values()));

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
        if self.minds_keys && sent.is_map() {
            let [mut ours, theirs] =
                [sent, accepted].map(|it| it.each(|part| part.keys.as_deref()));
            ours.push(&ANY_KEY);
            misfits.extend(self.below(" (a key)", &ours, &theirs)?);
        }
        if is_input && sent.map_values().is_none() && accepted.is_closed() && !sent.is_closed() {
            misfits.push(Misfit::new("now refuses unknown fields"));
        }
        Ok(misfits)
    }
}
