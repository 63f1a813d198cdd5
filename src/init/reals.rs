//! Whether C or C++ source computes with floating-point numbers. This file is pure.

use crate::syntax::tokens::next_token;
use regex::bytes::Regex;
use std::sync::LazyLock;

/// It matches a string, a character, a number or a name. The group is a real's literal, or a name of its type.
static WORD: LazyLock<Regex> = LazyLock::new(|| {
    let real = r"\d*\.\d|\d+\.|\d+[eE][-+]?\d|\w*(?:[fF]loat|[dD]ouble|omplex)(?:\d+|_t)?\b";
    Regex::new(&format!(r#"(?s-u)^(?:"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|({real})|\w+)"#))
        .expect("it is valid")
});

/// Comments and strings do not count.
pub fn are_used_in(text: &[u8]) -> bool {
    let mut at = next_token(text, 0);
    while at < text.len() {
        let word = WORD.captures(&text[at..]);
        if word.as_ref().is_some_and(|word| word.get(1).is_some()) {
            return true;
        }
        at = next_token(text, at + word.map_or(1, |word| word[0].len()));
    }
    false
}

#[cfg(test)]
mod tests {
    #[test]
    fn types_and_literals_count_and_words_about_them_do_not() {
        for code in ["double x;", "GLfloat x;", "_Float16 x;", "auto x = 1e3;", "f(n * .5);"] {
            assert!(super::are_used_in(code.as_bytes()), "{code}");
        }
        for code in [
            "/* A double quote. */ int x;",
            r#"puts("version 1.2 \" float");"#,
            "a.b1 = 0x1e5;",
            "int double_quoted;",
        ] {
            assert!(!super::are_used_in(code.as_bytes()), "{code}");
        }
    }
}
