use crate::command::Identity;
use crate::{BoxError, Command, Envelope, SetupError};

/// Computes a request's identity `samples` times (2 to 32; 4 is usual), with no store or handler.
///
/// Fails if the scope or the hash ever differs, or if the request is invalid. It catches a clock,
/// a counter or a fresh `HashSet` in `scope` or `fingerprint`, but cannot prove them pure.
pub fn assert_determinism<C: Command>(
    command: &C,
    envelope: &Envelope,
    input: &C::Input,
    samples: usize,
) -> Result<DeterminismReport, BoxError> {
    SetupError::new("testing", "samples must be 2 to 32").unless((2..=32).contains(&samples))?;
    let identity = Identity::of(command, envelope, input)?;
    for _ in 1..samples {
        if Identity::of(command, envelope, input)? != identity {
            return Err("[netscript.command.testing] sampled identity is nondeterministic".into());
        }
    }
    Ok(DeterminismReport { samples, identity })
}

/// The identity on which every sample agreed.
#[derive(Debug, PartialEq, Eq)]
pub struct DeterminismReport {
    samples: usize,
    identity: Identity,
}

impl DeterminismReport {
    /// How often the identity was computed.
    pub fn samples(&self) -> usize {
        self.samples
    }

    /// The namespace of the key.
    pub fn scope(&self) -> &str {
        &self.identity.scope
    }

    /// The hash that a receipt would hold for the request.
    pub fn request_hash(&self) -> &str {
        &self.identity.request_hash
    }

    /// The hash that a receipt would hold for the key, if there is one.
    pub fn key_hash(&self) -> Option<&str> {
        self.identity.key_hash.as_deref()
    }

    /// How much this shows: `sampled_equivalence`.
    pub fn assurance(&self) -> &'static str {
        "sampled_equivalence"
    }
}
