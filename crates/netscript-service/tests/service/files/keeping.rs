//! Uploads that a handler loads, or holds on to.

use std::sync::Mutex;

use serde_json::json;
use tokio::sync::Barrier;

use super::*;
use crate::support::public;

#[tokio::test]
async fn a_kept_file_that_memory_cannot_spare_stays_on_disk_until_it_is_dropped() {
    let kept = Arc::new(Mutex::new(Vec::new()));
    let shelf = Arc::clone(&kept);
    let router = Router::new().procedure(large("keep"), move |_, file: File| {
        shelf.lock().unwrap().push(file);
        async { Ok(()) }
    });
    let app = public(router).memory_budget(32 * MIB).disk_budget(8 * MIB).build().unwrap();
    let big = content(5 * MIB);
    let status = async || upload(&app, "/api/keep", BINARY, big.clone()).await.status();
    // The first takes the quarter of the memory that can be spared, and the second the disk.
    assert_eq!([status().await, status().await, status().await], [200, 200, 503]);
    let files = std::mem::take(&mut *kept.lock().unwrap());
    for file in files {
        assert!(file.read().await.unwrap() == big);
    }
    assert_eq!(status().await, 200);
}

#[tokio::test]
async fn what_a_handler_loads_counts_as_memory_until_its_call_ends() {
    let meeting = Arc::new(Barrier::new(2));
    let other = Arc::clone(&meeting);
    let load = move |_, file: File| {
        let meeting = Arc::clone(&other);
        async move {
            let bytes = file.into_bytes();
            meeting.wait().await;
            meeting.wait().await;
            Ok(bytes.len())
        }
    };
    let router = Router::new()
        .procedure(large("load"), load)
        .procedure(large("size"), async |_, file: File| Ok(file.size()));
    let app = public(router).memory_budget(8 * MIB).build().unwrap();
    let another = async || upload(&app, "/api/size", BINARY, vec![0; 2 * MIB]).await.status();
    let (loaded, meanwhile) =
        tokio::join!(upload(&app, "/api/load", BINARY, vec![0; 8 * MIB]), async {
            meeting.wait().await;
            let status = another().await;
            meeting.wait().await;
            status
        });
    assert_eq!((loaded.json(), meanwhile, another().await), (json!(8 * MIB), 503, 200));
}
