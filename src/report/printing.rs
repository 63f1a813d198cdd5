//! Writes to stdout and stderr, so that users' text cannot steer a terminal.

use crate::failure::{OrCannot, Result};
use serde::Serialize;
use std::io::{self, Write};

/// Control characters, and those that reorder the text around them.
pub(super) fn steers(c: char) -> bool {
    c.is_control() && c != '\n' && c != '\t' || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

pub fn printable(text: &str) -> String {
    text.replace(steers, "\u{fffd}")
}

/// For what another program will read, such as a patch. A terminal still gets only what is printable.
pub fn print_exactly(bytes: &[u8]) -> Result<()> {
    match io::IsTerminal::is_terminal(&io::stdout()) {
        true => print(&printable(&String::from_utf8_lossy(bytes).replace("\r\n", "\n"))),
        false => write_out(io::stdout().lock(), bytes),
    }
}

/// Writes some characters as `\uXXXX`. They must be ones that JSON has only within strings.
pub(super) fn escape_json(json: &str, must_escape: impl Fn(char) -> bool) -> String {
    let (mut escaped, mut done) = (String::with_capacity(json.len() + 1), 0);
    for (at, c) in json.char_indices().filter(|&(_, c)| must_escape(c)) {
        escaped.extend([&json[done..at], &format!("\\u{:04x}", c as u32)]);
        done = at + c.len_utf8();
    }
    escaped + &json[done..]
}

pub fn print_json(document: &impl Serialize) -> Result<()> {
    let text = serde_json::to_string_pretty(document).or_cannot("write", "the report")?;
    write_out(io::stdout().lock(), escape_json(&text, steers) + "\n")
}

/// Drops colours unless stdout is a terminal that wants them.
pub fn print(text: &str) -> Result<()> {
    write_out(anstream::stdout().lock(), text)
}

fn write_out(mut stream: impl Write, text: impl AsRef<[u8]>) -> Result<()> {
    match stream.write_all(text.as_ref()).and_then(|()| stream.flush()) {
        // The reader, such as `head`, has seen enough.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other.or_cannot("write", "the report"),
    }
}

pub fn complain(message: &str) {
    let _ = writeln!(io::stderr(), "errflow: error: {}", printable(message));
}

pub fn warn(message: &str) {
    let _ = writeln!(io::stderr(), "errflow: warning: {}", printable(message));
}
