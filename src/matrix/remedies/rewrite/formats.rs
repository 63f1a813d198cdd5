//! Changes the lengths in the formats of `printf`, `scanf` and their kin.

use super::site::{Scope, Site};
use super::width::width_of;
use crate::syntax::{Class, Node, Piece, Type, Width};
use std::ops::Range;

/// One `%` of a format that takes an argument.
#[derive(Debug, PartialEq)]
struct Conversion {
    /// Where its `l`, `z` or the like is, or would be.
    length: Range<usize>,
    letter: u8,
}

/// A call with a literal format, and an argument for each conversion.
struct Formatting<'a> {
    literal: &'a Node,
    conversions: Vec<Conversion>,
    arguments: &'a [Node],
    reads: bool,
}

/// A `*` of `printf` counts as a conversion. `None` if the text is no plain format.
fn conversions(format: &str, reads: bool) -> Option<Vec<Conversion>> {
    let (bytes, mut found, mut at) = (format.as_bytes(), Vec::new(), 0);
    let skip = |at: usize, set: &[u8]| at + bytes[at..].iter().take_while(|byte| set.contains(byte)).count();
    while let Some(percent) = memchr::memchr(b'%', &bytes[at..]).map(|offset| at + offset) {
        let start = skip(percent + 1, b"0123456789.-+ #'*");
        let end = skip(start, b"hlLqjzt");
        let letter = *bytes.get(end).filter(|letter| b"diouxXeEfFgGaAcspnm[%".contains(letter))?;
        let stars = bytes[percent..start].iter().filter(|&&byte| byte == b'*').count();
        found.extend(
            (0..if reads { 0 } else { stars }).map(|_| Conversion { length: start..start, letter: b'*' }),
        );
        if !(b"%m".contains(&letter) || reads && stars > 0) {
            found.push(Conversion { length: start..end, letter });
        }
        at = if letter == b'[' { end + 2 + memchr::memchr(b']', bytes.get(end + 2..)?)? } else { end } + 1;
    }
    Some(found)
}

impl Conversion {
    fn is_integer(&self) -> bool {
        b"diouxX".contains(&self.letter)
    }

    fn is_real(&self) -> bool {
        b"eEfFgGaA".contains(&self.letter)
    }
}

impl<'a> Formatting<'a> {
    fn of(call: &'a Node) -> Option<Self> {
        let (all, reads) = (call.arguments(), call.name.contains("scanf"));
        let is_other_language = ["strftime", "strptime"].contains(&&*call.name);
        all.iter().enumerate().filter(|_| !is_other_language).find_map(|(index, argument)| {
            // libclang names a string by its whole text, with its parts joined.
            let literal = Some(argument.bare()).filter(|literal| literal.name.starts_with('"'))?;
            let (conversions, arguments) = (conversions(&literal.name, reads)?, &all[index + 1..]);
            (!arguments.is_empty() && conversions.len() == arguments.len()).then_some(Self {
                literal,
                conversions,
                arguments,
                reads,
            })
        })
    }

    fn length(&self, conversion: &Conversion) -> &str {
        &self.literal.name[conversion.length.clone()]
    }

    /// The site that gives each conversion the length and the letter that `choose` gives it, if that changes any.
    fn site(&self, scope: &Scope, choose: impl Fn(&Conversion, &Node) -> Option<String>) -> Option<Site> {
        let (mut text, mut token) = (self.literal.name.clone(), String::new());
        for (conversion, argument) in self.conversions.iter().zip(self.arguments).rev() {
            if let Some(ending) = choose(conversion, argument) {
                text.replace_range(conversion.length.start..=conversion.length.end, &ending);
                token = format!("%{}{}", self.length(conversion), char::from(conversion.letter));
            }
        }
        let mut site =
            (text != self.literal.name).then(|| scope.site_of(self.literal, vec![Piece::text(text)]))?;
        site.spot.token = token;
        Some(site)
    }

