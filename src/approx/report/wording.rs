//! The text of a table's cells and a figure's labels.

/// The most characters that a cell has. JSON has the whole text.
const WIDTH: usize = 70;

/// Shortens a text to fit a cell.
pub fn cut(text: &str) -> String {
    let start: String = text.chars().take(WIDTH - 3).collect();
    if text.chars().count() > WIDTH { start + "..." } else { text.into() }
}
