//! Each part of a REST request reaches the handler, or is refused.

use std::collections::BTreeMap;

use netscript_service::prelude::*;
use netscript_service::{Input, ServiceApp};
use serde_json::json;

use super::ways::{FORM, app, form, json, multipart};
use crate::support::{get, post, public, send};

fn serve<T: Input + Serialize>(procedure: Procedure<T, T>) -> ServiceApp {
    public(Router::new().procedure(procedure, async |_, input| Ok(input))).build().unwrap()
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Team {
    id: u8,
    members: Vec<String>,
    #[serde(default)]
    dry_run: bool,
}

#[tokio::test]
async fn only_a_query_or_a_form_may_leave_out_an_empty_list() {
    let app = serve(Procedure::<Team, Team>::new("put").put("/teams/{id}"));
    for body in [r#"{"membres":["a"]}"#, ""] {
        assert_eq!(send(&app, "PUT /api/teams/1", &[], body).await.issues(), json!([["members"]]));
    }
    for body in ["dry_run=on", ""] {
        assert_eq!(send(&app, "PUT /api/teams/1", FORM, body).await.json()["members"], json!([]));
    }
    type Teams = BTreeMap<String, Team>;
    assert_eq!(
        json::<Teams>(json!({ "a": { "id": 1 } })).await.issues(),
        json!([["a", "members"]])
    );
    assert_eq!(form::<Teams>(r#"a={"id":1}"#).await.issues(), json!([["a", "members"]]));
    assert_eq!(form::<Teams>("a[id]=1").await.json()["a"]["members"], json!([]));
    let app = serve(Procedure::<Team, Team>::new("get").get("/teams/{id}"));
    assert_eq!(get(&app, "/api/teams/1").await.json()["members"], json!([]));
}

#[tokio::test]
async fn the_query_counts_on_every_method() {
    let delete = serve(Procedure::<Team, Team>::new("delete").delete("/teams/{id}"));
    let answer = send(&delete, "DELETE /api/teams/1?dry_run=true&id=2&x=1", &[], "").await;
    assert_eq!(answer.json(), json!({ "id": 1, "members": [], "dry_run": true }));
    let patch = serve(Procedure::<Team, Team>::new("patch").patch("/teams/{id}"));
    for (app, method) in [(&delete, "DELETE"), (&patch, "PATCH")] {
        let line = format!("{method} /api/teams/1?dry_run=true&x=%FF&x[y]=1");
        for body in [r#"{"members":["a"]}"#, r#"{"members":["a"],"dry_run":true}"#] {
            let expected = json!({ "id": 1, "members": ["a"], "dry_run": true });
            assert_eq!(send(app, &line, &[], body).await.json(), expected);
        }
        let clash = send(app, &line, &[], r#"{"members":[],"dry_run":false}"#).await;
        assert_eq!(clash.issues(), json!([["dry_run"]]));
    }
}

#[tokio::test]
async fn headers_match_in_any_case_and_split_into_lists() {
    #[derive(Serialize, Deserialize, JsonSchema)]
    #[serde(rename_all = "kebab-case", deny_unknown_fields)]
    struct Headers {
        #[serde(rename = "X-Tenant")]
        tenant: String,
        if_match: Option<Vec<String>>,
        ids: Vec<u8>,
    }
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Detailed {
        headers: Headers,
    }
    let app = serve(Procedure::<Detailed, Detailed>::new("get").get("/get").detailed_input());
    let headers =
        [("x-tenant", "a, b"), ("if-match", r#""a,b", c"#), ("if-match", "d"), ("x", "y")];
    assert_eq!(
        send(&app, "GET /api/get", &headers, "").await.json()["headers"],
        json!({ "X-Tenant": "a, b", "if-match": ["\"a,b\"", "c", "d"], "ids": [] })
    );
}

#[tokio::test]
async fn a_blank_field_is_none_unless_its_type_can_be_empty() {
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Filter {
        n: Option<u32>,
        flag: Option<bool>,
        at: Option<Date>,
        id: Option<uuid::Uuid>,
        ids: Option<Vec<u8>>,
        text: Option<String>,
        #[serde(default)]
        page: u8,
    }
    assert_eq!(
        form::<Filter>("n=&flag=&at=&id=&ids=&text=&page=").await.json(),
        json!({ "n": null, "flag": null, "at": null, "id": null, "ids": null, "text": "", "page": 0 })
    );
    assert_eq!(json::<Filter>(json!({ "n": "" })).await.issues(), json!([["n"]]));
    assert_eq!(form::<Team>("id=").await.issues(), json!([["id"]]));
}

#[tokio::test]
async fn parts_and_parameters_may_hold_json() {
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Upload {
        avatar: Option<File>,
        team: Option<Team>,
        teams: Vec<Team>,
        tags: Vec<String>,
    }
    let app = app::<Upload>();
    let team = json!({ "id": 1, "members": ["a"], "dry_run": true });
    let (one, list) = (team.to_string(), json!([team, team]).to_string());
    let expected = json!({ "avatar": null, "team": team, "teams": [team, team], "tags": ["[1]"] });
    let typed = "\r\nContent-Type: application/json";
    for head in [String::new(), typed.into(), format!("; filename=\"blob\"{typed}")] {
        for teams in [vec![&*list], vec![&one, &one]] {
            let mut parts = vec![
                ("\"avatar\"; filename=\"\"".to_owned(), ""),
                (format!("\"team\"{head}"), &one),
                ("\"tags\"".into(), "[1]"),
            ];
            parts.extend(teams.into_iter().map(|json| (format!("\"teams\"{head}"), json)));
            assert_eq!(multipart(&app, &parts).await.json(), expected, "{head}");
        }
    }
    assert_eq!(form::<Upload>("team={").await.issues(), json!([["team"]]));
    let wrong = form::<Upload>(r#"teams=[{"id":300,"members":[]}]"#).await;
    assert_eq!(wrong.issues(), json!([["teams", 0, "id"]]));
}

#[tokio::test]
async fn pythons_offsets_and_half_an_emoji_are_taken() {
    let sent = json!("2030-01-01T01:00:00.000000+0100");
    assert_eq!(json::<Date>(&sent).await.json(), "2030-01-01T00:00:00.000Z");
    assert_eq!(json::<chrono::DateTime<chrono::Utc>>(&sent).await.json(), "2030-01-01T00:00:00Z");

    let cut = r#""\ud83d \ud83d\ude00 \uDE00 \\ud83d""#;
    let mended = "\u{fffd} 😀 \u{fffd} \\ud83d";
    assert_eq!(json::<String>(cut).await.json(), mended);
    let rpc = post(&app::<String>(), "/api/rpc/echo", format!(r#"{{"json":{cut}}}"#)).await;
    assert_eq!(rpc.json()["json"], mended);
}
