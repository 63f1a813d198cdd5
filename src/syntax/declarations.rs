//! Turns `double` into `float` in declarations. This file is pure.
//!
//! It goes by tokens and may be wrong, which the build and the runs of the patch then show.

use crate::patch::Edit;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

const QUALIFIERS: [&str; 9] =
    ["const", "volatile", "static", "extern", "register", "inline", "constexpr", "mutable", "thread_local"];

/// The new text of tokens, by their indices.
pub type Edits = BTreeMap<usize, String>;

/// A file, as its tokens.
pub struct Source {
    pub text: Vec<u8>,
    /// Without comments and directives.
    tokens: Vec<Range<usize>>,
}

/// A name in a declaration, by the indices of tokens.
#[derive(Clone)]
pub struct Declarator {
    specifiers: Range<usize>,
    /// The specifier that says `double`, or names a type that does.
    ty: usize,
    /// All of the declaration's declarators, and which of them this is.
    all: Vec<Range<usize>>,
    index: usize,
    /// For a parameter, its function and its position.
    pub parameter: Option<(String, usize)>,
}

impl Source {
    pub fn new(text: Vec<u8>) -> Self {
        Self { tokens: super::tokens::split(&text), text }
    }

    fn word(&self, token: usize) -> &str {
        self.tokens
            .get(token)
            .and_then(|range| std::str::from_utf8(&self.text[range.clone()]).ok())
            .unwrap_or_default()
    }

    fn is_name(&self, token: usize) -> bool {
        self.word(token).starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
    }

    /// The parts between commas, from a token to the end of its statement or its list.
    fn split(&self, start: usize) -> Vec<Range<usize>> {
        let (mut parts, mut begin, mut depth) = (Vec::new(), start, 0);
        for token in start..=self.tokens.len() {
            match (self.word(token), depth) {
                ("(" | "[" | "{", _) => depth += 1,
                (")" | "]" | "}", 1..) => depth -= 1,
                (word @ ("," | ";" | ")" | "}" | ""), 0) => {
                    parts.push(begin..token);
                    begin = token + 1;
                    if word != "," {
                        break;
                    }
                }
                _ => {}
            }
        }
        parts
    }

    /// The first token of the statement, or of the list in parentheses, that holds a token.
    fn start_of(&self, token: usize) -> usize {
        let mut depth = 0;
        for before in (0..token).rev() {
            match (self.word(before), depth) {
                ("}", 0) if self.word(before + 1) != "," => return before + 1,
                (")" | "]" | "}", _) => depth += 1,
                ("(" | "[" | "{" | ";" | ":", 0) => return before + 1,
                ("(" | "[" | "{", _) => depth -= 1,
                _ => {}
            }
        }
        0
    }

    fn declarator_at(&self, name: usize) -> Option<Declarator> {
        let start = self.start_of(name);
        let (mut all, opener) = (self.split(start), start.wrapping_sub(1));
        let (mut index, mut parameter) = (all.iter().position(|part| part.contains(&name))?, None);
        if self.word(opener) == "(" && self.word(opener.wrapping_sub(1)) != "for" {
            parameter = Some((self.word(opener.wrapping_sub(1)).into(), index));
            (all, index) = (vec![all[index].clone()], 0);
        } else if self.word(opener) == "(" && all.len() > 1 {
            return None;
        }
        let is_first = |&token: &usize| {
            matches!(self.word(token), "*" | "&" | "(")
                || self.is_name(token)
                    && matches!(self.word(token + 1), "=" | "," | ";" | "[" | ")" | "{" | ":")
                || token == name
        };
        let specifiers = all[0].start..all[0].clone().find(is_first)?;
        all[0].start = specifiers.end;
        let named: Vec<_> =
            specifiers.clone().filter(|&token| !QUALIFIERS.contains(&self.word(token))).collect();
        let ty = match named[..] {
            [only] if self.is_name(only) && !matches!(self.word(only), "auto" | "return" | "else") => only,
            _ if named.iter().any(|&token| matches!(self.word(token), "long" | "typedef")) => return None,
            _ => named.into_iter().find(|&token| self.word(token) == "double")?,
        };
        Some(Declarator { specifiers, ty, all, index, parameter })
    }

    /// The declaration of a name on a line, if it is one that can be changed.
    pub fn declarator(&self, line: u32, name: &str) -> Option<Declarator> {
        let breaks = || memchr::memchr_iter(b'\n', &self.text);
        let from = (line as usize).checked_sub(2).map_or(Some(0), |count| breaks().nth(count))?;
        let to = breaks().nth(line.checked_sub(1)? as usize).unwrap_or(self.text.len());
        let tokens = self.tokens.partition_point(|token| token.start < from)
            ..self.tokens.partition_point(|token| token.start < to);
        tokens.filter(|&token| self.word(token) == name).find_map(|token| self.declarator_at(token))
    }

