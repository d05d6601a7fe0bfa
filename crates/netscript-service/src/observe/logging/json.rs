//! Events as flat JSON lines, at a fraction of the cost of the stock formatter.

use std::cell::Cell;
use std::collections::TryReserveError;
use std::fmt::Debug;

use jiter::JsonWriter;
use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Subscriber};
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::registry::LookupSpan;

use super::sink;
use crate::Date;
use crate::support::unwind::describe;

/// Our own fields that hold JSON text, which tracing has no type for.
const JSON_FIELDS: [&str; 4] = ["query", "input", "inputKeys", "hookErrors"];

pub(super) struct JsonLines;

/// A span's fields, as a JSON object.
struct SpanFields(Vec<u8>);

thread_local! {
    static BUFFER: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
    static LAST_TIME: Cell<(Option<Date>, String)> = const { Cell::new((None, String::new())) };
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for JsonLines {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, cx: Context<'_, S>) {
        self.on_record(id, &Record::new(attributes.values()), cx);
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, cx: Context<'_, S>) {
        let Some(span) = cx.span(id) else { return };
        with_buffer(|object| {
            write_object(object, false, |fields| values.record(fields));
            let mut extensions = span.extensions_mut();
            match extensions.get_mut::<SpanFields>() {
                Some(SpanFields(known)) => merge(known, object),
                None => extensions.insert(SpanFields(object.clone())),
            }
        });
    }

    fn on_event(&self, event: &Event<'_>, cx: Context<'_, S>) {
        with_buffer(|line| {
            let target = event.metadata().target();
            let is_ours = target.starts_with("netscript_service::");
            write_object(line, is_ours, |fields| {
                let now = Date::now();
                let (last, text) = LAST_TIME.try_with(Cell::take).unwrap_or_default();
                let text = if last == Some(now) { text } else { now.to_string() };
                fields.put("time", |json| json.write_str(&text));
                let _ = LAST_TIME.try_with(|cell| cell.set((Some(now), text)));
                fields.put("level", |json| json.write_str(event.metadata().level().as_str()));
                event.record(fields);
                if !is_ours {
                    fields.put("target", |json| json.write_str(target));
                }
            });
            for span in cx.event_scope(event).into_iter().flatten() {
                if let Some(SpanFields(fields)) = span.extensions().get() {
                    merge(line, fields);
                }
            }
            line.push(b'\n');
            sink::push(line);
        });
    }
}

fn with_buffer(write: impl FnOnce(&mut Vec<u8>)) {
    // Taken and not borrowed, since formatting a field can itself log.
    let mut buffer = BUFFER.try_with(Cell::take).unwrap_or_default();
    write(&mut buffer);
    buffer.clear();
    let _ = BUFFER.try_with(|cell| cell.set(buffer));
}

fn write_object(buffer: &mut Vec<u8>, is_ours: bool, write: impl FnOnce(&mut Fields<'_>)) {
    let mut fields = Fields { json: JsonWriter::new(buffer), is_ours };
    // Writing fails only when memory runs out.
    let _ = fields.json.start_object();
    write(&mut fields);
    let _ = fields.json.end_object();
    fields.json.finish();
}

/// Appends the entries of one JSON object to another.
fn merge(object: &mut Vec<u8>, other: &[u8]) {
    let Some(entries) = other.strip_prefix(b"{").filter(|rest| *rest != b"}") else { return };
    object.pop();
    object.extend((object.len() > 1).then_some(b','));
    object.extend_from_slice(entries);
}

struct Fields<'a> {
    json: JsonWriter<'a>,
    is_ours: bool,
}

impl Fields<'_> {
    #[inline]
    fn put(
        &mut self,
        name: &str,
        value: impl FnOnce(&mut JsonWriter<'_>) -> Result<(), TryReserveError>,
    ) {
        let _ = self.json.write_key(name).and_then(|()| value(&mut self.json));
    }
}

impl Visit for Fields<'_> {
    fn record_str(&mut self, field: &Field, value: &str) {
        match self.is_ours && value.starts_with(['{', '[']) && JSON_FIELDS.contains(&field.name()) {
            true => self.put(field.name(), |json| json.write_raw(value)),
            false => self.put(field.name(), |json| json.write_str(value)),
        }
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.put(field.name(), |json| json.write_str(&format!("{value:?}")));
    }

    fn record_error(&mut self, field: &Field, value: &(dyn std::error::Error + 'static)) {
        self.put(field.name(), |json| json.write_str(&describe(value)));
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.put(field.name(), |json| json.write_bool(value));
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.put(field.name(), |json| json.write_i64(value));
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.put(field.name(), |json| json.write_u64(value));
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        match value.is_finite() {
            true => self.put(field.name(), |json| json.write_f64(value)),
            false => self.record_debug(field, &value),
        }
    }
}
