//! Edits that keep to a file's own layout. This file is pure.

use super::{Function, Source};
use crate::formula::text::Layout;
use crate::patch::Edit;
use crate::syntax::tokens::{self, holds};
use crate::syntax::{Kind, Node};
use memchr::memmem;
use std::ops::Range;

const WIDTH: usize = 80;

/// A comment of C, whatever its text holds.
fn comment(text: &str) -> String {
    format!("/* {} */", text.replace("*/", "* /").replace("/*", "/ *"))
}

impl Source {
    pub fn has(&self, text: &str) -> bool {
        memmem::find(&self.text, text.as_bytes()).is_some()
    }

    pub fn with_its_line_ends(&self, edit: Edit) -> Edit {
        if self.has("\r\n") { Edit { text: edit.text.replace('\n', "\r\n"), ..edit } } else { edit }
    }

    /// The blanks that the line at an offset starts with.
    pub fn margin(&self, offset: usize) -> String {
        let line = self.bytes(self.line_around(offset));
        line.iter().take_while(|byte| b" \t".contains(byte)).map(|&byte| char::from(byte)).collect()
    }

    pub fn starts_line(&self, offset: usize) -> bool {
        self.line_around(offset).start + self.margin(offset).len() == offset
    }

    /// A name like the wanted one that the file does not have.
    pub fn new_name(&self, wanted: &str) -> String {
        let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
        let is_free =
            |name: &String| !self.text.split(|byte| !is_word(byte)).any(|word| word == name.as_bytes());
        [wanted.into()]
            .into_iter()
            .chain((2..).map(|number| format!("{wanted}{number}")))
            .find(is_free)
            .unwrap_or_default()
    }

    /// Where a statement ends, after its semicolon.
    pub fn end_of(&self, statement: &Node) -> usize {
        let next = tokens::next_token(&self.text, statement.range.end);
        let is_open =
            !self.bytes(statement.range.clone()).ends_with(b";") && self.text.get(next) == Some(&b';');
        if is_open { next + 1 } else { statement.range.end }
    }

    /// Removes some bytes, and their line if nothing else is on it.
    pub fn removal(&self, range: Range<usize>) -> Edit {
        let rest = range.end..self.line_around(range.end).end;
        let is_alone = self.starts_line(range.start) && self.bytes(rest.clone()).trim_ascii().is_empty();
        Edit::new(if is_alone { self.line_around(range.start).start..rest.end } else { range }, "")
    }

    /// Where the comments and attributes begin that belong to the declaration at an offset.
    fn preamble(&self, offset: usize) -> usize {
        let mut start =
            if self.starts_line(offset) { self.line_around(offset).start } else { return offset };
        while start > 0 {
            let line = self.line_around(start - 1);
            let text = self.bytes(line.clone()).trim_ascii();
            let opening = memmem::rfind(&self.text[..line.end], b"/*")
                .filter(|&at| text.ends_with(b"*/") && self.starts_line(at));
            let is_attached = ["//", "[[", "__attribute__", "#pragma omp"]
                .iter()
                .any(|sign| text.starts_with(sign.as_bytes()));
            match opening {
                Some(at) => start = self.line_around(at).start,
                None if is_attached => start = line.start,
                None => break,
            }
        }
        start
    }
}

