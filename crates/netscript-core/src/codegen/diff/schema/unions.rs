//! Finds, for each form that is sent, the one that accepts it.

use serde_json::Value;

use super::form::Form;
use super::{Comparison, Effect, Misfit, Result, order};
use crate::schema::{JsonType, Model};

/// What tells a variant of an enum from the others.
#[derive(PartialEq)]
enum Tag<'a> {
    /// A field with a constant, as in `{"type": "circle"}`.
    Field(&'a str, &'a Value),
    /// The only key, as in `{"circle": {}}`.
    Key(&'a str),
}

impl<'a> Tag<'a> {
    fn of(model: &'a Model<'a>, Form { kind, variant, .. }: &Form<'a>) -> Result<Vec<Self>> {
        let required = if *kind == JsonType::Object { variant.required() } else { Vec::new() };
        let mut tags = Vec::new();
        for name in &required {
            let forms = Form::all_of(model, &variant.property(name))?;
            if let [Form { constant: Some(value), .. }] = forms[..] {
                tags.push(Self::Field(name, value));
            }
        }
        if let [only] = required[..]
            && variant.names().into_iter().eq([only])
            && variant.is_closed()
        {
            tags.push(Self::Key(only));
        }
        Ok(tags)
    }

    fn excludes(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Field(name, _), Self::Field(other_name, _)) => {
                name == other_name && self != other
            }
            (Self::Key(_), Self::Key(_)) => self != other,
            _ => false,
        }
    }

    fn name(&self) -> String {
        match self {
            Self::Field(_, value) => {
                value.as_str().map_or_else(|| value.to_string(), str::to_owned)
            }
            Self::Key(name) => (*name).to_owned(),
        }
    }
}

impl<'a> Comparison<'a> {
    pub(super) fn unions(
        &mut self,
        sent: &[Form<'a>],
        accepted: &[Form<'a>],
    ) -> Result<Vec<Misfit>> {
        let their_tags = accepted.iter().map(|form| Tag::of(self.receiver, form));
        let their_tags = their_tags.collect::<Result<Vec<_>>>()?;
        let (mut misfits, mut refused) = (Vec::new(), Vec::new());
        let mut fits_some = false;
        for (position, form) in sent.iter().enumerate() {
            let tags = Tag::of(self.sender, form)?;
            let of_its_kind: Vec<_> = accepted
                .iter()
                .zip(&their_tags)
                .filter(|(other, _)| form.kind.fits(other.kind))
                .collect();
            let candidates = of_its_kind.iter().filter(|(other, theirs)| {
                other.constant.is_none_or(|constant| form.constant == Some(constant))
                    && !tags.iter().any(|tag| theirs.iter().any(|their| tag.excludes(their)))
            });
            let candidates = candidates.map(|(other, _)| *other).collect();
            match self.closest(form, candidates, &sent[..position])? {
                Some(mut found) => {
                    fits_some |= found.iter().all(|misfit| misfit.effect != Effect::RefusesAll);
                    order::of_some_values(&mut found);
                    let step = match tags.first() {
                        Some(tag @ Tag::Field(..)) if sent.len() > 1 => format!("({})", tag.name()),
                        _ => String::new(),
                    };
                    misfits.extend(found.into_iter().map(|misfit| misfit.under(&step)));
                }
                None => refused.push(match (form.constant, tags.first()) {
                    _ if of_its_kind.is_empty() => form.describe(),
                    (Some(constant), _) => constant.to_string(),
                    (None, Some(tag)) => format!("the variant `{}`", tag.name()),
                    (None, None) => format!("{} outside a fixed list", form.describe()),
                }),
            }
        }
        refused.dedup();
        if !refused.is_empty() {
            let verb = self.direction.pick("no longer accepts", "can now be");
            misfits.push(Misfit::new(format!("{verb} {}", refused.join(" or "))));
        }
        if !fits_some {
            misfits.iter_mut().for_each(|misfit| misfit.effect = Effect::RefusesAll);
        }
        Ok(misfits)
    }

    /// The misfits with the candidate that has the fewest. `ahead` are the forms before `sent`.
    fn closest(
        &mut self,
        sent: &Form<'a>,
        candidates: Vec<&Form<'a>>,
        ahead: &[Form<'a>],
    ) -> Result<Option<Vec<Misfit>>> {
        let mut failures = Vec::new();
        for candidate in candidates {
            match self.forms(sent, candidate)? {
                misfits if misfits.is_empty() => {
                    return self.shadowed(sent, failures, ahead).map(Some);
                }
                misfits => failures.push(misfits),
            }
        }
        Ok(failures.into_iter().min_by_key(Vec::len))
    }
}
