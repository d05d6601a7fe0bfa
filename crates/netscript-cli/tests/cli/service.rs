use std::process::Command;

use crate::support::{Folder, REASON, Run, assert_has};

#[test]
fn adds_a_versioned_contract_and_an_entry_point_with_the_opt_out() {
    let folder = Folder::workspace();
    Run::of(folder.command("service add price-lists").current_dir(folder.path("contracts/src")))
        .succeeds();

    let contract = folder.read("contracts/src/v1/price_lists.rs");
    assert_has(&contract, "path = \"v1.priceLists\"");
    assert_has(&contract, "pub trait PriceLists {");
    let main = folder.read("services/price-lists/src/main.rs");
    for part in [REASON, "port_from_env(3001)", "with_body_limit(1 << 20)", "MiMalloc"] {
        assert_has(&main, part);
    }
    assert_has(&folder.read("netscript.toml"), "[services.price-lists]\nport = 3001\n");
}

#[test]
fn each_service_has_the_database_that_was_asked_for() {
    let folder = Folder::workspace();
    assert_has(
        &folder.run("service add price-lists --postgres").succeeds(),
        "createdb price_lists",
    );
    for (service, url, store, key) in [
        ("hello", "sqlite:hello.db", "SqliteStore", "id integer PRIMARY KEY,"),
        ("price-lists", "postgres://localhost/price_lists", "PostgresStore", "AS IDENTITY"),
    ] {
        let config: serde_json::Value =
            toml_edit::de::from_str(&folder.read("netscript.toml")).unwrap();
        assert_eq!(config["services"][service]["env"]["DATABASE_URL"], url);
        assert_has(&folder.read(&format!("services/{service}/src/main.rs")), store);
        assert_has(&folder.read(&format!("services/{service}/migrations/0001_items.sql")), key);
    }
}

#[test]
fn generated_code_is_formatted() {
    for install in ["auth install", "auth install --remote hello"] {
        let folder = Folder::workspace();
        for command in
            ["service add price-lists", install, "service add a", "service add b --postgres"]
        {
            folder.run(command).succeeds();
        }
        let is_rust = |path: &std::path::PathBuf| path.extension().is_some_and(|e| e == "rs");
        let files = folder.files().into_keys().filter(is_rust);
        let mut rustfmt = Command::new("rustfmt");
        rustfmt.args(["--check", "--edition=2024"]).args(files).current_dir(folder.path(""));
        Run::of(&mut rustfmt).succeeds();
    }
}

#[test]
fn the_trait_hides_no_type_of_the_prelude() {
    let folder = Folder::workspace();
    folder.run("service add events").succeeds();
    assert_has(&folder.read("contracts/src/v1/events.rs"), "pub trait EventsApi {");
}

#[test]
fn a_module_is_not_put_under_the_attribute_of_another() {
    let folder = Folder::workspace();
    folder.write("contracts/src/v1/mod.rs", "#[cfg(test)]\npub mod hello;\npub mod zoo;");
    folder.run("service add cart").succeeds();
    let expected = "#[cfg(test)]\npub mod hello;\npub mod cart;\npub mod zoo;\n";
    assert_eq!(folder.read("contracts/src/v1/mod.rs"), expected);
}

#[test]
fn an_edited_file_keeps_its_comments_line_endings_and_byte_order_mark() {
    let folder = Folder::workspace();
    let config = "\u{feff}# Mine\r\n[services.hello]\r\nport = 3001 # Mine\r\n";
    folder.write("netscript.toml", config);
    folder.run("service add cart").succeeds();
    let expected = format!(
        "{config}\r\n[services.cart]\r\nport = 3000\r\nenv.DATABASE_URL = \"sqlite:cart.db\"\r\n"
    );
    assert_eq!(folder.read("netscript.toml"), expected);
}

#[test]
fn a_bad_name_is_refused_with_a_better_one() {
    let folder = Folder::workspace();
    for (name, message) in [
        ("PriceLists", "`price-lists`"),
        ("my_cart", "`my-cart`"),
        ("../cart", "`cart`"),
        ("9", "starts with a letter"),
        ("type", "`my-type`"),
        ("tokio", "`my-tokio`"),
        ("hello", "already has a service `hello`"),
    ] {
        folder.refuses(&format!("service add {name}"), message);
    }
}

#[test]
fn a_users_file_is_never_overwritten() {
    let folder = Folder::workspace();
    folder.write("services/cart/src/main.rs", "Mine");
    folder.refuses("service add cart", "main.rs is in the way");
}

#[test]
fn it_needs_a_valid_workspace() {
    Folder::empty().refuses("service add cart", "netscript new DIR");
    let folder = Folder::workspace();
    folder.edit("netscript.toml", |text| text.replace("port", "prot"));
    folder.refuses("service add cart", "unknown field `prot`");
}
