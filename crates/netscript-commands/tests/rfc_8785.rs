//! Checks jcs-v1 against the test data of RFC 8785:
//!
//! ```sh
//! JCS_VECTORS=/path/to/folder cargo test -p netscript-commands --test rfc_8785
//! ```
//!
//! The folder holds `input/` and `output/` from the `testdata` of
//! github.com/cyberphone/json-canonicalization, and the RFC's appendix B as `numbers.json`.

use std::path::Path;

use netscript_commands::CanonicalJson;
use serde_json::Value;

fn read(name: &str) -> String {
    let folder = std::env::var_os("JCS_VECTORS").expect("JCS_VECTORS names the test data");
    std::fs::read_to_string(Path::new(&folder).join(name)).unwrap()
}

#[test]
fn documents() {
    for name in ["arrays", "french", "structures", "unicode", "values", "weird"] {
        let input: Value = serde_json::from_str(&read(&format!("input/{name}.json"))).unwrap();
        let text = CanonicalJson::encode(&input).unwrap().into_string();
        assert_eq!(text, read(&format!("output/{name}.json")));
    }
}

#[test]
fn numbers() {
    let numbers: Vec<Value> = serde_json::from_str(&read("numbers.json")).unwrap();
    assert!(!numbers.is_empty());
    for number in numbers {
        let bits = u64::from_str_radix(number["bits"].as_str().unwrap(), 16).unwrap();
        let json = CanonicalJson::encode(&f64::from_bits(bits)).ok();
        assert_eq!(json.as_ref().map(CanonicalJson::as_str), number["canonical"].as_str());
    }
}
