//! Subscribers that watch, or fail.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::{Arc, LazyLock, Mutex};

use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id, Record};
use tracing::subscriber::DefaultGuard;
use tracing::{Dispatch, Subscriber};
use tracing_subscriber::layer::{Context, SubscriberExt};
use tracing_subscriber::registry::LookupSpan;
use tracing_subscriber::{Layer, Registry};

/// Sends this thread's spans to `layer`.
pub(crate) fn observe(layer: impl Layer<Registry> + Send + Sync) -> DefaultGuard {
    // With a single subscriber, `tracing` lets whichever thread reaches a span first decide for
    // all that nobody is interested. A second one makes it ask each.
    static SECOND: LazyLock<Dispatch> = LazyLock::new(|| Dispatch::new(Registry::default()));
    LazyLock::force(&SECOND);
    tracing::subscriber::set_default(Registry::default().with(layer))
}

/// A span's fields without their `netscript.command.` prefix, and its `span` and `parent` names.
#[derive(Default)]
pub(crate) struct Fields(BTreeMap<String, String>);

impl Fields {
    pub(crate) fn get(&self, name: &str) -> &str {
        self.0.get(name).map_or("-", String::as_str)
    }

    pub(crate) fn all(&self) -> String {
        self.0.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(" ")
    }
}

impl Visit for Fields {
    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        let name = field.name().trim_start_matches("netscript.command.");
        self.0.insert(name.to_owned(), format!("{value:?}").replace('"', ""));
    }
}

/// Keeps the spans that have closed.
#[derive(Clone, Default)]
pub(crate) struct Closed(Arc<Mutex<Vec<Fields>>>);

impl Closed {
    pub(crate) fn take(&self) -> Vec<Fields> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Closed {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, cx: Context<'_, S>) {
        let span = cx.span(id).unwrap();
        let mut fields = Fields::default();
        fields.0.insert("span".into(), span.name().into());
        fields.0.extend(span.parent().map(|parent| ("parent".into(), parent.name().into())));
        attributes.record(&mut fields);
        span.extensions_mut().insert(fields);
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, cx: Context<'_, S>) {
        values.record(cx.span(id).unwrap().extensions_mut().get_mut::<Fields>().unwrap());
    }

    fn on_close(&self, id: Id, cx: Context<'_, S>) {
        self.0.lock().unwrap().extend(cx.span(&id).unwrap().extensions_mut().remove::<Fields>());
    }
}

/// Panics in the hook with this name.
pub(crate) struct Panicking(pub(crate) &'static str);

impl Panicking {
    pub(crate) const HOOKS: [&str; 5] = ["new", "enter", "exit", "record", "close"];
}

impl<S: Subscriber> Layer<S> for Panicking {
    fn on_new_span(&self, _: &Attributes<'_>, _: &Id, _: Context<'_, S>) {
        assert_ne!(self.0, "new");
    }

    fn on_enter(&self, _: &Id, _: Context<'_, S>) {
        assert_ne!(self.0, "enter");
    }

    fn on_exit(&self, _: &Id, _: Context<'_, S>) {
        assert_ne!(self.0, "exit");
    }

    fn on_record(&self, _: &Id, _: &Record<'_>, _: Context<'_, S>) {
        assert_ne!(self.0, "record");
    }

    fn on_close(&self, _: Id, _: Context<'_, S>) {
        assert_ne!(self.0, "close");
    }
}
