use std::time::Duration;

use netscript_service::prelude::*;
use netscript_service::{Input, Output, tracing};
use serde_json::Value;

#[derive(Deserialize, JsonSchema)]
struct Amount {
    amount: u32,
}

fn open<I: Input, O: Output>(name: &str) -> Procedure<I, O> {
    Procedure::new(name).access(Access::anonymous())
}

fn silence() -> Events<u8> {
    Events::generate(async |_| std::future::pending().await)
}

pub(super) fn router() -> Router {
    let whoami =
        Procedure::<(), Principal>::new("whoami").get("/whoami").access(Access::required());
    let watch = Procedure::<(), Events<u8>>::new("watch").get("/watch").access(Access::required());
    Router::new()
        .procedure(watch, async |_, ()| Ok(silence()))
        .procedure(whoami, async |cx, ()| Ok(cx.principal()?.clone()))
        .procedure(open("host").get("/host"), async |cx, ()| {
            Ok(cx.header("host").map(str::to_owned))
        })
        .procedure(open("onward").get("/onward"), async |cx, ()| Ok(cx.onward_trace()))
        .procedure(open("limited"), async |_, ()| Ok(true))
        .procedure(open("limitedByKv"), async |_, ()| Ok(true))
        .procedure(open("echo"), async |_, input: Value| Ok(input))
        .procedure(open::<(), ()>("crash"), async |_, ()| Err(Error::internal("a hidden cause")))
        .procedure(open("text").get("/text/{amount}").tool(), async |_, Amount { amount }| {
            Ok("x".repeat(amount as usize))
        })
        .procedure(open("slow").post("/slow/{amount}"), async |_, Amount { amount }| {
            tracing::info!("Slow call started");
            tokio::time::sleep(Duration::from_millis(amount.into())).await;
            tracing::info!("Slow call finished");
            Ok(true)
        })
        .procedure(open("silence").get("/silence"), async |_, ()| Ok(silence()))
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Album {
    title: String,
    photos: Vec<File>,
}

pub(super) fn with_large_files(router: Router) -> Router {
    router.procedure(open("album").body_limit(2 << 30), async |_, album: Album| Ok(album))
}
