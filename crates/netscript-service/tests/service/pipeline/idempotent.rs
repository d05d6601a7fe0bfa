//! A procedure that clients retry has to be safe to repeat.

use netscript_service::prelude::*;

use crate::support::{Log, post, public};

#[tokio::test]
async fn an_idempotent_success_without_a_command_is_a_500_that_names_the_procedure() {
    let log = Log::capture();
    let pay = Procedure::<String, ()>::new("pay").idempotent();
    let router = Router::new().procedure(pay, async |cx, how| match &*how {
        "refuse" => Err(Error::forbidden("No")),
        "forward" => {
            cx.with_principal(Principal::new("shop")).confirm_idempotent();
            Ok(())
        }
        _ => Ok(()),
    });
    let app = public(router).build().unwrap();
    for (how, status) in [("refuse", 403), ("forward", 200), ("forget", 500)] {
        assert_eq!(post(&app, "/api/pay", format!("{how:?}")).await.status(), status, "{how}");
    }
    let [line] = &log.lines_with("without running a command")[..] else { panic!("not one line") };
    assert!(line.contains(r#"procedure="pay""#) && line.contains("cx.execute"), "{line}");
}
