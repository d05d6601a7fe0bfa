//! The `wire` profile: every kind of input, output and error, on both protocols.

mod echo;
mod events;
mod files;
mod notes;
mod pages;
mod system;
mod tree;

use netscript_service::ServiceBuilder;
use netscript_service::prelude::*;

/// What a crash or a panic says, and no client may see.
const SECRET: &str = "password=hunter2";

/// Implements every contract of the profile.
#[derive(Default)]
struct Wire {
    notes: notes::Shelf,
    watchers: events::Watchers,
}

pub(crate) fn contract() -> Contract {
    router().contract().clone()
}

fn router() -> Router {
    let wire = Arc::new(Wire::default());
    system::RootContract::router(wire.clone())
        .merge(system::SystemContract::router(wire.clone()))
        .merge(notes::NotesContract::router(wire.clone()))
        .merge(echo::EchoContract::router(wire.clone()))
        .merge(pages::PagesContract::router(wire.clone()))
        .merge(files::FilesContract::router(wire.clone()))
        .merge(events::StreamsContract::router(wire.clone()))
        .merge(tree::TreeContract::router(wire))
}

pub(crate) fn service() -> Result<ServiceBuilder, BoxError> {
    let options = ServiceOptions::new("wire", AuthPolicy::public("A test fixture"))
        .version("1.0.0")
        .rpc(RpcOptions::new().batching().websocket());
    Ok(define_service(router(), options))
}

/// The start of 2030, and that many seconds.
fn epoch_plus(seconds: i32) -> Result<Date, BoxError> {
    Ok(Date::from_millis((1_893_456_000 + i64::from(seconds)) * 1000)?)
}