    /// The length and the letter that an argument needs, unless the conversion fits it.
    fn fitting(&self, conversion: &Conversion, ty: &Type, scope: &Scope) -> Option<String> {
        let is_whole = ty.is_number() && !ty.is_float();
        match conversion {
            _ if self.reads => {}
            _ if conversion.is_integer() && ty.name == "double" => return Some("g".into()),
            _ if conversion.is_real() && is_whole => {
                return Some(if ty.size == 8 { "lld" } else { "d" }.into());
            }
            _ => {}
        }
        Some(format!("{}{}", self.fitting_length(conversion, ty, scope)?, char::from(conversion.letter)))
    }

    fn fitting_length(&self, conversion: &Conversion, ty: &Type, scope: &Scope) -> Option<&'static str> {
        let given = self.length(conversion);
        if conversion.is_real() && ty.is_float() {
            let needed = match (ty.name, self.reads) {
                ("long double", _) => "L",
                ("double", true) => "l",
                _ => "",
            };
            return (given != needed && (self.reads || given == "L" || needed == "L")).then_some(needed);
        }
        let given_size = match given {
            "hh" if self.reads => 1,
            "h" if self.reads => 2,
            "" | "h" | "hh" => 4,
            "l" => scope.file.sizes.long,
            "z" | "t" => scope.file.sizes.pointer,
            _ => 8,
        };
        let is_whole = matches!(ty.class, Class::Integer { .. } | Class::PlainChar | Class::Pointer(_));
        let size = if self.reads { ty.size } else { ty.size.max(4) };
        let needed = ["hh", "h", "", "ll"].get(size.checked_ilog2()? as usize).copied();
        needed.filter(|_| conversion.is_integer() && is_whole && size != given_size)
    }
}

/// Mends the conversions that would fit if `width` were another.
pub fn fit(call: &Node, width: Width, scope: &Scope) -> Option<Site> {
    let formatting = Formatting::of(call)?;
    formatting.site(scope, |conversion, argument| {
        let ty = if formatting.reads { argument.uncast().ty.element()? } else { &*argument.ty };
        let of_argument = match ty.class {
            Class::Pointer(_) => Width::Pointer,
            Class::Integer { width, .. } if formatting.reads => width,
            _ => match argument.bare().ty.class {
                Class::Integer { width: Width::Pointer, .. } => Width::Pointer,
                Class::Integer { width: Width::Long, .. } if ty.size == 4 => Width::Long,
                _ => width_of(argument, scope),
            },
        };
        let blamed = match (formatting.length(conversion), of_argument) {
            _ if !conversion.is_integer() || ty.is_float() => Width::Fixed,
            ("l", _) | (_, Width::Long) => Width::Long,
            ("z" | "t", _) | (_, Width::Pointer) => Width::Pointer,
            _ => Width::Fixed,
        };
        formatting.fitting(conversion, ty, scope).filter(|_| blamed == width)
    })
}

/// `%ld` becomes `%d`, for a program whose `long` has become `int`.
pub fn shorten(call: &Node, scope: &Scope) -> Option<Site> {
    let formatting = Formatting::of(call)?;
    formatting.site(scope, |conversion, _| {
        (conversion.is_integer() && formatting.length(conversion) == "l")
            .then(|| char::from(conversion.letter).into())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listed(format: &str, reads: bool) -> Option<String> {
        let describe =
            |found: &Conversion| format!("{}{} ", &format[found.length.clone()], char::from(found.letter));
        Some(conversions(format, reads)?.iter().map(describe).collect())
    }

    #[test]
    fn each_conversion_that_takes_an_argument_is_listed() {
        assert_eq!(listed("100%% %-8ld %.*Lf %zu", false).unwrap(), "ld * Lf zu ");
        assert_eq!(listed("%*d %[]%d] %hhx", true).unwrap(), "[ hhx ");
    }

    #[test]
    fn other_text_is_no_format() {
        for text in ["%1$d", "50%", "%Y", "%[", "%é"] {
            assert_eq!(listed(text, true), None, "{text}");
        }
    }
}
