//! Each misuse of a macro gets one clear error, on the user's line.

#[test]
#[ignore = "compiles its cases in a target folder of their own"]
fn misuse_is_explained() {
    trybuild::TestCases::new().compile_fail("tests/misuse/*.rs");
}
