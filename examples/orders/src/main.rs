//! Serves the orders API, or prints its contract.

use std::process::ExitCode;

use netscript_service::auth::StaticCredentials;
use netscript_service::prelude::*;
use orders::contract::OrdersContract;
use uuid::Uuid;

const USAGE: &str = "\
Usage: orders [--typescript | --openapi]

Serves the API, or prints its TypeScript contract or its OpenAPI document.

  PORT                 3000 by default
  ORDERS_HOST          127.0.0.1 by default
  ORDERS_DATABASE_URL  sqlite:orders.db by default
  ORDERS_TOKEN         The bearer token; a new one on each start by default";

#[tokio::main]
async fn main() -> ExitCode {
    let Err(error) = run().await else { return ExitCode::SUCCESS };
    eprintln!("{error}");
    ExitCode::FAILURE
}

async fn run() -> Result<(), BoxError> {
    let contract = OrdersContract::contract();
    match std::env::args().nth(1).as_deref() {
        None => serve().await?,
        Some("--typescript") => print!("{}", contract.typescript()?),
        Some("--openapi") => println!("{:#}", contract.openapi(&orders::about())?),
        Some("--help" | "-h") => println!("{USAGE}"),
        Some(other) => return Err(format!("Unknown argument {other:?}\n\n{USAGE}").into()),
    }
    Ok(())
}

async fn serve() -> Result<(), BoxError> {
    let url = setting("ORDERS_DATABASE_URL").unwrap_or("sqlite:orders.db".into());
    let store = orders::open_database(&url)
        .await
        .map_err(|error| format!("Cannot open the database (ORDERS_DATABASE_URL): {error}"))?;

    // One customer will do for development. With real ones, authenticate their JWTs instead.
    let own_token = setting("ORDERS_TOKEN");
    let token = own_token.clone().unwrap_or_else(|| format!("dev_{}", Uuid::new_v4().simple()));
    let customer = Principal::new("developer").with_scopes(["orders:read", "orders:write"]);

    let service = orders::service(store, StaticCredentials::new([(&token, customer)]))?
        .hostname(setting("ORDERS_HOST").unwrap_or("127.0.0.1".into()))
        .port_from_env(3000)
        .await?;
    welcome(&service.origin(), if own_token.is_some() { "$ORDERS_TOKEN" } else { &token });
    service.wait().await?;
    Ok(())
}

fn setting(name: &str) -> Option<String> {
    Some(std::env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty())
}

fn welcome(origin: &str, token: &str) {
    let key = Uuid::new_v4();
    println!(
        r#"
Docs:  {origin}/api/docs
Token: {token}

Connect an agent. This goes into the settings of an MCP host, such as `.mcp.json`:

{{"mcpServers":{{"orders":{{"type":"http","url":"{origin}/api/mcp","headers":{{"Authorization":"Bearer {token}"}}}}}}}}

Place an order. Run this twice, and there is still only one:

curl -i {origin}/api/orders -H "Authorization: Bearer {token}" -H "Idempotency-Key: {key}" -H "Content-Type: application/json" -d '{{"item":"Espresso beans","quantity":2}}'
"#
    );
}
