//! The report for a terminal, in the style of a compiler's errors.

use super::{Annotation, Brief, Diagnostic, Fix, Presentation, Report, Severity, Table, count, printable};
use annotate_snippets::renderer::AnsiColor;
use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use std::ops::Range;

/// How many errors get their source shown, and how many more diagnostics a line each.
const IN_FULL: usize = 10;
const IN_BRIEF: usize = 20;

/// Unless `all` is set, it shows only the worst in full, and nothing that a baseline has.
pub fn render(results: &dyn Presentation, report: &Report, all: bool) -> String {
    let brief = (!all).then(|| results.brief(report)).flatten();
    let mut text: String = report.headline.iter().map(|headline| printable(headline) + "\n\n").collect();
    text += &brief.as_ref().map_or_else(|| diagnostics(report, all), excerpts);
    text.extend(brief.as_ref().map_or(&report.tables, |brief| &brief.tables).iter().map(table));
    text.extend(report.warnings.iter().map(|warning| line(Level::WARNING, warning)));
    text.extend(report.failures.iter().map(|failure| line(Level::ERROR, failure)));
    text + &conclusion(report)
}

fn line(level: Level, text: &str) -> String {
    Renderer::styled().render(&[Group::with_title(level.secondary_title(printable(text)))]) + "\n"
}

fn paint(colour: AnsiColor, text: String) -> String {
    let style = colour.on_default();
    format!("{style}{}{style:#}", printable(&text))
}

/// The hunks of a fix. It is indented, since only the patch itself has the bytes that `patch` needs.
fn hunks(Fix { diff, .. }: &Fix) -> String {
    let line = |line: &str| match line.chars().next() {
        Some('-') => paint(AnsiColor::Red, format!("  {line}")),
        Some('+') => paint(AnsiColor::Green, format!("  {line}")),
        _ => printable(format!("  {line}").trim_end()),
    };
    diff.lines().map(|text| line(text) + "\n").collect::<String>() + "\n"
}

fn excerpts(Brief { excerpts, .. }: &Brief) -> String {
    let mut text = String::new();
    for excerpt in excerpts.iter().take(IN_BRIEF) {
        text += &format!("{}\n", printable(&excerpt.title));
        for (sign, line) in excerpt.lines() {
            text += &match sign {
                ' ' => printable(&format!("      {line}")),
                _ => paint(
                    if sign == '-' { AnsiColor::Red } else { AnsiColor::Green },
                    format!("  {sign} {line}"),
                ),
            };
            text.push('\n');
        }
        text.push('\n');
    }
    if let Some(more) = excerpts.len().checked_sub(IN_BRIEF).filter(|&more| more > 0) {
        text += &format!(
            "(and {}; `errflow report --all` shows each in full)\n\n",
            count(more as u64, "more line")
        );
    }
    text
}

fn diagnostics(report: &Report, all: bool) -> String {
    let renderer = Renderer::styled();
    let shown: Vec<_> = report.diagnostics.iter().filter(|diagnostic| all || !diagnostic.is_known).collect();
    // A lone result with something to say, such as a replayed mutant, is what the user asked to see.
    let is_asked_for = matches!(shown[..], [one] if one.severity == Severity::Info && one.id.is_some());
    let errors = shown.iter().take_while(|diagnostic| diagnostic.is_finding() || is_asked_for).count();
    let (full, brief) = shown.split_at(if all { shown.len() } else { errors.min(IN_FULL) });
    let in_full = |diagnostic: &&Diagnostic| {
        renderer.render(&groups(diagnostic))
            + "\n\n"
            + &diagnostic.fix.as_ref().map(hunks).unwrap_or_default()
    };
    let mut text: String = full.iter().map(in_full).collect();
    for Diagnostic { severity, subject, .. } in brief.iter().take(IN_BRIEF) {
        let numbers = [subject.line, subject.column].into_iter().take_while(|&number| number > 0);
        let place = numbers.fold(subject.file.clone(), |place, number| format!("{place}:{number}"));
        let separator = if place.is_empty() { "" } else { ": " };
        text += &line(level(*severity), &format!("{place}{separator}{}", subject.title));
    }
    if !brief.is_empty() {
        let more = Some(brief.len().saturating_sub(IN_BRIEF)).filter(|&count| count > 0);
        let more = more.map(|count| format!("and {count} more; ")).unwrap_or_default();
        text += &format!("({more}`errflow report --all` shows each in full)\n\n");
    }
    text
}

