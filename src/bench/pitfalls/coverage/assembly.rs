//! Which lines of the source have instructions that can be reached, from a compiler's assembly. No I/O.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

/// Directives that put a symbol where any code may find it: in a table, or behind another name.
const TAKING_ADDRESSES: [&str; 5] = [".quad", ".long", ".set", ".symver", ".weakref"];

#[derive(Default)]
struct Function<'a> {
    /// Each is the number of a file, and a line.
    lines: BTreeSet<(&'a str, u32)>,
    mentions: Vec<&'a str>,
}

/// The files, as the compiler names them, and the lines in them. `is_used` says which symbols are
/// called from elsewhere.
pub fn reachable_lines(assembly: &str, is_used: impl Fn(&str) -> bool) -> BTreeSet<(PathBuf, u32)> {
    let (mut functions, mut files) = (HashMap::<&str, Function>::new(), HashMap::new());
    let (mut pending, mut current, mut place, mut is_debugging) = (Vec::new(), "", None, false);
    for line in assembly.lines() {
        let (word, operands) = line.trim().split_once([' ', '\t']).unwrap_or((line.trim(), ""));
        let mut numbers = operands.split_whitespace();
        match word {
            ".section" | ".text" | ".data" => is_debugging = operands.trim().starts_with(".debug"),
            ".file" => files.extend(numbers.next().map(|number| (number, path_in(operands)))),
            _ if is_debugging => {}
            ".loc" => place = numbers.next().zip(numbers.next().and_then(|line| line.parse().ok())),
            _ if TAKING_ADDRESSES.contains(&word) || operands.starts_with('=') => {
                pending.extend(symbols(operands))
            }
            _ if word.is_empty() || word.starts_with(['.', '#']) => {}
            _ if word.ends_with(':') => {
                // gcc moves a function's unlikely blocks under a name of their own.
                let label = word.trim_end_matches(':').trim_matches('"').split(".cold").next();
                current = label.filter(|label| label.parse::<u32>().is_err()).unwrap_or(current);
            }
            _ => {
                let function = functions.entry(current).or_default();
                function.lines.extend(place);
                function.mentions.extend(symbols(operands));
            }
        }
    }
    pending.extend(functions.keys().filter(|name| is_used(name)));
    let mut lines = BTreeSet::new();
    while let Some(name) = pending.pop() {
        let Some(function) = functions.remove(name) else { continue };
        lines
            .extend(function.lines.iter().filter_map(|(file, line)| Some((files.get(file)?.clone(), *line))));
        pending.extend(function.mentions);
    }
    lines
}

fn symbols(operands: &str) -> impl Iterator<Item = &str> {
    let without_comment = operands.split('#').next().unwrap_or_default();
    let words =
        without_comment.split(|c: char| c.is_ascii() && !c.is_ascii_alphanumeric() && !"_.$".contains(c));
    words.map(|word| word.trim_start_matches('$')).filter(|word| !word.is_empty())
}

/// Joins the quoted folder and name of a `.file`, in which other bytes than ASCII are octal.
fn path_in(operands: &str) -> PathBuf {
    let unescape = |quoted: &str| {
        let mut pieces = quoted.split('\\');
        let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
        for piece in pieces {
            let byte = piece.get(..3).and_then(|digits| u8::from_str_radix(digits, 8).ok());
            bytes.extend(byte.into_iter().chain(piece.bytes().skip(if byte.is_some() { 3 } else { 0 })));
        }
        String::from_utf8_lossy(&bytes).into_owned()
    };
    operands.split('"').skip(1).step_by(2).map(unescape).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_instructions_that_a_used_symbol_leads_to_count() {
        let assembly = r#"
            .file 1 "/p" "caf\303\251.c" md5 0x1
            unused:
                .loc 1 2 0
                ret
            called:
                .loc 1 5 0
                .loc 1 6 0
            .L2:
                jmp .L2
            in_table:
                .loc 1 9 0
                ret
            main:   # @main
                .loc 1 12 0
                call called@PLT
                .section .data.rel
                .quad in_table
                .section .debug_info,"",@progbits
                .quad unused"#;
        let lines = reachable_lines(assembly, |name| name == "main");
        assert_eq!(lines, [6, 9, 12].map(|line| ("/p/café.c".into(), line)).into());
    }
}
