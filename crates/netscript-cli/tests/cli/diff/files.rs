use serde_json::json;

use super::*;

fn sample() -> Value {
    types! { struct Item { id: u8 } }
    document(&Contract::new().procedure(giving::<Item>()))
}

#[test]
fn a_document_may_be_saved_as_windows_saves_it() {
    let folder = Folder::empty();
    let text = format!("\u{feff}{:#}", sample()).replace('\n', "\r\n");
    folder.write("utf8.json", &text);
    folder.write("utf16.json", Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)));
    let printed = folder.run("diff utf8.json utf16.json").succeeds();
    assert_eq!(printed, "No change breaks callers or weakens access.\n");
}

#[test]
fn what_cannot_be_read_is_status_2() {
    let folder = Folder::empty();
    folder.write("good", sample().to_string());
    folder.write("empty", "");
    folder.write("binary", [0xff, 0]);
    folder.write("other", r#"{"error":"UNAUTHORIZED"}"#);
    folder.write("nameless", sample().to_string().replace("operationId", "id"));
    folder.write("dangling", sample().to_string().replace("schemas/Item", "schemas/Gone"));
    for (file, message) in [
        ("missing", "cannot read missing"),
        ("empty", "not JSON"),
        ("binary", "not text"),
        ("other", "not an OpenAPI 3.1 document"),
        ("nameless", "no operationId"),
        ("dangling", "Gone\" leads nowhere"),
    ] {
        for run in
            [folder.run(&format!("diff good {file}")), folder.run(&format!("diff {file} good"))]
        {
            run.fails_with(message);
            assert_eq!(run.code, Some(2));
        }
    }
}

/// A document whose output is the first of `count` types, each of which refers twice to the next.
fn chain(count: usize, last: &str) -> Value {
    let mut document = sample();
    let schemas = &mut document["components"]["schemas"];
    let reference = |n| json!({ "$ref": format!("#/components/schemas/T{n}") });
    schemas["Item"] = reference(0);
    for n in 0..count {
        let properties = json!({ "a": reference(n + 1), "b": reference(n + 1) });
        schemas[format!("T{n}")] = json!({ "type": "object", "properties": properties });
    }
    schemas[format!("T{count}")] = json!({ "type": last });
    document
}

#[test]
fn very_many_paths_and_very_deep_types_have_an_end() {
    assert_eq!(findings(&chain(60, "string"), &chain(60, "string")), NOTHING);
    assert_eq!(findings(&chain(60, "string"), &chain(60, "boolean")).len(), 100);
    let deep = chain(5000, "string");
    run(&deep, &deep).fails_with("nest more than 128 deep");
}

#[test]
fn a_name_stays_on_its_line() {
    types! { struct Odd { #[serde(rename = "a\n\u{1b}b")] field: u8 } struct Empty {} }
    assert_eq!(output::<Odd, Empty>(), ["output.a\\n\\u{1b}b was removed"]);
}

#[test]
fn references_and_unions_that_multiply_have_an_end() {
    let combined = |keyword: &str, count| {
        let mut document = chain(count, "string");
        for n in 0..count {
            let next = json!({ "$ref": format!("#/components/schemas/T{}", n + 1) });
            document["components"]["schemas"][format!("T{n}")] = json!({ keyword: [next, next] });
        }
        document
    };
    for (document, message) in [
        (combined("allOf", 50), "combine in too many ways"),
        (combined("anyOf", 50), "over 10000 variants"),
        (combined("allOf", 5000), "references nest more than 128 deep"),
    ] {
        run(&document, &document).fails_with(message);
    }
}
