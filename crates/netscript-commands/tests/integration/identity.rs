use std::convert::Infallible;

use netscript_commands::testing::assert_determinism;
use netscript_commands::*;
use serde_json::Value;

const DEFINITIONS: [(&str, u32); 5] = [
    ("values.update", 1),
    ("identity.update", 3),
    ("conformance.update", 1),
    ("cache.flush-all", 1),
    ("orders.place", 2_147_483_647),
];

/// A command with one of the `DEFINITIONS`, whose input is a vector.
struct FromVector<const INDEX: usize>;

impl<const INDEX: usize> Command for FromVector<INDEX> {
    const DEFINITION: Definition = Definition::new(
        DEFINITIONS[INDEX].0,
        DEFINITIONS[INDEX].1,
        Audit::Optional,
        Outbox::Optional,
    )
    .with_optional_key();
    type Input = Value;
    type Output = ();
    type Error = Infallible;

    fn scope(&self, vector: &Value, _: &Actor) -> String {
        text(&vector["scope"]).to_owned()
    }

    fn fingerprint(&self, vector: &Value) -> impl serde::Serialize {
        serde_json::from_str::<Value>(text(&vector["fingerprintJson"])).unwrap()
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn list(file: &str, member: &str) -> Vec<Value> {
    let list = serde_json::from_str::<Value>(file).unwrap()[member].as_array().unwrap().clone();
    assert!(!list.is_empty());
    list
}

fn trace(headers: &Value) -> Result<TraceContext, Failure> {
    TraceContext::new(text(&headers["traceparent"]), headers["tracestate"].as_str())
}

fn envelope(vector: &Value) -> Envelope {
    let subject = text(&vector["actor"]["subject"]);
    let actor = match (text(&vector["actor"]["kind"]), vector["actor"]["scheme"].as_str()) {
        ("system", _) => Actor::system(subject),
        (_, Some(scheme)) => Actor::principal_with_scheme(subject, scheme),
        (_, None) => Actor::principal(subject),
    };
    let mut envelope = Envelope::new(actor, text(&vector["correlationId"]));
    if let Some(key) = vector["idempotencyKey"].as_str() {
        envelope = envelope.with_key(key);
    }
    if let Some(version) = vector["expectedVersion"].as_str() {
        envelope = envelope.with_expected_version(version);
    }
    if let Some(headers) = vector.get("trace") {
        envelope = envelope.with_trace(trace(headers).unwrap());
    }
    envelope
}

#[test]
fn hashes_equal_the_vectors() {
    for vector in list(include_str!("../vectors/command-identity.json"), "vectors") {
        let envelope = envelope(&vector);
        let report =
            match DEFINITIONS.iter().position(|(name, _)| vector["command"] == *name).unwrap() {
                0 => assert_determinism(&FromVector::<0>, &envelope, &vector, 2),
                1 => assert_determinism(&FromVector::<1>, &envelope, &vector, 2),
                2 => assert_determinism(&FromVector::<2>, &envelope, &vector, 2),
                3 => assert_determinism(&FromVector::<3>, &envelope, &vector, 2),
                _ => assert_determinism(&FromVector::<4>, &envelope, &vector, 2),
            };
        let report = report.unwrap();
        assert_eq!(report.request_hash(), vector["requestHash"], "{}", vector["name"]);
        assert_eq!(report.key_hash(), vector["keyHash"].as_str(), "{}", vector["name"]);
    }
}

#[test]
fn trace_contexts_are_judged_as_in_the_vectors_and_kept_as_given() {
    for case in list(include_str!("../vectors/trace-context.json"), "cases") {
        let checked = trace(&case);
        let found = checked.as_ref().map(|trace| (trace.traceparent(), trace.tracestate()));
        let expected = match case["valid"].as_bool().unwrap() {
            true => Ok((text(&case["traceparent"]), case["tracestate"].as_str())),
            false => Err(FailureKind::InvalidEnvelope(EnvelopeReason::TraceContext)),
        };
        assert_eq!(found.map_err(Failure::kind), expected, "{}", case["name"]);
    }
}
