//! Marks the calls of fmt, `std::format` and the loggers that are built on them, before they are inlined.
//!
//! These take their arguments by reference and hide their types, and later read a number's bits.
//! Only the outermost call still shows the format, the arguments and the user's line together.

use super::effects::is_among;
use super::{Builder, Module, Value};

/// A style says how a format marks its fields.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Style {
    Braces,
    Percent,
    /// The format is not in sight.
    Unknown,
}

/// A mark takes a `Style`, and an address and a length for the format and for each argument.
pub const MARK: &str = "errflow_mark_format";

/// The name of a function in fmt's namespace, without that and its version.
fn name_in_fmt(symbol: &str) -> Option<&str> {
    let (_, rest) = symbol.strip_prefix("_ZN3fmt")?.split_at_checked(1)?;
    let version = symbol["_ZN3fmt".len()..].chars().next()?.to_digit(10)?;
    rest.get(version as usize..)
}

/// How a function's format marks its fields, if it is a template that formats its last arguments.
fn style_of(symbol: &str) -> Option<Style> {
    let name = name_in_fmt(symbol).unwrap_or_default();
    let takes_format =
        symbol.starts_with("_Z") && (symbol.contains("format_string") || symbol.contains("7fstring"));
    if is_among(name, "6printfI* 7fprintfI* 7sprintfI*") {
        Some(Style::Percent)
    } else if is_among(name, "9to_stringI*") || symbol.contains("16make_format_argsI") {
        Some(Style::Unknown)
    } else {
        (takes_format && !symbol.contains("14formatted_size")).then_some(Style::Braces)
    }
}

/// Whether a function is part of the way from such a call to the text.
fn is_inside(function: Value) -> bool {
    let symbol = function.name();
    style_of(&symbol).is_some()
        || is_among(&symbol, "_ZN3fmt* _ZNSt8__format* _ZN6spdlog*") && !symbol.contains("9formatterI")
}

pub fn mark(module: &Module) {
    let builder = Builder::new(module);
    for function in module.functions() {
        let Some(style) = style_of(&function.name()) else { continue };
        let is_outermost =
            |call: &Value| call.is_call() && call.callee() == function && !is_inside(call.block().function());
        for call in function.users().into_iter().filter(is_outermost) {
            let Some(words) = format_and_arguments(call, style) else { continue };
            let arguments = [vec![module.context.int(32).integer(style as u32)], words].concat();
            let types: Vec<_> = arguments.iter().map(|argument| argument.ty()).collect();
            let mark =
                module.declare(&format!("{MARK}.{}", types.len()), module.context.void().function(&types));
            builder.go_before(call);
            builder.call(mark, &arguments);
        }
    }
}

/// The address and the length of the format, and then those of each argument.
fn format_and_arguments(call: Value, style: Style) -> Option<Vec<Value>> {
    let (arguments, context) = (call.arguments(), call.ty().context());
    let reference =
        |index: usize| Some([arguments[index], context.int(64).integer(call.referred_size(index)?)]);
    let first = (0..arguments.len()).rev().take_while(|&index| reference(index).is_some()).last()?;
    let mut references: Vec<_> = (first..arguments.len()).filter_map(reference).collect();
    let is_view =
        |[text, length]: &[Value; 2]| text.ty().is_plain_pointer() && length.ty() == context.int(64);
    let view = match arguments[..first] {
        [.., x, y] => [[x, y], [y, x]].into_iter().find(is_view),
        _ => None,
    };
    let format = match style {
        Style::Unknown => [context.pointer().zero(), context.int(64).zero()],
        Style::Braces => view?,
        // Older versions take a reference to the literal.
        Style::Percent => view.or_else(|| references[0][0].as_text().map(|_| references.remove(0)))?,
    };
    Some([format].into_iter().chain(references).flatten().collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_formatting_function_is_known_by_its_name_or_by_the_type_of_its_format() {
        for (symbol, expected) in [
            ("_ZN3fmt2v95printIJdEEEvNS0_19basic_format_stringIcJDpT_EEEDpOS4_", Some(Style::Braces)),
            ("_ZN3fmt3v117printlnIJdEEEvNS0_7fstringIJDpT_EE1tEDpOS3_", Some(Style::Braces)),
            (
                "_ZSt6formatIJdEENSt7__cxx1112basic_stringIcEESt19basic_format_stringIcJDpT_EE",
                Some(Style::Braces),
            ),
            ("_ZN3fmt3v106printfIJdEEEiNS0_17basic_string_viewIcEEDpRKT_", Some(Style::Percent)),
            ("_ZN3fmt2v99to_stringIdLi0EEENSt7__cxx1112basic_stringIcEERKT_", Some(Style::Unknown)),
            ("_ZN3fmt2v914formatted_sizeIJdEEEmNS0_19basic_format_stringIcJDpT_EEE", None),
            ("parse_format_string", None),
            ("_ZN3fmt", None),
        ] {
            assert_eq!(style_of(symbol), expected, "{symbol}");
        }
    }
}
