//! What a function's parameters hold, and how they are passed. This file is pure.

use crate::failure::Failure;
use crate::syntax::signature::{Base, Indirection, Parameter};

/// How many elements an array has if nothing says otherwise.
pub const USUAL_LENGTH: usize = 16;

/// What a function can do with an argument.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Passing {
    Value,
    /// It can read an array.
    Readable,
    /// It can write to an array or a variable.
    Writable,
}

impl Passing {
    /// `None` for what no driver could make up: a callback, a string, `void *`, or a pointer to pointers.
    pub fn of(Parameter { value, .. }: &Parameter) -> Option<Self> {
        match (value.base, value.indirection) {
            (Base::Opaque | Base::Void, _) | (Base::Char, Indirection::Pointer) => None,
            (_, Indirection::Pointer) if value.is_const => Some(Self::Readable),
            (_, Indirection::Pointer | Indirection::Reference) if !value.is_const => Some(Self::Writable),
            _ => Some(Self::Value),
        }
    }
}

/// What `--range` calls a parameter. One without a name is `x1`, `x2` and so on.
pub fn input_name(parameters: &[Parameter], index: usize) -> String {
    Some(parameters[index].name.clone()).filter(|name| !name.is_empty()).unwrap_or(format!("x{}", index + 1))
}

pub fn unsupported(function: &str, parameter: &Parameter) -> Failure {
    let name = if parameter.name.is_empty() { String::new() } else { format!(" `{}`", parameter.name) };
    Failure::usage(format!(
        "the signature of `{function}` is not supported: its parameter{name} has the type `{}`",
        parameter.written
    ))
}

/// The integer that says how long the arrays are: by its name, or else the last.
pub fn length_parameter(parameters: &[Parameter]) -> Option<usize> {
    let is_count = |&index: &usize| {
        let parameter = &parameters[index];
        parameter.value.is_integer() && Passing::of(parameter) == Some(Passing::Value)
    };
    let integers = || (0..parameters.len()).filter(is_count);
    let is_named = |&index: &usize| {
        let name = parameters[index].name.to_lowercase();
        name == "n" || ["len", "size", "count", "num"].iter().any(|part| name.contains(part))
    };
    integers().find(is_named).or(integers().next_back())
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::syntax::{self, signature::Signature};

    /// The signature of `f` in some C++.
    pub fn signature(code: &str) -> Signature {
        let file = tempfile::Builder::new().suffix(".cpp").tempfile().unwrap();
        std::fs::write(&file, code).unwrap();
        syntax::declarations(file.path(), &["-xc++"], "f").unwrap().remove(0).signature
    }

    #[test]
    fn a_type_is_known_by_what_it_is_and_not_by_its_name() {
        let types =
            "typedef double point_t; typedef long real; typedef point_t *cursor; typedef const real row[3];";
        let parameters = signature(&format!(
            "{types} void f(const point_t *, cursor, real, row, const real &, point_t &);"
        ))
        .parameters;
        let found: Vec<_> = parameters
            .iter()
            .map(|parameter| (Passing::of(parameter).unwrap(), parameter.value.is_integer()))
            .collect();
        use Passing::*;
        assert_eq!(
            found,
            [
                (Readable, false),
                (Writable, false),
                (Value, true),
                (Readable, true),
                (Value, true),
                (Writable, false)
            ]
        );
    }

    #[test]
    fn strings_callbacks_and_pointers_to_pointers_are_refused_behind_a_typedef_too() {
        let code = "typedef char text; typedef double *row; void f(const text *, row *, void *, double (*)(double), double a[2][2]);";
        assert!(signature(code).parameters.iter().all(|parameter| Passing::of(parameter).is_none()));
    }

    #[test]
    fn the_length_is_found_by_its_name_or_else_comes_last() {
        let length = |code| length_parameter(&signature(code).parameters);
        assert_eq!(length("void f(double *, int count, int stride);"), Some(1));
        assert_eq!(length("void f(int, double *, int, int *);"), Some(2));
    }
}
