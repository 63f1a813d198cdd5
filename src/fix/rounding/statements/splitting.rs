//! Splits a declaration of several variables, so that only some of them get another type. This file is pure.

use crate::fix::source::Function;
use crate::patch::Edit;
use crate::syntax::{Kind, Node, tokens};
use std::ops::Range;

/// A declaration of several variables that is plain enough to be split.
pub struct Joint<'a> {
    pub statement: &'a Node,
    /// The words before the first declarator, and the one among them that names the type.
    specifiers: Range<usize>,
    word: Range<usize>,
    /// The comma before each further declarator, with the blanks after it.
    commas: Vec<Range<usize>>,
}

impl<'a> Joint<'a> {
    pub fn of(function: &Function<'a>, statement: &'a Node) -> Option<Self> {
        let (source, start, all) = (function.source, statement.range.start, &statement.children);
        let is_plain = all.iter().all(|node| node.kind == Kind::Local && function.is_separable(node));
        (all.len() > 1 && is_plain && function.is_in_block(statement)).then_some(())?;
        let words = tokens::split(source.bytes(statement.range.clone()));
        let words: Vec<_> = words.into_iter().map(|word| start + word.start..start + word.end).collect();
        let text = |word: &Range<usize>| source.bytes(word.clone());
        let is_declarator = |word| [all[0].name.as_bytes(), b"*", b"&"].contains(&text(word));
        let head = &words[..words.iter().position(is_declarator)?];
        let is_word = |word| text(word)[0].is_ascii_alphabetic() && text(word) != b"auto";
        head.iter().all(is_word).then_some(())?;
        let word = head.iter().rfind(|word| ![&b"const"[..], b"volatile"].contains(&text(word)))?.clone();
        let comma = |earlier: &Node| {
            let at = Some(tokens::next_token(&source.text, earlier.range.end));
            let at = at.filter(|&at| source.text.get(at) == Some(&b','))?;
            Some(at..source.text.len() - source.text[at + 1..].trim_ascii_start().len())
        };
        let commas = all[..all.len() - 1].iter().map(comma).collect::<Option<_>>()?;
        Some(Self { statement, specifiers: start..head.last()?.end, word, commas })
    }

    /// Gives the type `wide` to the declarators that `is_wide` picks.
    pub fn edits(&self, function: &Function, wide: &str, is_wide: impl Fn(&Node) -> bool) -> Vec<Edit> {
        let (source, Self { specifiers, word, statement, .. }) = (function.source, self);
        let text = |range| String::from_utf8_lossy(source.bytes(range));
        let widened =
            format!("{}{wide}{}", text(specifiers.start..word.start), text(word.end..specifiers.end));
        let gap = match source.starts_line(specifiers.start) {
            true => format!("\n{}", source.margin(specifiers.start)),
            false => " ".into(),
        };
        let split = |(pair, comma): (&[Node], &Range<usize>)| {
            let head = if is_wide(&pair[1]) { widened.as_str().into() } else { text(specifiers.clone()) };
            (is_wide(&pair[0]) != is_wide(&pair[1]))
                .then(|| Edit::new(comma.clone(), format!(";{gap}{head} ")))
        };
        let first = is_wide(&statement.children[0]).then(|| Edit::new(word.clone(), wide));
        first.into_iter().chain(statement.children.windows(2).zip(&self.commas).filter_map(split)).collect()
    }
}