    /// A declaration is split where only some of its names change.
    pub fn lower(&self, declarators: &[&Declarator], edits: &mut Edits) {
        let chosen: BTreeSet<_> = declarators.iter().map(|name| (name.ty, name.index)).collect();
        for Declarator { specifiers, ty, all, .. } in declarators {
            let is_lowered = |index: usize| chosen.contains(&(*ty, index));
            for (index, part) in all.iter().enumerate() {
                let spelt =
                    |token: usize| if token == *ty && is_lowered(index) { "float" } else { self.word(token) };
                if index == 0 {
                    edits.insert(*ty, spelt(*ty).into());
                } else if is_lowered(index) != is_lowered(index - 1) {
                    let blank = if self.tokens[part.start - 1].end == self.tokens[part.start].start {
                        " "
                    } else {
                        ""
                    };
                    edits.insert(
                        part.start - 1,
                        format!("; {}{blank}", specifiers.clone().map(spelt).collect::<Vec<_>>().join(" ")),
                    );
                }
                // As in `(double *)malloc(n * sizeof(double))`.
                if is_lowered(index) && self.word(part.start) == "*" {
                    part.clone()
                        .filter(|&token| self.word(token) == "double")
                        .for_each(|token| _ = edits.insert(token, "float".into()));
                }
            }
        }
    }

    /// Lowers a parameter in each declaration of its function that has no body.
    pub fn lower_in_prototypes(&self, (function, position): &(String, usize), edits: &mut Edits) {
        for name in (1..self.tokens.len())
            .filter(|&token| self.word(token) == function && self.word(token + 1) == "(")
        {
            let has_type = self.word(name - 1) == "*"
                || self.is_name(name - 1) && !matches!(self.word(name - 1), "return" | "else" | "do");
            let parts = self.split(name + 2);
            let is_prototype = has_type && parts.last().is_some_and(|last| self.word(last.end + 1) == ";");
            let part = parts.get(*position).cloned().filter(|_| is_prototype).unwrap_or_default();
            if let Some(ty) = part
                .into_iter()
                .find(|&token| !QUALIFIERS.contains(&self.word(token)))
                .filter(|&token| self.word(token) == "double")
            {
                edits.insert(ty, "float".into());
            }
        }
    }

    /// The edits as ranges of bytes, for a patch.
    pub fn in_bytes(&self, edits: Edits) -> impl Iterator<Item = Edit> {
        edits.into_iter().map(|(token, text)| (self.tokens[token].clone(), text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `None` if a name cannot be lowered. The names are on the last line.
    fn lowered(text: &str, names: &[&str]) -> Option<String> {
        let (source, mut edits) = (Source::new(text.into()), Edits::new());
        let found = names
            .iter()
            .map(|name| source.declarator(text.lines().count() as u32, name))
            .collect::<Option<Vec<_>>>()?;
        source.lower(&found.iter().collect::<Vec<_>>(), &mut edits);
        found
            .iter()
            .flat_map(|declarator| &declarator.parameter)
            .for_each(|parameter| source.lower_in_prototypes(parameter, &mut edits));
        let patch = crate::patch::Patch::default().with("", &source.text, source.in_bytes(edits));
        String::from_utf8(patch.files().next()?.1.into()).ok()
    }

    #[test]
    fn a_declaration_is_split_only_where_the_type_changes() {
        let text = "{ static double a = f(1, 2), b[2] = {1, 2}, c; /* double b */ }";
        assert_eq!(
            lowered(text, &["b"]).unwrap(),
            "{ static double a = f(1, 2); static float b[2] = {1, 2}; static double c; /* double b */ }"
        );
        assert_eq!(lowered(text, &["a", "b", "c"]).unwrap(), text.replacen("double", "float", 1));
        assert_eq!(lowered("real_t x,y;", &["x"]).unwrap(), "float x; real_t y;");
    }

    #[test]
    fn a_parameter_changes_in_its_prototypes_and_not_in_a_call() {
        let text = "int f(double, const double *);\nint g(void) { return f(1, (double *)0); }\nint f(double x, const double *y) { return x; }";
        assert_eq!(lowered(text, &["y"]).unwrap(), text.replace("const double", "const float"));
    }

    #[test]
    fn a_block_from_the_heap_shrinks_with_its_pointer() {
        let text = "double *p = (double *)malloc(n * sizeof(double));";
        assert_eq!(lowered(text, &["p"]).unwrap(), text.replace("double", "float"));
        assert_eq!(lowered("std::vector<double> v(n);", &["v"]).unwrap(), "std::vector<float> v(n);");
    }

    #[test]
    fn what_cannot_be_changed_is_left_alone() {
        for text in [
            "auto x = 1.0;",
            "long double x;",
            "for (double y = 0, x = 1;;) {}",
            "#define x double\nDECLARE(x);",
        ] {
            assert_eq!(lowered(text, &["x"]), None, "{text}");
        }
    }
}
