//! The installation secret, against vectors that TypeScript services share.

use netscript_service::ConfigError;
use netscript_service::auth::InstallationSecret;
use serde_json::Value;

fn derive(case: &Value) -> Result<String, ConfigError> {
    let secret = match (case["secretText"].as_str(), case["secretBytesHex"].as_str()) {
        (Some(text), _) => {
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, text).unwrap();
            InstallationSecret::from_file(&file)
        }
        (_, hex) => {
            let pairs = hex.unwrap().as_bytes().chunks(2).map(|pair| str::from_utf8(pair).unwrap());
            let bytes: Vec<_> = pairs.map(|pair| u8::from_str_radix(pair, 16).unwrap()).collect();
            InstallationSecret::from_bytes(&bytes)
        }
    };
    secret?.derive_credential(case["service"].as_str().unwrap())
}

#[test]
fn credentials_equal_the_vectors() {
    let vectors: Value = serde_json::from_str(include_str!("internal-credential.json")).unwrap();
    for case in vectors["vectors"].as_array().unwrap() {
        assert_eq!(derive(case).unwrap(), case["credential"], "{}", case["note"]);
    }
    for case in vectors["rejected"].as_array().unwrap() {
        assert!(derive(case).is_err(), "{}", case["note"]);
    }
}

#[test]
fn a_bad_file_is_refused_without_showing_anything() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for (content, expected) in
        [(vec![b'k'; 4097], "exceeds 4096 bytes"), (vec![0xff; 40], "must contain UTF-8 text")]
    {
        std::fs::write(&file, content).unwrap();
        assert!(InstallationSecret::from_file(&file).unwrap_err().to_string().contains(expected));
    }
    let misplaced = "the-secret-itself-where-its-path-belongs";
    assert!(!InstallationSecret::from_file(misplaced).unwrap_err().to_string().contains(misplaced));
    assert_eq!(
        format!("{:?}", InstallationSecret::from_text(misplaced).unwrap()),
        "InstallationSecret([REDACTED])"
    );
}
