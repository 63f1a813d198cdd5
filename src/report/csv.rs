//! One list of a JSON document as CSV, in which a spreadsheet finds no formula. This file is pure.

use super::printing::steers;
use serde_json::Value;

/// A spreadsheet may take a cell that starts with one of these for a formula, or drop the character.
const STARTS: [char; 8] = ['=', '+', '-', '@', '\'', '\t', '\r', '\n'];

/// A list in a JSON document, and the columns that CSV shows of it.
pub struct Sheet {
    pub list: &'static str,
    /// The columns have spaces between them. Each is a path into an element, in which `*` stands for every index.
    pub columns: &'static str,
}

fn needs_guard(text: &str) -> bool {
    let is_negative_number = text.starts_with('-') && text.parse().is_ok_and(f64::is_finite);
    text.trim_start_matches(' ').starts_with(STARTS) && !is_negative_number
}

fn guard(text: &str) -> String {
    let lines: Vec<_> = text.split("\r\n").map(|line| line.replace(steers, "\u{fffd}")).collect();
    format!("{}{}", if needs_guard(text) { "'" } else { "" }, lines.join("\r\n"))
}

/// What a cell of ours held before it was guarded.
pub fn unguard(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| needs_guard(rest)).unwrap_or(cell)
}

fn cell(element: &Value, path: &str) -> String {
    if let Some((list, rest)) = path.split_once("/*") {
        let elements = element.pointer(list).and_then(Value::as_array).into_iter().flatten();
        return elements.map(|element| cell(element, rest)).collect::<Vec<_>>().join("; ");
    }
    match element.pointer(path) {
        None | Some(Value::Null) => String::new(),
        Some(Value::String(text)) => text.clone(),
        Some(other) => other.to_string(),
    }
}

impl Sheet {
    pub fn render(&self, document: &Value) -> Vec<u8> {
        let paths: Vec<_> = self.columns.split_whitespace().map(|column| format!("/{column}")).collect();
        let heading = |path: &String| path[1..].replace("/*", "").replace("s/0", "").replace('/', "_");
        let row = |element| paths.iter().map(|path| guard(&cell(element, path))).collect();
        let rows = document[self.list].as_array().into_iter().flatten().map(row);
        let mut writer = csv::Writer::from_writer(Vec::new());
        for cells in [paths.iter().map(heading).collect::<Vec<_>>()].into_iter().chain(rows) {
            writer.write_record(cells).expect("rows of one length can be written to memory");
        }
        writer.into_inner().unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_could_be_a_formula_is_guarded_and_it_can_be_read_back() {
        let texts = ["=1+1", " @x", "+", "-x", "-1.5", "'a'", "a=b", "\t=1"];
        let guarded = texts.map(guard);
        assert_eq!(guarded, ["'=1+1", "' @x", "'+", "'-x", "-1.5", "''a'", "a=b", "'\t=1"]);
        assert_eq!(guarded.each_ref().map(|cell| unguard(cell)), texts);
    }
}
