//! A flattened `Option` is `None` only if none of it was sent, and is refused only if it is broken.

use std::collections::BTreeMap;

use netscript_service::prelude::*;
use serde_json::{Value, json};

use super::attributes::Even;
use super::ways::json;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
enum Cursor {
    Offset(u8),
    Token(String),
}

with_both_derives! {
    #[derive(Serialize, Deserialize, EitherSchema)]
    struct Maybe<T> {
        id: u8,
        #[serde(flatten)]
        group: Option<T>,
    }

    #[tokio::test]
    async fn a_variant_that_serde_only_tried_breaks_no_group() {
        #[derive(Serialize, Deserialize, EitherSchema)]
        struct Page {
            after: Cursor,
            limit: Even,
        }
        #[derive(Serialize, Deserialize, EitherSchema)]
        #[serde(tag = "by")]
        enum Paging {
            Page(Page),
        }
        let page = |limit| json!({ "id": 1, "after": "a", "limit": limit });
        assert_eq!(json::<Maybe<Page>>(page(2)).await.json(), page(2));
        assert_eq!(json::<Vec<Maybe<Page>>>(json!([page(2), page(3)])).await.issues()[0][0], 1);
        let tagged = |limit| json!({ "id": 1, "by": "Page", "after": "a", "limit": limit });
        assert_eq!(json::<Maybe<Paging>>(tagged(2)).await.json(), tagged(2));
        assert_eq!(json::<Maybe<Paging>>(tagged(3)).await.status(), 400);
    }

    #[tokio::test]
    async fn untagged_variants_of_a_group_may_share_a_key() {
        #[derive(Serialize, Deserialize, EitherSchema)]
        #[serde(untagged)]
        enum Paging {
            After { limit: Even, after: u8 },
            Before { limit: Even, before: u8 },
            Page { limit: Even, page: u8 },
        }
        let page = |limit| json!({ "id": 1, "limit": limit, "page": 1 });
        assert_eq!(json::<Maybe<Paging>>(page(2)).await.json(), page(2));
        assert_eq!(json::<Maybe<Paging>>(page(3)).await.status(), 400);
    }

    #[tokio::test]
    async fn a_group_whose_one_field_is_invalid_is_not_none() {
        #[derive(Serialize, Deserialize, EitherSchema)]
        struct Limit {
            limit: Even,
        }
        let body = json!([{ "id": 1 }, { "id": 1, "limit": 2 }, { "id": 1, "limit": 3 }]);
        assert_eq!(json::<Vec<Maybe<Limit>>>(body).await.issues(), json!([[2, "limit"]]));
    }

    #[tokio::test]
    async fn what_takes_a_key_twice_is_no_broken_group() {
        #[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, EitherSchema)]
        enum Side {
            After,
        }
        #[derive(Serialize, Deserialize, EitherSchema)]
        enum Paging {
            After(Vec<Cursor>),
        }
        let body = json!({ "id": 1, "After": ["a", "b"] });
        assert_eq!(json::<Maybe<Paging>>(&body).await.json(), body);
        type Sides = BTreeMap<Side, Vec<Cursor>>;
        assert_eq!(json::<Maybe<Sides>>(&body).await.json(), body);
    }

    #[tokio::test]
    async fn a_group_that_objects_as_a_whole_is_not_none() {
        #[derive(Deserialize, EitherSchema)]
        struct Ends {
            from: u8,
            to: u8,
        }
        #[derive(Serialize, Deserialize, EitherSchema)]
        #[serde(try_from = "Ends")]
        struct Span {
            length: u8,
        }
        impl TryFrom<Ends> for Span {
            type Error = &'static str;

            fn try_from(ends: Ends) -> Result<Self, Self::Error> {
                Ok(Self { length: ends.to.checked_sub(ends.from).ok_or("ends before it starts")? })
            }
        }
        let span = |to| json!({ "id": 1, "from": 2, "to": to });
        assert_eq!(json::<Maybe<Span>>(span(5)).await.json()["length"], 3);
        assert_eq!(json::<Maybe<Span>>(span(1)).await.issues(), json!([["from"]]));
    }

    #[tokio::test]
    async fn a_flattened_catch_all_variant_takes_what_the_others_do_not() {
        #[derive(Serialize, Deserialize, EitherSchema)]
        #[serde(untagged)]
        enum Body {
            Point { x: u8, y: u8 },
            Other(Value),
        }
        #[derive(Serialize, Deserialize, EitherSchema)]
        struct Message {
            id: u8,
            #[serde(flatten)]
            body: Body,
        }
        for body in [json!({ "id": 1, "z": 2 }), json!({ "id": 1, "x": 2 })] {
            assert_eq!(json::<Message>(&body).await.json(), body);
        }
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Search<T> {
    #[serde(flatten)]
    group: Option<T>,
}

#[tokio::test]
async fn a_broken_group_of_optional_fields_is_not_none() {
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Filter {
        author: Option<String>,
        limit: Option<Even>,
    }
    let filter = |limit| json!({ "author": "a", "limit": limit });
    assert_eq!(json::<Search<Filter>>(filter(2)).await.json(), filter(2));
    assert_eq!(json::<Search<Filter>>(filter(3)).await.status(), 400);
    assert_eq!(json::<Search<Filter>>(json!({ "limit": 3 })).await.issues(), json!([["limit"]]));
}

#[tokio::test]
async fn a_group_may_leave_out_a_group_of_its_own() {
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Window {
        from: u8,
        to: u8,
    }
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Filter {
        author: String,
        #[serde(flatten)]
        window: Option<Window>,
    }
    for body in [json!({}), json!({ "author": "a" }), json!({ "author": "a", "from": 1, "to": 2 })]
    {
        assert_eq!(json::<Search<Filter>>(&body).await.json(), body);
    }
    for body in [json!({ "author": "a", "from": 1 }), json!({ "from": 1, "to": 2 })] {
        assert_eq!(json::<Search<Filter>>(&body).await.status(), 400, "{body}");
    }
}

#[tokio::test]
async fn a_key_that_two_groups_share_calls_for_the_first() {
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct ByDay {
        day: u8,
        limit: u8,
    }
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct ByName {
        name: String,
        limit: u8,
    }
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Both {
        #[serde(flatten)]
        by_day: Option<ByDay>,
        #[serde(flatten)]
        by_name: Option<ByName>,
    }
    let body = json!({ "day": 1, "limit": 2 });
    assert_eq!(json::<Both>(&body).await.json(), body);
}
