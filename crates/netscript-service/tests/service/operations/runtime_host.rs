//! Stopping a whole application.

use std::time::Duration;

use netscript_service::prelude::*;
use netscript_service::runtime_host::DrainStatus::{Failed, Skipped, Stopped, TimedOut};
use netscript_service::runtime_host::{DrainStatus, HostReport, HostState, Phase, RuntimeHost};
use tokio::time::{sleep, timeout};

fn outcomes(report: &HostReport) -> Vec<(&str, DrainStatus)> {
    report.outcomes().iter().map(|outcome| (outcome.id(), outcome.status())).collect()
}

async fn take_seconds(seconds: u64) -> Result<(), BoxError> {
    sleep(Duration::from_secs(seconds)).await;
    Ok(())
}

#[tokio::test]
async fn drains_run_by_phase_and_a_failure_stops_none() -> Result<(), BoxError> {
    let service =
        create_service(Router::new(), "api").on_shutdown(async |_| Err("no flush".into()));
    let service = service.hostname("127.0.0.1").port(0).handle_signals(false).await?;
    let host = RuntimeHost::builder()
        .drain("pool", Phase::Database, async |_| Ok(()))
        .drain("relay", Phase::Workers, async |reason| Err(reason.into()))
        .drain("broker", Phase::Queue, async |_| Ok(()))
        .drain("mailer", Phase::Workers, async |_| panic!("jammed"))
        .service("api", service)
        .build()?;
    let report = host.shutdown("deploy").await;
    assert_eq!(
        outcomes(&report),
        [
            ("api", Failed),
            ("relay", Failed),
            ("mailer", Failed),
            ("broker", Stopped),
            ("pool", Stopped)
        ]
    );
    assert!(report.outcomes()[0].error().unwrap().contains("no flush"));
    assert_eq!((report.outcomes()[1].error(), report.timed_out()), (Some("deploy"), false));
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn all_drains_share_one_budget_and_all_callers_one_report() -> Result<(), BoxError> {
    let host = RuntimeHost::builder()
        .drain("first", Phase::Service, |_| take_seconds(20))
        .drain("second", Phase::Service, |_| take_seconds(20))
        .drain("third", Phase::Queue, async |_| panic!("must not run"))
        .build()?;
    assert_eq!(host.state(), HostState::Running);
    assert!(timeout(Duration::from_secs(1), host.shutdown("impatient")).await.is_err());
    assert_eq!(host.state(), HostState::ShuttingDown);
    sleep(Duration::from_secs(30)).await;
    assert_eq!(host.state(), HostState::Stopped);

    let report = host.shutdown("again").await;
    assert_eq!((report.reason(), report.timed_out()), ("impatient", true));
    assert_eq!(outcomes(&report), [("first", Stopped), ("second", TimedOut), ("third", Skipped)]);
    Ok(())
}

#[test]
fn ids_must_be_unique_and_not_blank() {
    for id in ["pool", ""] {
        let host = RuntimeHost::builder()
            .drain("pool", Phase::Database, |_| take_seconds(0))
            .drain(id, Phase::Queue, |_| take_seconds(0));
        let problem = format!("Runtime host drain ids must be non-empty and unique: {id}");
        assert_eq!(host.build().unwrap_err().to_string(), problem);
    }
}