pub fn conclusion(report: &Report) -> String {
    let known = Some(report.known()).filter(|&number| number > 0);
    let known = known.map(|number| format!(" ({} known from the baseline)", count(number as u64, "finding")));
    printable(&report.conclusion) + &known.unwrap_or_default() + "\n"
}

/// Gives a table's rows with their columns aligned.
pub(super) fn rows(table: &Table) -> impl Iterator<Item = String> {
    let width = |column: usize| {
        table.rows.iter().filter_map(|row| Some(row.get(column)?.chars().count())).max().unwrap_or(0)
    };
    let widths: Vec<_> = (0..table.rows.iter().map(Vec::len).max().unwrap_or(0)).map(width).collect();
    table.rows.iter().map(move |row| {
        let cells: Vec<_> =
            row.iter().enumerate().map(|(column, cell)| format!("{cell:0$}", widths[column])).collect();
        cells.join("  ").trim_end().to_owned()
    })
}

fn table(table: &Table) -> String {
    let lines: String = rows(table).map(|row| format!("  {row}").trim_end().to_owned() + "\n").collect();
    printable(&format!("{}\n{lines}\n", table.title))
}

fn level(severity: Severity) -> Level<'static> {
    match severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
        Severity::Info => Level::INFO,
    }
}

fn groups(diagnostic: &Diagnostic) -> Vec<Group<'_>> {
    let first = if diagnostic.is_known { Level::NOTE.with_name("known") } else { level(diagnostic.severity) };
    let first = first.primary_title(printable(&diagnostic.subject.title));
    let reasons = diagnostic
        .reasons
        .iter()
        .map(|reason| (Level::NOTE.secondary_title(printable(&reason.title)), reason));
    let all = [(first, &diagnostic.subject)].into_iter().chain(reasons);
    let mut groups: Vec<_> =
        all.map(|(title, annotation)| annotate(Group::with_title(title), annotation)).collect();
    let remarks = diagnostic.remarks.iter().map(|remark| Level::NOTE.message(printable(remark)));
    let help = diagnostic.help.iter().map(|help| Level::HELP.message(printable(help)));
    let last = groups.pop().map(|last| last.elements(remarks.chain(help)));
    groups.extend(last);
    groups
}

fn annotate<'a>(group: Group<'a>, annotation: &'a Annotation) -> Group<'a> {
    let (file, label, line) =
        (printable(&annotation.file), printable(&annotation.label), annotation.line as usize);
    let Some(source) = &annotation.source else {
        let group = match line {
            _ if file.is_empty() => group,
            0 => group.element(Origin::path(file)),
            _ => group.element(Origin::path(file).line(line).char_column(annotation.column as usize)),
        };
        return if label.is_empty() { group } else { group.element(Level::NOTE.no_name().message(label)) };
    };
    let token = token_at(source, annotation.column);
    let mark = AnnotationKind::Primary
        .span(printable(&source[..token.start]).len()..printable(&source[..token.end]).len());
    group.element(
        Snippet::source(printable(source))
            .path(file)
            .line_start(line)
            .annotation(mark.label((!label.is_empty()).then_some(label))),
    )
}

/// The name or the operator that starts at a column.
fn token_at(line: &str, column: u32) -> Range<usize> {
    let start = Some((column as usize).wrapping_sub(1))
        .filter(|&start| start < line.len() && line.is_char_boundary(start));
    let start = start.unwrap_or(line.len() - line.trim_start().len());
    let rest = &line[start..];
    let name = rest.find(|c: char| !c.is_alphanumeric() && c != '_' && c != ':').unwrap_or(rest.len());
    let is_pair =
        ["<<", "<=", ">=", "==", "!=", "+=", "-=", "*=", "/="].iter().any(|pair| rest.starts_with(pair));
    start..start + if is_pair { 2 } else { name.max(rest.chars().next().map_or(0, char::len_utf8)) }
}
