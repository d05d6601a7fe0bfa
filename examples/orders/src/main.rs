//! An orders service.

fn main() {}
