//! Finds, when a service is built, a 128-bit integer that serde could never read.
//!
//! Serde buffers what is flattened or in an internally tagged or untagged enum, and the buffer has
//! no such integers. A schema does not show that, so each one is tried in a made-up input.

use std::collections::HashSet;
use std::sync::LazyLock;

use serde::de::DeserializeOwned;

use super::clean::{Clean, Entry};
use super::tally::Tally;
use crate::File;
use crate::schema::shape::{Kind, Object, Rule};
use crate::schema::{ShapeId, Shapes};

/// Types that all refer to each other have very many ways to one field.
const MAX_STEPS: usize = 20_000;

pub(crate) fn rehearse<T: DeserializeOwned>(shapes: &Shapes, root: ShapeId) -> Result<(), String> {
    let fails = |sample| Tally::of(|| T::deserialize(sample).is_ok()).1.lacks_128_bits;
    let mut samples = samples(shapes, root).into_iter();
    match samples.find_map(|(path, sample)| fails(sample).then_some(path)) {
        None => Ok(()),
        Some(path) => Err(format!(
            "serde cannot read the 128-bit integer `{}` under `flatten` or in an internally \
             tagged or untagged enum. Use `BigInt` there",
            path.trim_start_matches('.')
        )),
    }
}

/// A path, and an input that has a 128-bit integer there.
type Sample<'a> = (String, Clean<'a>);

fn samples(shapes: &Shapes, root: ShapeId) -> Vec<Sample<'_>> {
    let holders = shapes.holders_of_128_bits();
    Maker { shapes, holders, parents: Vec::new(), steps: 0 }.samples(root)
}

struct Maker<'a> {
    shapes: &'a Shapes,
    holders: &'a HashSet<ShapeId>,
    parents: Vec<ShapeId>,
    steps: usize,
}

impl<'a> Maker<'a> {
    fn enter<T: Default>(&mut self, id: ShapeId, make: impl FnOnce(&mut Self, &'a Kind) -> T) -> T {
        self.steps += 1;
        if self.steps > MAX_STEPS || self.parents.contains(&id) {
            return T::default();
        }
        self.parents.push(id);
        let made = make(self, &self.shapes[id].kind);
        self.parents.pop();
        made
    }

    fn samples(&mut self, id: ShapeId) -> Vec<Sample<'a>> {
        if !self.holders.contains(&id) {
            return Vec::new();
        }
        self.enter(id, |maker, kind| {
            let mut all = Vec::new();
            for (at, child) in kind.children().into_iter().enumerate() {
                for (path, value) in maker.samples(child) {
                    all.push(match kind {
                        Kind::Object(object) => {
                            let key = object.fields.get_index(at).map_or("1", |(name, _)| name);
                            let entry = Entry::new(key.into(), value);
                            (format!(".{key}{path}"), maker.object(object, Some(entry)))
                        }
                        Kind::List(list) => {
                            let before = list.leading[..at].iter().map(|it| maker.filler(*it));
                            (path, Clean::List(before.chain([value]).collect()))
                        }
                        _ => (path, value),
                    });
                }
            }
            all.extend(
                matches!(kind, Kind::Integer(_)).then(|| (String::new(), Clean::Integer(1))),
            );
            all
        })
    }

    /// `first` comes before the fillers, so that it is read even if one of them is refused.
    fn object(&mut self, shape: &'a Object, first: Option<Entry<'a>>) -> Clean<'a> {
        let mut entries = Vec::from_iter(first);
        for (name, field) in &shape.fields {
            if field.required && entries.iter().all(|entry| entry.key != *name) {
                // With its tag ahead of it, the content of an adjacent one is not buffered.
                let at = if self.shapes.is_tag(field.shape) { 0 } else { entries.len() };
                entries.insert(at, Entry::new(name.into(), self.filler(field.shape)));
            }
        }
        Clean::Object(entries)
    }

    /// A value that most types of this shape take.
    fn filler(&mut self, id: ShapeId) -> Clean<'a> {
        static FILE: LazyLock<File> = LazyLock::new(|| File::new("", "", ""));
        self.enter(id, |maker, kind| match kind {
            Kind::Bool => Clean::Bool(true),
            Kind::Integer(_) | Kind::Number(_) => Clean::Integer(1),
            Kind::BigInt(_) | Kind::Decimal(_) => Clean::Text("1".into()),
            Kind::Date => Clean::Text(example(Some("date-time")).into()),
            Kind::Text(text) => {
                let format = maker.shapes[id].rules.iter().find_map(Rule::format);
                let choice = text.choices.iter().flatten().next();
                Clean::Text(choice.map_or(example(format), String::as_str).into())
            }
            Kind::File(_) => Clean::File(&FILE),
            Kind::List(list) => {
                Clean::List(list.leading.iter().map(|it| maker.filler(*it)).collect())
            }
            Kind::Object(object) => maker.object(object, None),
            Kind::Tagged(_) | Kind::Union(_) => {
                kind.children().first().map_or(Clean::Null, |first| maker.filler(*first))
            }
            Kind::Any | Kind::Never | Kind::Null | Kind::Nullable(_) => Clean::Null,
        })
    }
}

fn example(format: Option<&str>) -> &'static str {
    match format.unwrap_or_default() {
        "date" => "2030-01-01",
        "date-time" => "2030-01-01T00:00:00Z",
        "partial-date-time" => "2030-01-01T00:00:00",
        "time" | "partial-time" => "00:00:00",
        "email" => "a@example.com",
        "uri" => "https://example.com",
        "ip" | "ipv4" => "127.0.0.1",
        "ipv6" => "::1",
        "uuid" => "00000000-0000-0000-0000-000000000000",
        _ => "1",
    }
}
