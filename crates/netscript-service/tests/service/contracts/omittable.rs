//! A field that may be absent, but not `null`.

use netscript_service::prelude::*;
use serde_json::json;

use crate::support::{build_error, echo, post, public, send};

with_both_derives! {
    #[derive(Serialize, Deserialize, EitherSchema)]
    struct Stars(u8);

    #[derive(Default, Serialize, Deserialize, EitherSchema)]
    #[serde(default)]
    struct Changes {
        #[serde(skip_serializing_if = "Omittable::is_absent")]
        #[schemars(length(min = 1))]
        title: Omittable<String>,
        #[serde(skip_serializing_if = "Omittable::is_absent")]
        #[schemars(range(max = 5))]
        stars: Omittable<Stars>,
        #[serde(skip_serializing_if = "Omittable::is_absent")]
        due: Omittable<Date>,
    }

    #[tokio::test]
    async fn it_is_absent_or_a_valid_value() {
        let app = public(echo::<Changes>()).build().unwrap();
        for sent in [json!({}), json!({ "title": "a", "stars": 5, "due": "2030-01-01T00:00:00.000Z" })] {
            assert_eq!(post(&app, "/api/echo", &sent).await.json(), sent);
        }
        let nulls = json!({ "title": null, "stars": null, "due": null });
        assert_eq!(post(&app, "/api/echo", nulls).await.issues(), json!([["title"], ["stars"], ["due"]]));
        let beyond = json!({ "title": "", "stars": 6 });
        assert_eq!(post(&app, "/api/echo", beyond).await.issues(), json!([["title"], ["stars"]]));
        let form = [("content-type", "application/x-www-form-urlencoded")];
        assert_eq!(send(&app, "POST /api/echo", &form, "stars=4&due=").await.json(), json!({ "stars": 4 }));
    }

    #[tokio::test]
    async fn a_merge_patch_is_read_as_json() {
        let app = public(echo::<Changes>()).build().unwrap();
        let patch = [("content-type", "application/merge-patch+json; charset=utf-8")];
        assert_eq!(send(&app, "POST /api/echo", &patch, r#"{"stars":4}"#).await.json(), json!({ "stars": 4 }));
    }

    #[test]
    fn it_is_published_as_optional_and_never_null() {
        let contract = echo::<Changes>().contract().clone();
        let document = contract.openapi(&OpenApiOptions::new()).unwrap();
        let changes = &document["components"]["schemas"]["Changes"];
        assert_eq!(changes["properties"]["title"], json!({ "type": "string", "minLength": 1 }));
        assert!(changes.get("required").is_none() && !changes.to_string().contains("null"));
        assert!(contract.typescript().unwrap().contains("title?: string;"));
    }

    #[test]
    fn it_needs_a_default() {
        #[derive(Serialize, Deserialize, EitherSchema)]
        struct Forgetful {
            stars: Omittable<Stars>,
        }
        let error = build_error(public(echo::<Forgetful>()));
        assert!(error.contains("the `Omittable` field `stars` needs `#[serde(default)]`"), "{error}");
    }
}
