//! The TypeScript output.
