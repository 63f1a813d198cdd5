//! `errflow diff`.

use crate::harness::Sandbox;

#[test]
fn line_endings_do_not_count() {
    Sandbox::with(&[]).run(r"printf 'a\n' >a; printf 'a\r\n' >b; errflow diff a b").exits(0);
}
