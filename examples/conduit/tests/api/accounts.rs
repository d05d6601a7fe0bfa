use serde_json::json;
use tempfile::tempdir;

use crate::server::{PASSWORD, Server, error};

#[tokio::test]
async fn accounts_and_tokens_outlive_a_restart_and_fit_no_other_database() {
    let (folder, other) = (tempdir().unwrap(), tempdir().unwrap());
    let token = Server::start(folder.path()).await.sign_up("ada").await.token;
    let server = Server::start(folder.path()).await;
    let ada = server.caller(token.as_deref()).call("GET /user", 200).await;
    assert_eq!(ada["user"]["username"], "ada");
    let server = Server::start(other.path()).await;
    let refused = server.caller(token.as_deref()).call("GET /user", 401).await;
    assert_eq!(refused, error("token", "is invalid"));
    assert_eq!(server.caller(None).call("GET /user", 401).await, error("token", "is missing"));

    for file in std::fs::read_dir(folder.path()).unwrap() {
        let bytes = std::fs::read(file.unwrap().path()).unwrap();
        assert!(!String::from_utf8_lossy(&bytes).contains(PASSWORD));
    }
}

#[tokio::test]
async fn signing_up_names_each_fault() {
    let folder = tempdir().unwrap();
    let server = Server::start(folder.path()).await;
    server.sign_up("ada").await;
    let taken = "has already been taken";
    let faults = json!({ "username": ["can't be blank"], "email": ["is invalid"], "password": ["is too short"] });
    for (username, email, password, status, expected) in [
        (" ", "bob", "seven!!", 422, json!({ "errors": faults })),
        ("ada", "bob@a.example", PASSWORD, 409, error("username", taken)),
        ("bob", "ADA@a.example", PASSWORD, 409, error("email", taken)),
    ] {
        let user =
            json!({ "user": { "username": username, "email": email, "password": password } });
        assert_eq!(server.caller(None).send("POST /users", user, status).await, expected);
    }
}

#[tokio::test]
async fn an_update_changes_only_what_it_names() {
    let folder = tempdir().unwrap();
    let server = Server::start(folder.path()).await;
    let (ada, _) = (server.sign_up("ada").await, server.sign_up("bob").await);
    let change = async |user, status| ada.send("PUT /user", json!({ "user": user }), status).await;
    change(json!({ "bio": "Counts", "image": "ada.png" }), 200).await;
    let user = &change(json!({ "image": null, "password": "another one" }), 200).await["user"];
    assert_eq!(
        json!([user["username"], user["bio"], user["image"]]),
        json!(["ada", "Counts", null])
    );
    assert!(change(json!({ "bio": "" }), 200).await["user"]["bio"].is_null());
    assert_eq!(change(json!({ "email": null }), 422).await, error("email", "must be a string"));
    change(json!({ "username": "bob" }), 409).await;

    let anyone = server.caller(None);
    let login = |email, password| json!({ "user": { "email": email, "password": password } });
    anyone.send("POST /users/login", login("ada@a.example", "another one"), 200).await;
    for email in ["ada@a.example", "eve@a.example"] {
        let refused = anyone.send("POST /users/login", login(email, PASSWORD), 401).await;
        assert_eq!(refused, error("credentials", "invalid"));
    }
}

#[tokio::test]
async fn following_is_seen_by_the_follower_alone() {
    let folder = tempdir().unwrap();
    let server = Server::start(folder.path()).await;
    let (ada, bob, anyone) =
        (server.sign_up("ada").await, server.sign_up("bob").await, server.caller(None));
    for (caller, line, is_following) in [
        (&ada, "POST /profiles/bob/follow", true),
        (&ada, "POST /profiles/bob/follow", true),
        (&anyone, "GET /profiles/bob", false),
        (&bob, "GET /profiles/ada", false),
        (&bob, "DELETE /profiles/bob/follow", false),
        (&ada, "GET /profiles/bob", true),
        (&ada, "DELETE /profiles/bob/follow", false),
    ] {
        assert_eq!(caller.call(line, 200).await["profile"]["following"], is_following, "{line}");
    }
    assert_eq!(ada.call("POST /profiles/eve/follow", 404).await, error("profile", "not found"));
}

#[tokio::test]
async fn any_eight_characters_are_a_password() {
    let folder = tempfile::tempdir().unwrap();
    let server = Server::start(folder.path()).await;
    let ada = server.sign_up("ada").await;
    for (password, status) in [("1234\n567", 200), ("äöüäöüäö", 200), ("äöüäöüä", 422)]
    {
        ada.send("PUT /user", json!({ "user": { "password": password } }), status).await;
    }
}
