//! Writes the C that calls a function: its arguments, the call, and the file around them. An analysis adds
//! what fills the arguments and what takes the results. This file is pure.

use super::{Target, is_header};
use crate::subject::Driver;
use crate::syntax::signature::{Indirection, Parameter, Signature};
use std::path::PathBuf;

/// The arguments of a call, as C expressions in order.
#[derive(Default)]
pub struct Arguments(pub Vec<String>);

impl Arguments {
    /// Passes a variable, which is an array if it has `elements`, and returns its declaration. Without a
    /// parameter it is a `double`.
    pub fn declare(
        &mut self,
        parameter: Option<&Parameter>,
        variable: &str,
        elements: Option<usize>,
    ) -> String {
        let is_pointer = parameter.is_some_and(|parameter| parameter.value.is_pointer());
        self.0.push(format!("{}{variable}", if elements.is_some() && !is_pointer { "*" } else { "" }));
        let bounds = elements.map_or(String::new(), |count| format!("[{count}]"));
        format!("{} {variable}{bounds}", element_type(parameter))
    }

    /// The call of the pointer that [`pointer_to`] declares, or else of `callee` itself.
    pub fn call(&self, callee: Option<&str>) -> String {
        format!("{}({})", callee.unwrap_or("errflow_function"), self.0.join(", "))
    }
}

/// The type of the variable, or of the array's elements, that is passed for a parameter.
pub fn element_type(parameter: Option<&Parameter>) -> String {
    match parameter.map(|parameter| (parameter.value.indirection, &parameter.written)) {
        None => "double".into(),
        Some((Indirection::None, ty)) => format!("__typeof_unqual__({ty})"),
        Some((Indirection::Pointer, ty)) => format!("__typeof_unqual__(*({ty})0)"),
        Some((Indirection::Reference, ty)) => format!("__remove_cvref({ty})"),
    }
}

/// A volatile pointer keeps the call from being inlined, or taken for a built-in function of that name.
pub fn pointer_to(function: &str) -> String {
    format!("__typeof__(&{function}) volatile errflow_function = &{function};\n")
}

/// The directive that has what follows blamed on the function's name.
pub fn line_directive(signature: &Signature) -> String {
    format!("#line {} {}\n", signature.place.line, quoted(&signature.place.file))
}

/// A C string literal.
pub fn quoted(text: &str) -> String {
    let escape = |byte: u8| {
        if byte.is_ascii_alphanumeric() { char::from(byte).into() } else { format!("\\{byte:03o}") }
    };
    format!("\"{}\"", text.bytes().map(escape).collect::<String>())
}

impl Target {
    /// `code` calls the function, which is declared before it, as are the marks.
    pub fn driver(&self, main: &'static str, code: &str) -> Driver {
        // An `#include` knows no escapes, so a name with a quote in it takes the other brackets.
        let include = |file: &PathBuf| match file.to_string_lossy() {
            file if file.contains('"') => format!("#include <{file}>\n"),
            file => format!("#include \"{file}\"\n"),
        };
        let includes: String = self.includes.iter().map(include).collect();
        Driver {
            main,
            glue: format!(
                "#define main errflow_subject_main\n{includes}#undef main\n#include <errflow.h>\n{code}"
            ),
            is_cxx: self.is_cxx,
            for_rust: self.for_rust.clone(),
            includes: self.includes.last().filter(|file| !is_header(file)).cloned(),
            help: "this signature or expression is not supported; write a small function that takes numbers and gives one",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::subject::function::parameters::tests::signature;

    #[test]
    fn an_array_is_passed_whole_to_a_pointer_and_by_its_first_element_to_a_reference() {
        let (parameters, mut arguments) =
            (signature("void f(const int *, float &, float);").parameters, Arguments::default());
        let declared = arguments.declare(parameters.first(), "a", Some(4));
        arguments.declare(parameters.get(1), "b", Some(1));
        arguments.declare(parameters.get(2), "c", None);
        assert_eq!(
            [declared, arguments.call(Some("f"))],
            ["__typeof_unqual__(*(const int *)0) a[4]", "f(a, *b, c)"]
        );
    }

    #[test]
    fn no_name_can_end_its_string_literal() {
        assert_eq!(quoted("a\"\\\n"), r#""a\042\134\012""#);
    }
}
