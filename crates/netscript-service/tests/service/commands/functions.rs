//! Commands that are written as functions, and keys that are optional.

use netscript_service::ServiceApp;
use netscript_service::commands::sqlx::{self, SqliteConnection};
use netscript_service::commands::*;
use netscript_service::prelude::*;
use serde_json::{Value, json};

use super::notes::{KEY, post, sqlite};
use crate::support::{get, under, users};

#[derive(Serialize, Deserialize, JsonSchema)]
struct Entry {
    text: String,
    key: Option<String>,
}

#[derive(Debug, ProcedureError)]
enum EntryError {
    #[procedure_error(status = 409)]
    Taken,
}

#[command("diary.write")]
async fn write(
    tx: &mut SqliteConnection,
    execution: &mut Execution,
    entry: Entry,
) -> Result<i64, Error<EntryError>> {
    let insert = sqlx::query_scalar("INSERT INTO note VALUES ($1, $2) RETURNING rowid");
    let id = insert.bind(execution.actor().subject()).bind(&entry.text).fetch_one(&mut *tx).await?;
    match entry.text.as_str() {
        "declared" => Err(EntryError::Taken)?,
        "undeclared" => Err(Error::forbidden("No").with_cause(sqlx::Error::PoolClosed))?,
        "foreign" => drop("x".parse::<u8>()?),
        "conflict" => Err(Failure::conflict())?,
        "disconnected" => Err(sqlx::Error::PoolClosed)?,
        "bad sql" => _ = sqlx::query("SELEKT").execute(tx).await?,
        "too many" => (0..65).try_for_each(|n| execution.audit(AuditRecord::new("a", "b", n)))?,
        _ => {}
    }
    Ok(id)
}

#[command("diary.count", version = 3, audit = forbidden, outbox = required, isolation = serializable, scope = |input, actor| format!("{input}/{}", actor.kind()))]
async fn input(tx: &mut SqliteConnection, input: String) -> Result<i64, Error> {
    Ok(sqlx::query_scalar("SELECT length($1)").bind(input).fetch_one(tx).await?)
}

#[contract]
trait Diary {
    #[procedure(auth = required, idempotent)]
    async fn strict(&self, cx: Context, entry: Entry) -> Result<i64, Error<EntryError>>;

    #[procedure(auth = required, idempotent = optional)]
    async fn lenient(&self, cx: Context, entry: Entry) -> Result<i64, Error<EntryError>>;

    #[procedure(auth = required, idempotent = optional("key"))]
    async fn by_field(&self, cx: Context, entry: Entry) -> Result<i64, Error<EntryError>>;
}

struct Book(Executor<SqliteStore>);

impl Diary for Book {
    async fn strict(&self, cx: Context, entry: Entry) -> Result<i64, Error<EntryError>> {
        Ok(cx.execute(&self.0, &WriteCommand, entry).await?)
    }

    async fn lenient(&self, cx: Context, entry: Entry) -> Result<i64, Error<EntryError>> {
        self.strict(cx, entry).await
    }

    async fn by_field(&self, cx: Context, entry: Entry) -> Result<i64, Error<EntryError>> {
        self.strict(cx, entry).await
    }
}

async fn diary() -> (ServiceApp, SqliteStore) {
    let store = sqlite().await;
    let router = DiaryContract::router(Arc::new(Book(Executor::new(store.clone()))));
    (under(AuthPolicy::guarded(users()).public_docs(), router).build().unwrap(), store)
}

async fn outcome(
    app: &ServiceApp,
    procedure: &str,
    user: &str,
    key: Option<&str>,
    body: Value,
) -> String {
    let mut headers = vec![("authorization", format!("Bearer {user}"))];
    headers.extend(key.map(|key| ("idempotency-key", key.to_owned())));
    post(app, &format!("/api/{procedure}"), &headers, body).await.outcome()
}

async fn column(store: &SqliteStore, sql: &'static str) -> Vec<String> {
    sqlx::query_scalar(sql).fetch_all(store.pool()).await.unwrap()
}

#[tokio::test]
async fn each_actor_has_keys_of_its_own() {
    let (app, store) = diary().await;
    for (user, expected) in [("ada", "applied"), ("bob", "applied"), ("ada", "replayed")] {
        assert_eq!(
            outcome(&app, "strict", user, Some(KEY), json!({ "text": "a" })).await,
            expected
        );
    }
    let scopes = column(&store, "SELECT scope FROM netscript_command_receipt ORDER BY 1").await;
    assert_eq!(scopes, ["ada", "bob"]);
}

