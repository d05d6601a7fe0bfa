//! What the macros write, and the options of a client.

use netscript_service::ServiceApp;
use netscript_service::client::{Client, ClientOptions, TransportErrorKind};
use netscript_service::prelude::*;
use netscript_service::serde::{Deserializer, Serializer};

use super::failure;
use crate::support::{echo, public, send};

#[derive(Deserialize, JsonSchema)]
struct OnlyRead {}

#[derive(Serialize, JsonSchema)]
struct OnlyWritten {}

#[derive(ProcedureError)]
#[allow(dead_code)]
enum OneWayError {
    Whole(OnlyWritten),
    Label(&'static str),
    Fields {
        part: OnlyWritten,
        label: &'static str,
        #[serde(skip)]
        hidden: std::time::Instant,
    },
}

mod as_text {
    use super::*;

    pub(super) fn serialize<S: Serializer>(value: &u8, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(value)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<u8, D::Error> {
        String::deserialize(from)?.parse().map_err(netscript_service::serde::de::Error::custom)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
struct Amounts {
    wide: i64,
    big: BigInt,
}

#[derive(Debug, PartialEq, ProcedureError)]
#[serde(rename_all = "camelCase")]
enum Detailed {
    #[procedure_error(code = "odd.code", status = 422)]
    Odd {
        #[serde(with = "as_text")]
        #[schemars(with = "String")]
        tries_left: u8,
        #[serde(rename = "why", skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
        #[serde(flatten)]
        amounts: Amounts,
    },
}

fn odd() -> Detailed {
    let amounts = Amounts { wide: i64::MAX, big: i64::MAX.into() };
    Detailed::Odd { tries_left: 2, reason: Some("Because".into()), amounts }
}

#[contract(path = "v1.desk")]
trait Desk {
    async fn one_way(
        &self,
        _: Context,
        _input: OnlyRead,
    ) -> Result<OnlyWritten, Error<OneWayError>> {
        Ok(OnlyWritten {})
    }

    async fn one_way_stream(
        &self,
        _: Context,
    ) -> Result<Events<OnlyWritten, (), OneWayError>, Error> {
        Err(Error::new("NOT_IMPLEMENTED"))
    }

    async fn refuse(&self, _: Context) -> Result<(), Error<Detailed>> {
        Err(odd().into())
    }

    async fn r#type(&self, cx: Context, name: String) -> Result<Option<String>, Error> {
        Ok(cx.header(&name).map(Into::into))
    }

    async fn settings(&self, cx: Context) -> Result<String, Error> {
        Ok(cx.procedure().name().into())
    }

    #[deprecated]
    async fn old(&self, _: Context) -> Result<(), Error> {
        Ok(())
    }

    #[cfg(any())]
    async fn absent(&self, cx: Context, input: Nothing) -> Result<Nothing, Error>;
}

impl Desk for () {}

fn router() -> Router {
    DeskContract::router(Arc::new(()))
}

fn desk() -> DeskClient<ServiceApp> {
    DeskContract::client(public(router()).build().unwrap())
}

#[tokio::test]
async fn methods_work_beside_those_whose_types_go_one_way() {
    assert_eq!(desk().settings().await.unwrap(), "v1.desk.settings");
}

#[tokio::test]
async fn error_data_is_read_as_serde_wrote_it() {
    assert_eq!(desk().refuse().await.unwrap_err().declared(), Some(&odd()));
}

#[tokio::test]
async fn a_nested_contract_on_a_moved_mount_is_reached() {
    let router = Router::new().nest("outer", Router::new().nest("a b.c", router()));
    let service =
        create_service(router, "desk").with_rpc_options(RpcOptions::new().rpc_path("/rpc"));
    let desk = DeskContract::client(service.build().unwrap()).with_rpc_path("/rpc/");
    let name = desk.nested_under("a b.c").nested_under("outer").settings().await.unwrap();
    assert_eq!(name, "outer.a b.c.v1.desk.settings");
}

#[tokio::test]
async fn wide_integers_and_files_survive_a_tagged_enum() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
    #[serde(tag = "kind")]
    enum Entry {
        Credit { amounts: Amounts, file: File },
    }
    type Both = (Entry, i128, u128);
    let client = Client::new(public(echo::<Both>()).build().unwrap());
    for wide in [0, (1 << 53) - 1, 1 << 53, i64::MIN] {
        for big in [0, -(1 << 53), u64::MAX.into(), i128::MAX] {
            let file = File::new("a", "text/plain", "b");
            let value =
                (Entry::Credit { amounts: Amounts { wide, big: big.into() }, file }, big, 1 << 100);
            let echoed = client.call(Procedure::<Both, Both>::new("echo"), value.clone()).await;
            assert_eq!(echoed.unwrap(), value);
        }
    }
}

#[tokio::test]
async fn a_context_passes_on_its_trace_and_nothing_else() {
    let parent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
    let untraced =
        Context::test().with_header("tracestate", "a=1").with_header("authorization", "Bearer a");
    let traced = desk().with_context(&untraced.clone().with_header("traceparent", parent));
    for (desk, expected) in [
        (traced.clone(), [Some(parent), Some("a=1"), None]),
        (traced.with_context(&untraced), [None; 3]),
    ] {
        for (name, value) in
            ["traceparent", "tracestate", "authorization"].into_iter().zip(expected)
        {
            assert_eq!(desk.r#type(name.into()).await.unwrap().as_deref(), value);
        }
    }
}

#[tokio::test]
async fn what_cannot_be_sent_fails_without_being_quoted() {
    let desk = desk();
    for desk in [
        desk.with_header("x-note", "hunter2\r\nx-admin: 1"),
        desk.with_header("hunter2: x", "1"),
        desk.with_bearer("hunter2\nx-admin: 1"),
        desk.with_bearer(" "),
        desk.with_rpc_path("rpc"),
    ] {
        let (kind, text) = failure(desk.settings().await);
        assert!(kind == TransportErrorKind::NotSent && !text.contains("hunter2"), "{text}");
    }
    let client = Client::new(public(echo::<f64>()).build().unwrap());
    let (kind, text) = failure(client.call(Procedure::<f64, f64>::new("echo"), f64::NAN).await);
    assert!(kind == TransportErrorKind::NotSent && text.contains("NaN"), "{text}");
}

#[tokio::test]
async fn a_remote_refusal_is_our_500() {
    let desk = desk();
    let relay = Router::new().procedure(Procedure::<(), ()>::new("relay"), move |_, ()| {
        let desk = desk.clone();
        async move { Ok(desk.refuse().await?) }
    });
    let answer = send(&public(relay).build().unwrap(), "POST /api/relay", &[], "").await;
    assert_eq!(
        (answer.status(), &answer.json()["message"]),
        (500, &"Internal server error".into())
    );
}