impl Function<'_> {
    pub fn layout(&self) -> Layout {
        let (source, outer) = (self.source, self.source.margin(self.node.range.start));
        let first = self.body().children.first().filter(|first| source.starts_line(first.range.start));
        let indent =
            first.and_then(|first| Some(source.margin(first.range.start).strip_prefix(&outer)?.to_owned()));
        Layout { indent: indent.filter(|indent| !indent.is_empty()).unwrap_or("    ".into()), width: WIDTH }
    }

    /// The start of the declaration that it is, or is a member of. With `is_outermost`, that of the namespaces around it.
    fn top(&self, is_outermost: bool) -> usize {
        let (mut scope, range) = (&self.source.tree.declarations, &self.node.range);
        while let Some(outer) = scope.iter().find(|node| holds(&node.range, range)) {
            let text = self.source.bytes(outer.range.clone());
            let head = text.split(|byte| b"{(".contains(byte)).next().unwrap_or_default().trim_ascii();
            let is_linkage = head.starts_with(b"extern") && head.ends_with(b"\"");
            if is_outermost
                || !(head.starts_with(b"namespace") || head.starts_with(b"inline namespace") || is_linkage)
            {
                return self.source.preamble(outer.range.start);
            }
            scope = &outer.children;
        }
        self.source.preamble(range.start)
    }

    /// Defines a function of the file's own before this one. `head` is its type, name and parameters.
    pub fn helper(&self, remark: &str, head: &str, body: &[String]) -> Edit {
        let source = self.source;
        let is_header =
            !source.name.rsplit_once('.').is_some_and(|(_, ending)| ending.starts_with(['c', 'C']));
        let head = format!("static {}{head}", if is_header { "inline " } else { "" });
        let brace = if source.starts_line(self.body().range.start) { "\n{" } else { " {" };
        let mut lines = vec![String::new()];
        for word in comment(remark).split(' ') {
            if lines[lines.len() - 1].len() + word.len() >= WIDTH && word != "*/" {
                lines.push("  ".into());
            }
            lines
                .iter_mut()
                .rev()
                .take(1)
                .for_each(|line| *line += &format!("{}{word}", if line.is_empty() { "" } else { " " }));
        }
        let (at, body) = (self.top(false), body.join("\n"));
        let gap = if at > 0 && source.text[at - 1] != b'\n' && !source.text[..at].ends_with(b"\xef\xbb\xbf") {
            "\n"
        } else {
            ""
        };
        Edit::insertion(at, format!("{gap}{}\n{head}{brace}\n{body}\n}}\n\n", lines.join("\n")))
    }

    /// Includes a standard header, unless the file does. It goes after the last one that is always included.
    pub fn include(&self, header: &str) -> Option<Edit> {
        let (source, end) = (self.source, self.top(true));
        let (mut depth, mut after) = (0, None::<(i32, usize)>);
        let mut at = 0;
        while at < end {
            let line = source.line_around(at);
            at = line.end;
            let Some(directive) =
                source.bytes(line).trim_ascii().strip_prefix(b"#").map(<[u8]>::trim_ascii_start)
            else {
                continue;
            };
            if directive.starts_with(b"if") {
                depth += 1;
            } else if directive.starts_with(b"endif") {
                depth -= 1;
                after = after.filter(|(its_depth, _)| *its_depth <= depth);
            } else if directive.starts_with(b"include")
                && directive.ends_with(b">")
                && after.is_none_or(|(its_depth, _)| depth <= its_depth)
            {
                if directive.ends_with(format!("<{header}>").as_bytes()) {
                    return None;
                }
                after = Some((depth, at));
            }
        }
        Some(match after {
            Some((_, at)) => Edit::insertion(at, format!("#include <{header}>\n")),
            None if end > 0 && source.text[end - 1] != b'\n' && end > 3 => {
                Edit::insertion(end, format!("\n#include <{header}>\n"))
            }
            None => Edit::insertion(end, format!("#include <{header}>\n\n")),
        })
    }

    /// Puts statements before one, with braces around all if it is the whole body of another.
    pub fn before(&self, statement: &Node, lines: &[String]) -> Vec<Edit> {
        let (source, start) = (self.source, statement.range.start);
        let separator =
            if source.starts_line(start) { format!("\n{}", source.margin(start)) } else { " ".into() };
        let text: String = lines.iter().map(|line| format!("{line}{separator}")).collect();
        let Some(parent) = self.parent(statement).filter(|parent| parent.kind != Kind::Block) else {
            return vec![Edit::insertion(start, text)];
        };
        let (head, end) = (source.bytes(0..start).trim_ascii_end(), source.end_of(statement));
        let is_tidy = source.starts_line(start) && (head.ends_with(b")") || head.ends_with(b"else"));
        let has_remark = |range: Range<usize>| source.bytes(range).contains(&b'/');
        match is_tidy
            && !has_remark(source.line_around(head.len()))
            && !has_remark(end..source.line_around(end).end)
        {
            true => vec![
                Edit::insertion(head.len(), " {"),
                Edit::insertion(start, text),
                Edit::insertion(end, format!("\n{}}}", source.margin(parent.range.start))),
            ],
            false => vec![Edit::insertion(start, format!("{{ {text}")), Edit::insertion(end, " }")],
        }
    }

    /// Puts a comment above a statement, or before it on a line that has more.
    pub fn remark(&self, statement: &Node, text: &str) -> Edit {
        let (source, start) = (self.source, statement.range.start);
        let separator =
            if source.starts_line(start) { format!("\n{}", source.margin(start)) } else { " ".into() };
        Edit::insertion(start, comment(text) + &separator)
    }

    /// Whether a `#pragma` stands right before a statement, so that nothing may come between them.
    pub fn has_pragma(&self, statement: &Node) -> bool {
        let before = self.source.bytes(0..statement.range.start).trim_ascii_end();
        self.source.bytes(self.source.line_around(before.len())).trim_ascii_start().starts_with(b"#pragma")
    }
}
