use std::sync::{Mutex, PoisonError, Weak};
use std::time::Duration;

use netscript_service::prelude::*;

use super::system::Quota;
use super::{SECRET, Wire, epoch_plus};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Count {
    #[schemars(range(min = 0, max = 1000))]
    to: i32,
    #[serde(default)]
    #[schemars(range(max = 60_000))]
    delay_ms: u32,
    text: Option<String>,
    watch: Option<String>,
    #[serde(default)]
    end: Ending,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Ending {
    #[default]
    Quiet,
    Total,
    Quota,
    Crash,
    Panic,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Tick {
    n: i32,
    at: Date,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Total {
    total: i32,
}

#[derive(ProcedureError)]
pub(super) enum OverQuota {
    #[procedure_error(status = 429, message = "Quota exceeded")]
    QuotaExceeded(Quota),
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Watch {
    watch: String,
}

type Ticks = Events<Tick, Option<Total>, OverQuota>;

#[contract(path = "events")]
pub(super) trait Streams {
    #[procedure(get = "/events/count")]
    async fn count(&self, cx: Context, input: Count) -> Result<Ticks, Error>;

    #[procedure(get = "/events/active")]
    async fn active(&self, cx: Context, input: Watch) -> Result<i32, Error>;
}

/// The `watch` of each stream, for as long as that stream holds on to it.
pub(super) type Watchers = Mutex<Vec<Weak<String>>>;

impl Streams for Wire {
    async fn count(&self, cx: Context, input: Count) -> Result<Ticks, Error> {
        let is_number = |id: &&str| id.len() <= 9 && id.bytes().all(|byte| byte.is_ascii_digit());
        let seen: i32 =
            cx.last_event_id().filter(is_number).and_then(|id| id.parse().ok()).unwrap_or(0);
        let watch = input.watch.map(Arc::new);
        self.watchers
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .extend(watch.as_ref().map(Arc::downgrade));

        Ok(Events::generate(async move |events| {
            let _held = watch;
            for n in seen + 1..=input.to {
                if input.delay_ms > 0 {
                    tokio::time::sleep(Duration::from_millis(input.delay_ms.into())).await;
                }
                let event =
                    Event::new(Tick { n, at: epoch_plus(n)?, text: input.text.clone() }).with_id(n);
                let is_first = n == seen + 1;
                events
                    .send_event(if is_first {
                        event.with_retry(Duration::from_millis(50))
                    } else {
                        event
                    })
                    .await;
            }
            match input.end {
                Ending::Quiet => Ok(None),
                Ending::Total => Ok(Some(Total { total: input.to })),
                Ending::Quota => Err(OverQuota::QuotaExceeded(Quota::of(input.to)?).into()),
                Ending::Crash => Err(std::io::Error::other(SECRET).into()),
                Ending::Panic => panic!("{SECRET}"),
            }
        }))
    }

    async fn active(&self, _: Context, input: Watch) -> Result<i32, Error> {
        let mut watchers = self.watchers.lock().unwrap_or_else(PoisonError::into_inner);
        watchers.retain(|watch| watch.strong_count() > 0);
        let active =
            watchers.iter().filter_map(Weak::upgrade).filter(|watch| **watch == input.watch);
        Ok(active.count().try_into()?)
    }
}
