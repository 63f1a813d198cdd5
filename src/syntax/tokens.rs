//! The little of C's lexical rules that editing its text needs. No I/O.

use std::ops::Range;

/// The length of the comment that `rest` starts with.
fn comment(rest: &[u8]) -> Option<usize> {
    match rest {
        [b'/', b'/', ..] => Some(memchr::memchr(b'\n', rest).unwrap_or(rest.len())),
        [b'/', b'*', body @ ..] => Some(memchr::memmem::find(body, b"*/").map_or(rest.len(), |end| end + 4)),
        _ => None,
    }
}

/// Where the first token at or after `at` starts.
pub fn next_token(text: &[u8], mut at: usize) -> usize {
    while let Some(rest) = text.get(at..).filter(|rest| !rest.is_empty()) {
        match comment(rest) {
            Some(length) => at += length,
            None if rest[0].is_ascii_whitespace() || rest[0] == b'\\' => at += 1,
            None => break,
        }
    }
    at
}

/// Where the string or character literal that opens at `start` ends.
fn literal_end(text: &[u8], start: usize) -> Option<usize> {
    let mut end = start + 1;
    while *text.get(end)? != text[start] {
        end += if text[end] == b'\\' { 2 } else { 1 };
    }
    Some(end + 1)
}

/// The words, literals and punctuation of a file, without its comments and directives.
pub fn split(text: &[u8]) -> Vec<Range<usize>> {
    let (mut tokens, mut start) = (Vec::new(), next_token(text, 0));
    while let Some(rest @ [first, ..]) = text.get(start..) {
        let is_line_end = |&at: &usize| rest[at] == b'\n' && !rest[..at].trim_ascii_end().ends_with(b"\\");
        let line_length = || (0..rest.len()).find(is_line_end).unwrap_or(rest.len());
        let length = match first {
            b'#' => line_length(),
            b'"' | b'\'' => literal_end(&rest[..line_length()], 0).unwrap_or(1),
            _ if rest.starts_with(b"::") => 2,
            _ => rest.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count().max(1),
        };
        tokens.extend((first.is_ascii_graphic() && *first != b'#').then_some(start..start + length));
        start = next_token(text, start + length);
    }
    tokens
}

/// Code on one line and without comments, so that it can go anywhere and move no other line.
pub fn flatten(code: &[u8]) -> Option<String> {
    let (mut flat, mut at) = (Vec::new(), 0);
    while at < code.len() {
        let start = next_token(code, at);
        if start > at {
            flat.push(b' ');
            at = start;
            continue;
        }
        // In `1'000` the quote is a digit separator.
        let opens = code[at] == b'"' || code[at] == b'\'' && !flat.last().is_some_and(u8::is_ascii_hexdigit);
        let end = if opens { literal_end(code, at)? } else { at + 1 };
        if code[at] == b'#' || code[at..end].contains(&b'\n') {
            return None;
        }
        flat.extend(&code[at..end]);
        at = end;
    }
    String::from_utf8(flat).ok()
}

/// Whether code means the same when it stands twice: its directives are whole conditionals or pragmas.
pub fn can_repeat(code: &[u8]) -> bool {
    let mut depth = 0;
    let lines =
        code.split(|&byte| byte == b'\n').filter_map(|line| line.trim_ascii_start().strip_prefix(b"#"));
    for directive in lines.map(<[u8]>::trim_ascii_start) {
        match () {
            () if directive.starts_with(b"if") => depth += 1,
            () if directive.starts_with(b"endif") && depth > 0 => depth -= 1,
            () if directive.starts_with(b"el") && depth > 0 || directive.starts_with(b"pragma") => {}
            () => return false,
        }
    }
    depth == 0
}

pub fn newlines(text: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', text).count()
}

pub fn holds(outer: &Range<usize>, inner: &Range<usize>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

/// A number's value, and what else decides its type. Also folds what the operators write, such as `(1*3/2)`.
pub fn evaluate(code: &str) -> Option<(f64, String)> {
    let code = code.strip_prefix('(').and_then(|code| code.strip_suffix(')')).unwrap_or(code);
    let is_operator = |&(at, c): &(usize, char)| {
        at > 0 && "+-*/".contains(c) && !code[..at].ends_with(['e', 'E', 'p', 'P'])
    };
    if let Some((at, operator)) = code.char_indices().rfind(is_operator) {
        let ((left, ty), right) = (evaluate(&code[..at])?, code[at + 1..].parse::<u8>().ok().map(f64::from)?);
        let value = match operator {
            '+' => left + right,
            '-' => left - right,
            '*' => left * right,
            _ if ty.starts_with('.') => left / right,
            _ => (left / right).trunc(),
        };
        return Some((value, ty));
    }
    let code = code.to_lowercase().replace('\'', "");
    if let Some(hex) = code.strip_prefix("0x") {
        let digits = hex.trim_end_matches(['u', 'l']);
        return Some((i32::from_str_radix(digits, 16).ok()?.into(), hex[digits.len()..].into()));
    }
    let digits = code.trim_end_matches(['u', 'l', 'f']);
    let suffix = &code[digits.len()..];
    match digits.contains(['.', 'e']) {
        true => Some((digits.parse().ok()?, format!(".{suffix}"))),
        false => Some((
            i32::from_str_radix(digits, if digits.starts_with('0') { 8 } else { 10 }).ok()?.into(),
            suffix.into(),
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flattening_keeps_strings_and_drops_comments() {
        let code = b"f(\"a // \\\"b\", // why\n  '\"', 1'000) /* so */ ;";
        assert_eq!(flatten(code).unwrap(), "f(\"a // \\\"b\", '\"', 1'000) ;");
        assert_eq!(flatten(b"a;\n#if B\nb;\n#endif"), None);
    }

    #[test]
    fn a_number_is_known_by_its_value_and_its_type() {
        for (one, other, is_same) in [
            ("1", "(1*3/2)", true),
            ("0x00", "0", true),
            ("0.0", "(0.0/2)", true),
            ("1.0", "(1.0*3/2)", false),
            ("1u", "1", false),
            ("010", "(010-1)", false),
            ("1e-3", "(1e-3*2)", false),
        ] {
            assert_eq!(evaluate(one).unwrap() == evaluate(other).unwrap(), is_same, "{one} {other}");
        }
    }
}
