//! Windows turns `\n` into `\r\n` and back in files that are open as text.

use super::{Advice, Entry, Rewrite, Stub, stubs};

#[rustfmt::skip]
const USES_FILES: [&str; 17] = [
    "fopen", "freopen", "open", "creat", "read", "write", "fread", "fwrite", "fgets", "fputs", "puts", "getc", "fgetc",
    "getchar", "putc", "fputc", "putchar",
];

pub const ADVICE: Advice = Advice {
    problem: "Windows translates line endings in text mode",
    fix: "open files with \"b\", call _setmode on stdin and stdout, and accept \\r in input",
};

pub const BINARY_FILES: Entry = Entry {
    stub: Some(Stub::BinaryFiles),
    rewrite: Some(Rewrite::Calls(&[&USES_FILES, &stubs::FORMATS])),
    is_needed: |side, other| side.platform.is_windows && !other.platform.is_windows,
    ..Entry::new("files and standard streams in binary mode")
};
