use netscript_service::prelude::*;

use super::{NOTHING, document, findings};

types! {
    struct Placed { id: u32, at: Date }
    struct Richer { id: u32, at: Date, note: String }
    struct Poorer { id: Option<u32> }
}

macro_rules! topics {
    ($($payload:ty),*) => { $(impl Topic for $payload { const NAME: &str = "order.placed"; })* };
}
topics!(Placed, Richer, Poorer);

fn emitting<T: Topic>() -> serde_json::Value {
    document(&Contract::new().event::<T>())
}

#[test]
fn an_event_may_gain_but_not_lose() {
    let (none, placed) = (document(&Contract::new()), emitting::<Placed>());
    assert_eq!(findings(&none, &placed), NOTHING);
    assert_eq!(findings(&placed, &emitting::<Richer>()), NOTHING);
    assert_eq!(
        findings(&placed, &none),
        ["breaks subscribers: order.placed: the event was removed"]
    );

    let found = findings(&placed, &emitting::<Poorer>());
    let [first, second] = &found[..] else { panic!("{found:?}") };
    for field in ["id", "at"] {
        let place = format!("breaks subscribers: order.placed: event.data.{field} ");
        assert!(first.starts_with(&place) || second.starts_with(&place), "{found:?}");
    }
}

#[test]
fn a_topic_has_one_type_without_files() {
    types! { struct Scanned { pages: Vec<File> } }
    impl Topic for Scanned {
        const NAME: &str = "scanned";
    }

    let twice = Contract::new().event::<Placed>().nest("v2", Contract::new().event::<Placed>());
    assert_eq!(document(&twice), emitting::<Placed>());
    for (contract, problem) in [
        (twice.event::<Richer>(), "event `order.placed`: two types"),
        (Contract::new().event::<Scanned>(), "cannot hold a file"),
    ] {
        let error = contract.typescript().unwrap_err().to_string();
        assert!(error.contains(problem), "{error}");
    }
}
