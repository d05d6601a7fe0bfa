//! The TypeScript contract.
