//! A service whose command has optional fields of every kind, and a key in its input.

use std::collections::BTreeMap;
use std::convert::Infallible;

use netscript_service::ServiceApp;
use netscript_service::commands::testing::{MemoryConnection, MemoryStore};
use netscript_service::commands::*;
use netscript_service::prelude::*;
use serde_json::{Value, json};

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub(super) struct Quote {
    pub(super) idempotency_key: Option<String>,
    pub(super) note: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    coupon: Option<String>,
    #[serde(skip_serializing_if = "Patch::is_absent")]
    due_date: Patch<String>,
    memo: Value,
    tags: Vec<String>,
    lines: Vec<Line>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    labels: BTreeMap<String, Option<String>>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    groups: BTreeMap<String, Vec<Line>>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    urgent: bool,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
struct Line {
    note: Option<String>,
    #[serde(default, skip_serializing_if = "Patch::is_absent")]
    color: Patch<String>,
    #[serde(flatten)]
    size: Size,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
struct Size {
    width: Option<f64>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub(super) struct Offer {
    price: u32,
    note: Option<String>,
    memo: Value,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    extras: Vec<Offer>,
}

#[contract]
pub(super) trait Quotes {
    #[procedure(auth = none, idempotent = "idempotencyKey")]
    async fn ask(&self, cx: Context, quote: Quote) -> Result<Offer, Error>;
}

/// Ways to write a fingerprint.
#[derive(Clone, Copy, Debug)]
pub(super) enum Ask {
    Whole,
    Untyped,
    Wrapped,
    Paired,
    /// The whole input, with its lines in the order of their notes.
    Sorted,
}

impl Ask {
    pub(super) const ALL: [Self; 4] = [Self::Whole, Self::Untyped, Self::Wrapped, Self::Paired];

    /// The same fingerprint in TypeScript.
    pub(super) fn of(self, sent: Value) -> Value {
        match self {
            Self::Wrapped => json!({ "quote": sent }),
            Self::Paired => json!(["tenant", sent]),
            _ => sent,
        }
    }
}

impl Command for Ask {
    const DEFINITION: Definition =
        Definition::new("quote.ask", 1, Audit::Optional, Outbox::Optional);
    type Input = Quote;
    type Output = Offer;
    type Error = Infallible;

    fn scope(&self, _: &Quote, _: &Actor) -> String {
        "quotes".into()
    }

    fn fingerprint(&self, quote: &Quote) -> impl Serialize {
        #[derive(Serialize)]
        #[serde(untagged)]
        enum Print<'a> {
            Whole(&'a Quote),
            Untyped(Value),
            Wrapped { quote: &'a Quote },
        }
        match self {
            Self::Whole => Print::Whole(quote),
            Self::Untyped => Print::Untyped(json!(quote)),
            Self::Wrapped => Print::Wrapped { quote },
            Self::Paired => Print::Untyped(json!(["tenant", quote])),
            Self::Sorted => {
                let mut sorted = quote.clone();
                sorted.lines.sort_by_key(|line| line.note.clone());
                Print::Untyped(json!(sorted))
            }
        }
    }
}

impl Handle<MemoryStore> for Ask {
    async fn handle(
        &self,
        _: &mut MemoryConnection,
        _: &mut Execution,
        Quote { note, memo, .. }: Quote,
    ) -> Result<Offer, CommandError> {
        Ok(Offer { price: 1, note, memo, extras: Vec::new() })
    }
}

struct Shop(Executor<MemoryStore>, Ask);

impl Quotes for Shop {
    async fn ask(&self, cx: Context, quote: Quote) -> Result<Offer, Error> {
        Ok(cx.execute(&self.0, &self.1, quote).with_actor(Actor::system("shop")).await?)
    }
}

pub(super) fn shop(ask: Ask, store: &MemoryStore) -> ServiceApp {
    let router = QuotesContract::router(Arc::new(Shop(Executor::new(store.clone()), ask)));
    create_service(router, "quotes").with_rpc().build().unwrap()
}