#[tokio::test]
async fn a_function_replays_the_receipt_of_the_same_command_written_by_hand() {
    struct ByHand;
    impl Command for ByHand {
        const DEFINITION: Definition =
            Definition::new("diary.write", 1, Audit::Optional, Outbox::Optional);
        type Input = Entry;
        type Output = i64;
        type Error = std::convert::Infallible;

        fn scope(&self, _: &Entry, actor: &Actor) -> String {
            actor.subject().to_owned()
        }
    }
    impl Handle<SqliteStore> for ByHand {
        async fn handle(
            &self,
            _: &mut SqliteConnection,
            _: &mut Execution,
            _: Entry,
        ) -> Result<i64, CommandError> {
            Ok(41)
        }
    }

    let executor = Executor::new(sqlite().await);
    let envelope = Envelope::new(Actor::principal("ada"), "request").with_key(KEY);
    let entry = || Entry { text: "a".into(), key: None };
    executor.execute(&ByHand, envelope.clone(), entry()).await.unwrap();
    let again = executor.execute(&WriteCommand, envelope, entry()).await.unwrap();
    assert_eq!((*again.value(), again.is_replayed()), (41, true));
}

#[tokio::test]
async fn a_question_mark_takes_what_a_procedure_does_and_rolls_back() {
    let (app, store) = diary().await;
    for (text, expected) in [
        ("declared", "409 TAKEN"),
        ("undeclared", "403 FORBIDDEN"),
        ("foreign", "500 INTERNAL_SERVER_ERROR"),
        ("conflict", "409 COMMAND_CONFLICT"),
        ("disconnected", "503 SERVICE_UNAVAILABLE"),
        ("bad sql", "500 INTERNAL_SERVER_ERROR"),
        ("too many", "422 VALIDATION_ERROR"),
    ] {
        assert_eq!(
            outcome(&app, "strict", "ada", Some(KEY), json!({ "text": text })).await,
            expected
        );
    }
    assert_eq!(column(&store, "SELECT text FROM note").await, [""; 0]);
}

#[tokio::test]
async fn a_job_takes_the_error_of_a_function_with_a_question_mark() {
    let executor = Executor::new(sqlite().await);
    let job = async |text: &str| -> Result<(), BoxError> {
        let envelope = Envelope::new(Actor::system("job"), "run").with_key(KEY);
        executor.execute(&WriteCommand, envelope, Entry { text: text.into(), key: None }).await?;
        Ok(())
    };
    assert!(job("declared").await.unwrap_err().to_string().starts_with("TAKEN"));
    assert!(job("foreign").await.unwrap_err().source().unwrap().is::<std::num::ParseIntError>());
    job("fine").await.unwrap();
}

#[test]
fn options_reach_the_definition_and_the_scope() {
    let expected = Definition::new("diary.count", 3, Audit::Forbidden, Outbox::Required);
    assert_eq!(InputCommand::DEFINITION, expected.with_isolation(Isolation::Serializable));
    assert_eq!(InputCommand.scope(&"acme".into(), &Actor::system("job")), "acme/system");
}

#[tokio::test]
async fn an_optional_key_is_honoured_when_sent_and_not_missed_otherwise() {
    let (app, store) = diary().await;
    let (plain, keyed) =
        (json!({ "text": "a" }), json!({ "text": "b", "key": "another key, of 23 bytes" }));
    for (procedure, key, body, expected) in [
        ("strict", None, &plain, "422 VALIDATION_ERROR"),
        ("lenient", None, &plain, "applied"),
        ("lenient", None, &plain, "applied"),
        ("lenient", Some(KEY), &plain, "applied"),
        ("lenient", Some(KEY), &plain, "replayed"),
        ("lenient", Some("short"), &plain, "422 VALIDATION_ERROR"),
        ("byField", None, &plain, "applied"),
        ("byField", None, &keyed, "applied"),
        ("byField", None, &keyed, "replayed"),
    ] {
        assert_eq!(
            outcome(&app, procedure, "ada", key, body.clone()).await,
            expected,
            "{procedure}"
        );
    }
    assert_eq!(column(&store, "SELECT text FROM note").await, ["a", "a", "a", "a", "b"]);

    let paths = &get(&app, "/api/openapi.json").await.json()["paths"];
    let required =
        ["/strict", "/lenient"].map(|path| &paths[path]["post"]["parameters"][0]["required"]);
    assert_eq!(required, [true, false]);
}
