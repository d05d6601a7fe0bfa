use serde_json::{Value, json};
use tempfile::tempdir;

use crate::server::{Caller, Server, error};

/// Gives the path of the new article.
async fn publish(author: &Caller<'_>, title: &str, tags: &[&str]) -> String {
    let article =
        json!({ "title": title, "description": "About", "body": "Text", "tagList": tags });
    let answer = author.send("POST /articles", json!({ "article": article }), 201).await;
    format!("/articles/{}", answer["article"]["slug"].as_str().unwrap())
}

fn each(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

#[tokio::test]
async fn lists_are_filtered_and_paged() {
    let folder = tempdir().unwrap();
    let server = Server::start(folder.path()).await;
    let (ada, bob) = (server.sign_up("ada").await, server.sign_up("bob").await);
    let first = publish(&ada, "A", &["rust", "sql"]).await;
    publish(&ada, "B", &["sql"]).await;
    publish(&bob, "C", &[]).await;
    bob.call(&format!("POST {first}/favorite"), 200).await;
    bob.call("POST /profiles/ada/follow", 200).await;
    for (query, titles, count) in [
        ("", json!(["C", "B", "A"]), 3),
        ("?limit=1&offset=1", json!(["B"]), 3),
        ("?offset=9", json!([]), 3),
        ("?tag=sql", json!(["B", "A"]), 2),
        ("?tag=sql&author=bob", json!([]), 0),
        ("?favorited=bob", json!(["A"]), 1),
        ("?favorited=nobody", json!([]), 0),
        ("/feed", json!(["B", "A"]), 2),
    ] {
        let page = bob.call(&format!("GET /articles{query}"), 200).await;
        assert_eq!(
            (each(&page["articles"], "title"), &page["articlesCount"]),
            (titles, &json!(count)),
            "{query}"
        );
        assert!(page["articles"][0].get("body").is_none());
    }
    assert_eq!(ada.call("GET /articles/feed", 200).await["articlesCount"], 0);
    assert_eq!(
        ada.call("GET /articles?limit=101", 422).await,
        error("limit", "must be at most 100")
    );
    assert_eq!(
        server.caller(None).call("GET /tags", 200).await,
        json!({ "tags": ["sql", "rust"] })
    );
}

#[tokio::test]
async fn only_its_author_changes_an_article() {
    let folder = tempdir().unwrap();
    let server = Server::start(folder.path()).await;
    let (ada, bob) = (server.sign_up("ada").await, server.sign_up("bob").await);
    let path = publish(&ada, "Crème brûlée?", &["b", "a"]).await;
    assert!(path.starts_with("/articles/creme-brulee-"), "{path}");
    assert_ne!(publish(&ada, "Crème brûlée?", &[]).await, path);

    let (put, delete) = (format!("PUT {path}"), format!("DELETE {path}"));
    let edit = || json!({ "article": { "body": "New" } });
    assert_eq!(bob.send(&put, edit(), 403).await, error("article", "forbidden"));
    bob.call(&delete, 403).await;
    let article = &ada.send(&put, edit(), 200).await["article"];
    let seen = json!([article["description"], article["body"], article["tagList"]]);
    assert_eq!(seen, json!(["About", "New", ["b", "a"]]));
    let refused = ada.send(&put, json!({ "article": { "tagList": [1] } }), 422).await;
    assert_eq!(refused, error("tagList", "must be a string"));
    ada.call(&delete, 204).await;
    assert_eq!(ada.call(&delete, 404).await, error("article", "not found"));
}

#[tokio::test]
async fn a_favorite_counts_once_for_each_reader() {
    let folder = tempdir().unwrap();
    let server = Server::start(folder.path()).await;
    let (ada, bob) = (server.sign_up("ada").await, server.sign_up("bob").await);
    let path = publish(&ada, "A", &[]).await;
    for (reader, method, expected) in [
        (&ada, "POST", json!([true, 1])),
        (&ada, "POST", json!([true, 1])),
        (&bob, "DELETE", json!([false, 1])),
        (&bob, "POST", json!([true, 2])),
        (&ada, "DELETE", json!([false, 1])),
    ] {
        let article = &reader.call(&format!("{method} {path}/favorite"), 200).await["article"];
        assert_eq!(json!([article["favorited"], article["favoritesCount"]]), expected);
    }
}

#[tokio::test]
async fn a_comment_belongs_to_its_article_and_its_author() {
    let folder = tempdir().unwrap();
    let server = Server::start(folder.path()).await;
    let (ada, bob) = (server.sign_up("ada").await, server.sign_up("bob").await);
    let (path, other) = (publish(&ada, "A", &[]).await, publish(&ada, "B", &[]).await);
    let (add, list) = (format!("POST {path}/comments"), format!("GET {path}/comments"));
    let comment = |body| json!({ "comment": { "body": body } });
    let id = bob.send(&add, comment("First"), 201).await["comment"]["id"].clone();
    assert_eq!(
        ada.send(&add, comment("Second"), 201).await["comment"]["author"]["username"],
        "ada"
    );
    assert_eq!(bob.send(&add, comment(""), 422).await, error("body", "can't be blank"));
    let comments = &server.caller(None).call(&list, 200).await["comments"];
    assert_eq!(each(comments, "body"), json!(["First", "Second"]));

    let delete = |article| format!("DELETE {article}/comments/{id}");
    assert_eq!(ada.call(&delete(&path), 403).await, error("comment", "forbidden"));
    assert_eq!(bob.call(&delete(&other), 404).await, error("comment", "not found"));
    bob.call(&delete(&path), 204).await;
    assert_eq!(each(&ada.call(&list, 200).await["comments"], "body"), json!(["Second"]));
    ada.call(&format!("DELETE {path}"), 204).await;
    assert_eq!(ada.call(&list, 404).await, error("article", "not found"));
}
