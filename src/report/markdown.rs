//! A short summary for a pull request, in GitHub's and GitLab's Markdown. This file is pure.
//!
//! Users' text stays text: it can make no link, image, mention, heading or HTML.

use super::{Brief, Diagnostic, Report, Table, printable, text};

/// With these limits, all analyses together fit in one comment.
const MOST_FINDINGS: usize = 15;
const MOST_ROWS: usize = 15;
const LONGEST_LINE: usize = 200;
const MOST_BYTES: usize = 12_000;

fn one_line(text: &str) -> String {
    let line = printable(&text.replace(['\n', '\t'], " "));
    if line.chars().count() > LONGEST_LINE {
        line.chars().take(LONGEST_LINE).chain("...".chars()).collect()
    } else {
        line
    }
}

fn longest_backticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

fn code(text: &str) -> String {
    let fence = "`".repeat(longest_backticks(text) + 1);
    let pad = if text.contains('`') { " " } else { "" };
    format!("{fence}{pad}{text}{pad}{fence}")
}

/// A word that could be markup, or that a forge would make a link of, is written as code.
fn prose(text: &str) -> String {
    let is_plain = |text: &str| {
        let is_harmless = |c: char| c.is_alphanumeric() || " .,;:'\"()%/=+-?".contains(c);
        text.chars().all(is_harmless) && !text.contains("://") && !text.to_lowercase().contains("www.")
    };
    let line = one_line(text);
    let parts: Vec<_> = line.split('`').collect();
    // Reports quote code between backticks, and the code may hold some of its own.
    let parts = if parts.len() % 2 == 1 { parts } else { vec![&*line] };
    let words = |(index, part): (usize, &str)| match index % 2 {
        0 => part
            .split(' ')
            .map(|word| if is_plain(word) { word.into() } else { code(word) })
            .collect::<Vec<_>>()
            .join(" "),
        _ => code(if part.is_empty() { " " } else { part }),
    };
    // Two spans that touch would read as one with other ends.
    let join = |all: String, part: String| {
        if all.ends_with('`') && part.starts_with('`') { all + " " + &part } else { all + &part }
    };
    parts.into_iter().enumerate().map(words).fold(String::new(), join)
}

fn block(language: &str, lines: impl Iterator<Item = String>) -> String {
    let body: String = lines.map(|line| one_line(&line) + "\n").collect();
    let fence = "`".repeat(longest_backticks(&body).max(2) + 1);
    format!("{fence}{language}\n{body}{fence}\n\n")
}

fn finding(diagnostic: &Diagnostic) -> String {
    let subject = &diagnostic.subject;
    let place = |file: &str, line: u32| if line == 0 { file.to_owned() } else { format!("{file}:{line}") };
    let start = if subject.file.is_empty() {
        String::new()
    } else {
        code(&one_line(&place(&subject.file, subject.line))) + ": "
    };
    let mut text =
        format!("- **{}** {start}{}\n", super::name_of(diagnostic.severity), prose(&subject.sentence()));
    for reason in diagnostic.reasons.iter().take(2) {
        let at = if reason.file.is_empty() {
            String::new()
        } else {
            format!(" at {}", code(&one_line(&place(&reason.file, reason.line))))
        };
        text += &format!("  - Note{at}: {}\n", prose(&reason.sentence()));
    }
    text.extend(diagnostic.help.iter().map(|help| format!("  - Help: {}\n", prose(help))));
    text.extend(
        diagnostic.fix.iter().map(|fix| format!("\n{}", block("diff", fix.diff.lines().map(String::from)))),
    );
    text
}

/// The columns are aligned as in a terminal, since not every table has a row of headings.
fn table(table: &Table) -> String {
    let more = table.rows.len().saturating_sub(MOST_ROWS);
    let rows = text::rows(table).take(MOST_ROWS).chain((more > 0).then(|| format!("and {more} more")));
    format!("**{}**\n\n{}", prose(table.title.trim_end_matches(':')), block("text", rows))
}

/// Joins as many parts as fit, and says how many do not.
fn some_of(parts: impl ExactSizeIterator<Item = String>, what: &str) -> String {
    let (total, mut text, mut shown) = (parts.len(), String::new(), 0);
    for part in parts.take(MOST_FINDINGS) {
        if text.len() + part.len() > MOST_BYTES / 2 && shown > 0 {
            break;
        }
        (text, shown) = (text + &part, shown + 1);
    }
    let rest = (total > shown)
        .then(|| format!("And {} more {what}; `errflow report --all` shows each.\n\n", total - shown));
    if text.is_empty() { text } else { format!("{}\n\n{}", text.trim_end(), rest.unwrap_or_default()) }
}

pub fn render(analysis: &str, report: &Report, brief: Option<&Brief>) -> String {
    let verdict = match report.exit_code {
        0 => "passed",
        1 => "failed",
        _ => "incomplete",
    };
    let conclusion = text::conclusion(report);
    let conclusion =
        conclusion.trim_end().strip_prefix(&format!("{analysis}: ")).unwrap_or(conclusion.trim_end());
    let mut text = format!("### errflow {analysis}: {verdict}\n\n**Result:** {}\n\n", prose(conclusion));
    let failures = report.failures.iter().map(|failure| format!("- **error** {}\n", prose(failure)));
    let warnings = report.warnings.iter().map(|warning| format!("- **warning** {}\n", prose(warning)));
    text += &some_of(failures.chain(warnings).collect::<Vec<_>>().into_iter(), "warnings");
    text += &match brief {
        Some(brief) => {
            let excerpt = |excerpt: &super::Excerpt| {
                let lines = excerpt
                    .lines()
                    .into_iter()
                    .map(|(sign, line)| format!("{sign} {}{line}", if sign == ' ' { "  " } else { "" }));
                format!("{}\n\n{}", code(&one_line(&excerpt.title)), block("diff", lines))
            };
            some_of(brief.excerpts.iter().map(excerpt), "lines")
        }
        None => {
            let new: Vec<_> =
                report.diagnostics.iter().filter(|found| found.is_finding() && !found.is_known).collect();
            some_of(new.into_iter().map(finding), "findings")
        }
    };
    text + &some_of(brief.map_or(&report.tables, |brief| &brief.tables).iter().map(table), "tables")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_links_and_mentions_become_code() {
        assert_eq!(prose("it is 3.5% off, in `a * b`"), "it is 3.5% off, in `a * b`");
        assert_eq!(prose("<b> [a](b) @team #1\nhttp://x"), "`<b>` `[a](b)` `@team` `#1` `http://x`");
        assert_eq!([prose("a ` <b>"), prose("<a>`b`")], ["a `` ` `` `<b>`", "`<a>` `b`"]);
    }

    #[test]
    fn no_line_can_close_a_block() {
        assert_eq!(block("text", ["```\n# a".to_owned()].into_iter()), "````text\n``` # a\n````\n\n");
    }
}
