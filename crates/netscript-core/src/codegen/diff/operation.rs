//! Compares two versions of a procedure.

use super::document::{Operation, Success, as_object};
use super::schema::{self, Direction};
use super::{BREAKS_CALLERS, Finding, Result};
use crate::schema::{Model, Schema};

struct Breaks<'a> {
    models: (&'a Model<'a>, &'a Model<'a>),
    found: Vec<String>,
}

pub(super) fn compare(
    (old_model, old): (&Model<'_>, &Operation<'_>),
    (new_model, new): (&Model<'_>, &Operation<'_>),
) -> Result<Vec<Finding>> {
    let mut breaks = Breaks { models: (old_model, new_model), found: Vec::new() };
    if old.route != new.route {
        breaks.found.push(format!("the route `{}` is now `{}`", old.route, new.route));
    }
    breaks.in_request(old, new)?;
    breaks.in_successes(old, new)?;
    breaks.in_errors(old, new)?;
    let breaks = breaks.found.into_iter().map(|text| (BREAKS_CALLERS, text));
    Ok(old.access.changes_to(&new.access).into_iter().chain(breaks).collect())
}

impl Breaks<'_> {
    fn in_schema(
        &mut self,
        direction: Direction,
        place: &str,
        old: &Schema<'_>,
        new: &Schema<'_>,
    ) -> Result<()> {
        let misfits = schema::compare(direction, self.models, (old, new))?;
        self.found.extend(misfits.iter().map(|misfit| misfit.describe(place)));
        Ok(())
    }

    fn in_request(&mut self, old: &Operation<'_>, new: &Operation<'_>) -> Result<()> {
        self.in_schema(Direction::Input, "input", &old.parameters, &new.parameters)?;
        self.in_schema(Direction::Input, "request headers", &old.headers, &new.headers)?;

        let known = self.found.len();
        let is_newly_needed = new.needs_body && !old.needs_body;
        let whole = match (&old.body, &new.body) {
            (Some(before), Some(after)) => {
                self.in_schema(Direction::Input, "input", before, after)?;
                is_newly_needed.then_some("input is now required")
            }
            (Some(before), None) => {
                self.in_fields(before, &as_object([]))?;
                Some("input was removed")
            }
            (None, Some(after)) if is_newly_needed => {
                self.in_fields(&as_object([]), after)?;
                Some("input is now required")
            }
            (None, _) => None,
        };
        // A field says more than the whole.
        self.found.extend(whole.filter(|_| self.found.len() == known).map(String::from));
        Ok(())
    }

    /// The fields of a body that has come or gone.
    fn in_fields(&mut self, old: &Schema<'_>, new: &Schema<'_>) -> Result<()> {
        let misfits = schema::compare(Direction::Input, self.models, (old, new))?;
        let of_fields = misfits.iter().filter(|misfit| misfit.is_in_a_field());
        self.found.extend(of_fields.map(|misfit| misfit.describe("input")));
        Ok(())
    }

    fn in_successes(&mut self, old: &Operation<'_>, new: &Operation<'_>) -> Result<()> {
        for (status, after) in &new.successes {
            let before = old.successes.get(status).or_else(|| {
                let known = Vec::from_iter(old.successes.keys().copied()).join(" or ");
                self.found
                    .push(format!("the status of success was {known}, and can now be {status}"));
                // With one response on each side, it is still clear what to compare.
                old.successes
                    .values()
                    .next()
                    .filter(|_| old.successes.len() + new.successes.len() == 2)
            });
            before.map_or(Ok(()), |before| self.in_success(before, after))?;
        }
        Ok(())
    }

    fn in_success(&mut self, old: &Success<'_>, new: &Success<'_>) -> Result<()> {
        self.in_schema(Direction::Output, "response headers", &old.headers, &new.headers)?;
        match (&old.body, &new.body) {
            (None, _) => {}
            (Some(_), None) => self.found.push("output was removed".into()),
            (Some((before, _)), Some((after, _))) if before != after => {
                self.found.push(format!("output was `{before}`, and is now `{after}`"));
            }
            (Some((_, before)), Some((_, after))) => {
                self.in_schema(Direction::Output, "output", before, after)?;
            }
        }
        Ok(())
    }

    fn in_errors(&mut self, old: &Operation<'_>, new: &Operation<'_>) -> Result<()> {
        for (code, before) in &old.errors {
            let Some(after) = new.errors.get(code) else {
                self.found.push(format!("error {code} was removed"));
                continue;
            };
            if before.status != after.status {
                let (before, after) = (&before.status, &after.status);
                self.found
                    .push(format!("error {code} had the status {before}, and now has {after}"));
            }
            let place = format!("error {code} data");
            match (&before.data, &after.data) {
                (Some(before), Some(after)) => {
                    self.in_schema(Direction::Output, &place, before, after)?
                }
                (Some(_), None) => self.found.push(format!("{place} was removed")),
                (None, _) => {}
            }
        }
        Ok(())
    }
}
