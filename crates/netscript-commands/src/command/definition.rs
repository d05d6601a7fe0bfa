/// The durable identity and the policies of a command.
///
/// ```
/// use netscript_commands::{Audit, Definition, Isolation, Outbox};
///
/// const PLACE: Definition = Definition::new("orders.place", 1, Audit::Required, Outbox::Required)
///     .with_isolation(Isolation::Serializable);
/// ```
///
/// A bad name or version stops the build:
///
/// ```compile_fail
/// use netscript_commands::{Audit, Definition, Outbox};
///
/// const PLACE: Definition = Definition::new("place_order", 1, Audit::Required, Outbox::Required);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Definition {
    name: &'static str,
    version: u32,
    pub(crate) audit: Audit,
    pub(crate) outbox: Outbox,
    key_required: bool,
    isolation: Option<Isolation>,
}

impl Definition {
    /// A command that requires a key and runs at the store's default isolation.
    ///
    /// Raise the version when the meaning of the input or the shape of the output changes.
    ///
    /// # Panics
    ///
    /// Unless the name is at most 120 lowercase letters and digits, starting with a letter and
    /// joined by single `.` or `-`, and the version is 1 to 2^31−1. In a `const`, at compile time.
    pub const fn new(name: &'static str, version: u32, audit: Audit, outbox: Outbox) -> Self {
        assert!(
            is_durable_name(name.as_bytes()) && version >= 1 && version <= i32::MAX as u32,
            "[netscript.command.definition] invalid durable name or version"
        );
        Self { name, version, audit, outbox, key_required: true, isolation: None }
    }

    /// Lets the command run without a key, and so without a receipt.
    #[must_use]
    pub const fn with_optional_key(mut self) -> Self {
        self.key_required = false;
        self
    }

    /// Asks for an isolation level, which the store must be able to select.
    #[must_use]
    pub const fn with_isolation(mut self, isolation: Isolation) -> Self {
        self.isolation = Some(isolation);
        self
    }

    /// The name in receipts, records and spans.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// The version in receipts, records and spans.
    pub const fn version(&self) -> u32 {
        self.version
    }

    /// Whether an envelope without a key is refused.
    pub const fn requires_key(&self) -> bool {
        self.key_required
    }

    /// The level asked for, if any.
    pub const fn isolation(&self) -> Option<Isolation> {
        self.isolation
    }
}

const fn is_durable_name(name: &[u8]) -> bool {
    if name.is_empty() || name.len() > 120 || !name[0].is_ascii_lowercase() {
        return false;
    }
    let (mut rest, mut in_word) = (name, false);
    while let [byte, tail @ ..] = rest {
        in_word = match byte {
            b'a'..=b'z' | b'0'..=b'9' => true,
            b'.' | b'-' if in_word => false,
            _ => return false,
        };
        rest = tail;
    }
    in_word
}

/// Whether a command writes audit records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Audit {
    /// At least one.
    Required,
    /// Any number.
    Optional,
    /// None.
    Forbidden,
}

/// Whether a command emits events or publishes messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outbox {
    /// At least one.
    Required,
    /// Any number.
    Optional,
    /// None.
    Forbidden,
}

/// A transaction isolation level.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Isolation {
    /// `READ UNCOMMITTED`.
    ReadUncommitted,
    /// `READ COMMITTED`.
    ReadCommitted,
    /// `REPEATABLE READ`.
    RepeatableRead,
    /// `SERIALIZABLE`.
    Serializable,
    /// `SNAPSHOT`, which neither SQLite nor PostgreSQL can select.
    Snapshot,
}

impl Isolation {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::ReadUncommitted => "ReadUncommitted",
            Self::ReadCommitted => "ReadCommitted",
            Self::RepeatableRead => "RepeatableRead",
            Self::Serializable => "Serializable",
            Self::Snapshot => "Snapshot",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_lowercase_words_joined_by_dots_or_dashes() {
        for name in ["a", "orders.place", "a-1.2b", &"a".repeat(120)] {
            assert!(is_durable_name(name.as_bytes()), "{name}");
        }
        for name in ["", "1a", "A", "a_b", "a..b", "a.", "a.-b", "é", &"a".repeat(121)] {
            assert!(!is_durable_name(name.as_bytes()), "{name}");
        }
    }

    #[test]
    fn versions_fit_an_integer_column() {
        let define = |version| {
            std::panic::catch_unwind(|| {
                Definition::new("a", version, Audit::Optional, Outbox::Optional)
            })
            .is_ok()
        };
        assert_eq!([0, 1, (1 << 31) - 1, 1 << 31].map(define), [false, true, true, false]);
    }
}
