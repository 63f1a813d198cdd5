//! What a function's parameters hold, and how they are passed. This file is pure.

use super::Parameter;
use crate::failure::{Failure, Result};

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Real,
    Integer,
    Other,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Passing {
    Value,
    Readable,
    Writable,
}

fn words(ty: &str) -> impl Iterator<Item = &str> {
    ty.split([' ', '*', '&'])
        .filter(|word| !["", "const", "volatile", "restrict", "__restrict"].contains(word))
}

fn shape(ty: &str) -> Shape {
    const INTEGERS: [&str; 10] =
        ["int", "long", "short", "char", "signed", "unsigned", "bool", "_Bool", "size_t", "std::size_t"];
    let is_sized = |word: &str| word.contains("int") && word.ends_with("_t");
    if words(ty).all(|word| INTEGERS.contains(&word) || is_sized(word)) || words(ty).next() == Some("enum") {
        Shape::Integer
    } else if words(ty).all(|word| ["float", "double", "long"].contains(&word)) {
        Shape::Real
    } else {
        Shape::Other
    }
}

pub fn is_integer(ty: &str) -> bool {
    shape(ty) == Shape::Integer
}

/// Fails for what no driver could make up: a callback, a string, `void *`, or a pointer to pointers.
pub fn classify(function: &str, parameter: &Parameter, help: &str) -> Result<(Passing, Shape)> {
    let ty = &parameter.resolved;
    let (base, is_pointer) = (ty.split(['*', '&']).next().unwrap_or(ty), ty.contains('*'));
    let is_const = base.split(' ').any(|word| word == "const");
    let passing = match () {
        () if is_pointer && is_const => Passing::Readable,
        () if is_pointer || ty.contains('&') && !is_const => Passing::Writable,
        () => Passing::Value,
    };
    let is_opaque = ty.contains(['(', '<'])
        || ty.matches('*').count() > 1
        || is_pointer && words(base).eq(["char"])
        || words(base).eq(["void"]);
    if is_opaque { Err(unsupported(function, parameter).help(help)) } else { Ok((passing, shape(base))) }
}

pub fn unsupported(function: &str, parameter: &Parameter) -> Failure {
    let name = if parameter.name.is_empty() { String::new() } else { format!(" `{}`", parameter.name) };
    Failure::usage(format!(
        "the signature of `{function}` is not supported: its parameter{name} has the type `{}`",
        parameter.written
    ))
}

/// The integer that says how long the arrays are: by its name, or else the last.
pub fn length_parameter(parameters: &[Parameter], kinds: &[(Passing, Shape)]) -> Option<usize> {
    let integers = || (0..kinds.len()).filter(|&index| kinds[index] == (Passing::Value, Shape::Integer));
    let is_named = |&index: &usize| {
        let name = parameters[index].name.to_lowercase();
        name == "n" || ["len", "size", "count", "num"].iter().any(|part| name.contains(part))
    };
    integers().find(is_named).or(integers().next_back())
}
