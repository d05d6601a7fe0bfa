//! Compares two versions of a procedure.

use serde_json::Value;

use super::dialect::Writer;
use super::document::{Operation, Rpc, Success, object_of};
use super::schema::{self, Direction, Documents};
use super::{BREAKS_CALLERS, Finding, Result};
use crate::schema::{Model, Schema};

struct Breaks<'a> {
    documents: Documents<'a>,
    found: Vec<String>,
}

pub(super) fn compare(
    (old_model, old): (&Model<'_>, &Operation<'_>),
    (new_model, new): (&Model<'_>, &Operation<'_>),
) -> Result<Vec<Finding>> {
    let have_key_rules = ![old.writer, new.writer].contains(&Writer::FirstRelease);
    let is_old_unrolled = old.writer == Writer::Other;
    let documents = Documents { old: old_model, new: new_model, have_key_rules, is_old_unrolled };
    let mut breaks = Breaks { documents, found: Vec::new() };
    if old.route != new.route {
        breaks.found.push(format!("the route `{}` is now `{}`", old.route, new.route));
    }
    if let (Some(old), Some(new)) = (&old.rpc, &new.rpc) {
        breaks.in_rpc(old, new);
    }
    breaks.in_request(old, new)?;
    breaks.in_successes(old, new)?;
    breaks.in_errors(old, new)?;
    breaks.in_mapped_errors(old, new)?;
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
        let misfits = schema::compare(direction, self.documents, (old, new))?;
        self.found.extend(misfits.iter().map(|misfit| misfit.describe(place)));
        Ok(())
    }

    /// The names of headers match in any case.
    fn in_headers(
        &mut self,
        direction: Direction,
        place: &str,
        old: &Schema<'_>,
        new: &Schema<'_>,
    ) -> Result<()> {
        let respelled = object_of(fields(new).map(|(name, schema, is_required)| {
            let known = old.properties.keys().find(|known| known.eq_ignore_ascii_case(name));
            (known.map_or(name, |known| known), schema, is_required)
        }));
        self.in_schema(direction, place, old, &respelled)
    }

    fn in_rpc(&mut self, old: &Rpc<'_>, new: &Rpc<'_>) {
        if old.name != new.name {
            self.found.push(format!("the RPC name `{}` is now `{}`", old.name, new.name));
        }
        if let Some(tool) = old.tool.filter(|_| old.tool != new.tool) {
            let fate = new.tool.map_or("was removed".into(), |name| format!("is now `{name}`"));
            self.found.push(format!("the tool `{tool}` {fate}"));
        }
        for side in ["input", "output"] {
            let [was, is] = [old, new].map(|rpc| rpc.detailed.iter().any(|it| it == side));
            if was != is {
                let when = if is { "now" } else { "no longer" };
                self.found.push(format!("{side} is {when} detailed, which changes its RPC shape"));
            }
        }
    }

    fn in_request(&mut self, old: &Operation<'_>, new: &Operation<'_>) -> Result<()> {
        self.in_headers(Direction::Input, "request headers", &old.headers, &new.headers)?;
        if old.body.is_some() != new.body.is_some()
            && let Some(before) = input_of_delete(self.documents.old, old)
            && let Some(after) = input_of_delete(self.documents.new, new)
        {
            return self.in_schema(Direction::Input, "input", &before, &after);
        }
        self.in_schema(Direction::Input, "input", &old.parameters, &new.parameters)?;

        let known = self.found.len();
        let is_newly_needed = new.needs_body && !old.needs_body;
        let whole = match (&old.body, &new.body) {
            (Some(before), Some(after)) => {
                self.in_schema(Direction::Input, "input", before, after)?;
                is_newly_needed.then_some("input is now required")
            }
            (Some(before), None) => {
                self.in_fields(before, &object_of([]))?;
                // A procedure without an input still takes `{}`.
                let fields = self.documents.old.struct_fields(before);
                fields.is_none().then_some("input was removed")
            }
            (None, Some(after)) if is_newly_needed => {
                self.in_fields(&object_of([]), after)?;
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
        let misfits = schema::compare(Direction::Input, self.documents, (old, new))?;
        let of_fields = misfits.iter().filter(|misfit| misfit.is_in_a_field());
        self.found.extend(of_fields.map(|misfit| misfit.describe("input")));
        Ok(())
    }

    fn in_successes(&mut self, old: &Operation<'_>, new: &Operation<'_>) -> Result<()> {
        for (status, after) in &new.successes {
            // Only a caller that asks for it gets a 304.
            if *status == "304" && !old.successes.contains_key(status) {
                continue;
            }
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
        self.in_headers(Direction::Output, "response headers", &old.headers, &new.headers)?;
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

    fn in_mapped_errors(&mut self, old: &Operation<'_>, new: &Operation<'_>) -> Result<()> {
        match (&old.mapped_errors, &new.mapped_errors) {
            (Some((before, _)), Some((after, _))) if before != after => {
                self.found.push(format!("errors were `{before}`, and are now `{after}`"));
            }
            (Some((_, before)), Some((_, after))) => {
                self.in_schema(Direction::Output, "error body", before, after)?;
            }
            // Another writer does not tell what its failures look like.
            _ if old.writer == Writer::Other || new.writer == Writer::Other => {}
            (Some(_), None) => self.found.push("the error mapper was removed".into()),
            (None, Some(_)) => self.found.push("errors now have the form of a mapper".into()),
            (None, None) => {}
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

/// A `DELETE` takes the fields of a struct in its query and in its body alike.
fn input_of_delete<'a>(model: &'a Model<'a>, operation: &'a Operation<'a>) -> Option<Schema<'a>> {
    let in_body = operation.body.as_ref().map_or(Some(Vec::new()), |it| model.struct_fields(it))?;
    let in_body = in_body.into_iter().map(|field| (field.name, field.schema.json, field.required));
    let input = object_of(fields(&operation.parameters).chain(in_body));
    operation.route.starts_with("DELETE ").then_some(input)
}

fn fields<'a>(object: &'a Schema<'a>) -> impl Iterator<Item = (&'a str, &'a Value, bool)> {
    object.properties.iter().map(|(&name, it)| (name, it.json, object.required.contains(name)))
}
