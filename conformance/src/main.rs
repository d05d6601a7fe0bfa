//! Fixture services, written with the public API alone.

mod bench;
mod catalog;
mod clients;
mod forms;
mod guards;
#[cfg(feature = "ledger")]
mod ledger;
#[cfg(feature = "operations")]
mod operations;
#[cfg(feature = "operations")]
mod sessions;
#[cfg(feature = "timings")]
mod timings;
#[cfg(feature = "operations")]
mod tools;
mod types;
mod wire;

use std::process::ExitCode;

use netscript_service::{BoxError, Contract, OpenApiOptions, ServiceBuilder};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const USAGE: &str = "usage: conformance-server PROFILE [--openapi | --typescript]
profiles: wire, types, clients, forms, guarded, overlay, limits, transports, ledger, operations, sessions, tools, bench, bench-stock
   or: conformance-server catalog (--openapi | --typescript)
   or: conformance-server --timings";

#[tokio::main]
async fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match run(&arguments.iter().map(String::as_str).collect::<Vec<_>>()).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

async fn run(arguments: &[&str]) -> Result<(), BoxError> {
    match *arguments {
        #[cfg(feature = "timings")]
        ["--timings"] => timings::print().await?,
        [profile] => {
            let mut service = service(profile).await?.port_from_env(3000);
            if std::env::var_os("NETSCRIPT_HOSTNAME").is_none() {
                service = service.hostname("127.0.0.1");
            }
            if std::env::var_os("WITH_MCP").is_some() {
                service = service.with_mcp();
            }
            service.await?.wait().await?;
        }
        [profile, "--openapi"] => {
            let options = OpenApiOptions::new().title(format!("{profile} API"));
            println!("{:#}", contract(profile)?.openapi(&options)?);
        }
        [profile, "--typescript"] => print!("{}", contract(profile)?.typescript()?),
        _ => return Err(USAGE.into()),
    }
    Ok(())
}

async fn service(profile: &str) -> Result<ServiceBuilder, BoxError> {
    match profile {
        "wire" => wire::service(),
        "types" => types::service(),
        "clients" => clients::service(),
        "forms" => forms::service(),
        "guarded" => guards::guarded::service(),
        "overlay" => guards::overlay::service(),
        "limits" => guards::limits::service(),
        "transports" => guards::transports::service(),
        #[cfg(feature = "ledger")]
        "ledger" => ledger::service().await,
        #[cfg(feature = "operations")]
        "operations" => operations::service().await,
        #[cfg(feature = "operations")]
        "sessions" => sessions::service(),
        #[cfg(feature = "operations")]
        "tools" => tools::service(),
        "bench" => bench::service(),
        "bench-stock" => bench::under_a_stock_subscriber(),
        _ => Err(USAGE.into()),
    }
}

fn contract(profile: &str) -> Result<Contract, BoxError> {
    Ok(match profile {
        "wire" => wire::contract(),
        "types" => types::contract(),
        "clients" => clients::contract(),
        "catalog" => catalog::contract(),
        "guarded" => guards::guarded::contract(),
        "overlay" => guards::overlay::contract(),
        "limits" => guards::limits::contract(),
        "transports" => guards::transports::contract(),
        #[cfg(feature = "ledger")]
        "ledger" => ledger::contract(),
        #[cfg(feature = "operations")]
        "operations" => operations::contract(),
        "bench" => bench::contract(),
        _ => return Err(USAGE.into()),
    })
}
