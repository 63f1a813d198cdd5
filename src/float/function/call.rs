//! Decides what each parameter of a function is for, and which range goes with it. This file is pure.

use super::sampling::Domain;
use crate::failure::{Failure, Result};
use crate::subject::InputRange;
use crate::subject::function::Target;
use crate::subject::function::inputs::{self, Ranges, Reading};
use crate::subject::function::parameters::{self, Passing, USUAL_LENGTH};
use crate::subject::function::range::one_for_each;
use crate::syntax::signature::{Base, Parameter};
use std::num::NonZeroU32;

const LONGEST_ARRAY: f64 = 1e7;
const EXPRESSION_HELP: &str =
    "write a small function that takes numbers and calls it, or give a call in x, y, z and w to --function";

/// What the driver passes for a parameter.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Number(Domain),
    Array {
        elements: Domain,
        is_result: bool,
    },
    /// The arrays' length, where no range is given for it.
    Length,
    /// Memory for the function to write.
    Room {
        is_result: bool,
    },
}

impl Role {
    pub fn is_result(self) -> bool {
        matches!(self, Self::Array { is_result: true, .. } | Self::Room { is_result: true })
    }
}

/// How the driver calls the function.
#[derive(Default)]
pub struct Call {
    pub roles: Vec<Role>,
    /// How many elements each array has.
    pub length: usize,
    pub returns_result: bool,
    /// How many numbers one call gives.
    pub results: usize,
}

/// A struct can take a result, but cannot be an input.
fn passing(function: &str, parameter: &Parameter) -> Result<Passing> {
    Passing::of(parameter)
        .filter(|&passing| parameter.value.base != Base::Composite || passing == Passing::Writable)
        .ok_or_else(|| parameters::unsupported(function, parameter).help(EXPRESSION_HELP))
}

/// The name of an expression's variable.
pub fn variable(index: usize) -> String {
    ["x", "y", "z", "w"].get(index).map_or(format!("x{}", index + 1), |name| name.to_string())
}

impl Call {
    pub fn plan(
        name: &str,
        target: &Target,
        ranges: &[InputRange],
        length: Option<NonZeroU32>,
    ) -> Result<Self> {
        let Some(signature) = &target.signature else {
            let variables: Vec<_> = (0..ranges.len()).map(variable).collect();
            let ranges =
                one_for_each(ranges, &variables).filter(|ranges| !ranges.is_empty()).ok_or_else(|| {
                    Failure::usage("the expression has no range for x, or for another variable")
                        .help("give --range LO:HI once for each variable")
                })?;
            let roles = ranges
                .iter()
                .map(|range| Domain::new(*range, false).map(Role::Number))
                .collect::<Result<_>>()?;
            return Ok(Self { roles, length: 1, returns_result: true, results: 1 });
        };
        let passings = signature
            .parameters
            .iter()
            .map(|parameter| passing(name, parameter))
            .collect::<Result<Vec<_>>>()?;
        let value = |index: usize| &signature.parameters[index].value;
        let writable = inputs::writable(&signature.parameters);
        let returns_result =
            !signature.result.is_void_or_pointer() && (!signature.result.is_integer() || writable.is_empty());
        if passings.is_empty() || !returns_result && writable.is_empty() {
            let lack = if passings.is_empty() { "takes no argument" } else { "gives no number" };
            return Err(Failure::usage(format!("the signature of `{name}` is not supported: it {lack}"))
                .help(EXPRESSION_HELP));
        }

        let reading = Reading::choose(&signature.parameters, ranges, Ranges::Required);
        let fitted =
            reading.as_ref().and_then(|reading| one_for_each(ranges, &reading.names(&signature.parameters)));
        let (Some(Reading { filled, counter, inputs }), Some(ranges)) = (&reading, fitted) else {
            let wanted = reading.as_ref().map_or(&writable, |reading| &reading.inputs);
            let list: Vec<_> = wanted
                .iter()
                .map(|&index| &signature.parameters[index])
                .map(|parameter| format!("{} {}", parameter.written, parameter.name).trim().to_owned())
                .collect();
            return Err(Failure::usage(format!(
                "`{name}` needs one --range for each input, {} in all, but got {}",
                list.len(),
                ranges.len()
            ))
            .help(format!("give --range LO:HI for each of these, in order: {}", list.join(", "))));
        };
        let role = |index: usize| {
            let is_result = !returns_result
                && writable.contains(&index)
                && (*filled == writable.len() || !inputs.contains(&index));
            let range = inputs
                .iter()
                .position(|&input| input == index)
                .map(|at| Domain::new(ranges[at], value(index).is_integer()));
            Ok(match range.transpose()? {
                Some(domain) if passings[index] == Passing::Value => Role::Number(domain),
                Some(elements) => Role::Array { elements, is_result },
                None if *counter == Some(index) => Role::Length,
                None => Role::Room { is_result },
            })
        };
        let mut call = Self {
            roles: (0..passings.len()).map(role).collect::<Result<_>>()?,
            length: 1,
            returns_result,
            results: 0,
        };
        if call.has_arrays() || length.is_some() {
            let longest = counter.and_then(|index| {
                if let Role::Number(domain) = call.roles[index] { Some(domain.high) } else { None }
            });
            let needed = length.map(|length| length.get().into()).or(longest).unwrap_or(USUAL_LENGTH as f64);
            if !(1.0..=LONGEST_ARRAY).contains(&needed) {
                return Err(Failure::usage(format!("the arrays cannot have {needed} elements"))
                    .help("give their length a range within 1:1e7"));
            }
            call.length = needed as usize;
        }
        call.results = usize::from(returns_result)
            + call.length * call.roles.iter().filter(|role| role.is_result()).count();
        Ok(call)
    }

    pub fn has_arrays(&self) -> bool {
        self.roles.iter().any(|role| matches!(role, Role::Array { .. }))
    }

    /// How many of a sample's values a parameter takes.
    pub fn share(&self, role: Role) -> usize {
        match role {
            Role::Number(_) => 1,
            Role::Array { .. } => self.length,
            Role::Length | Role::Room { .. } => 0,
        }
    }

    pub fn width(&self) -> usize {
        self.roles.iter().map(|&role| self.share(role)).sum()
    }

    /// One for each value of a sample.
    pub fn domains(&self) -> Vec<Domain> {
        let each = |&role: &Role| match role {
            Role::Number(domain) | Role::Array { elements: domain, .. } => vec![domain; self.share(role)],
            Role::Length | Role::Room { .. } => Vec::new(),
        };
        self.roles.iter().flat_map(each).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A letter for each parameter's role, and how many results a call has.
    fn plan(code: &str, ranges: usize) -> Result<(String, usize)> {
        let target = Target { signature: Some(parameters::tests::signature(code)), ..Target::default() };
        let call = Call::plan("f", &target, &vec!["1:4".parse().unwrap(); ranges], None)?;
        let letter = |role: &Role| match role {
            Role::Number(_) => 'n',
            Role::Array { .. } => 'a',
            Role::Length => 'l',
            Role::Room { .. } => 'r',
        };
        Ok((call.roles.iter().map(letter).collect(), call.results))
    }

    #[test]
    fn the_number_of_ranges_tells_what_a_pointer_and_a_length_are_for() {
        assert_eq!(plan("double f(const double *, int n);", 1).unwrap(), ("al".into(), 1));
        assert_eq!(plan("double f(const double *, int n);", 2).unwrap(), ("an".into(), 1));
        assert_eq!(plan("void f(double *, int n);", 2).unwrap(), ("an".into(), 4));
        assert_eq!(plan("struct r { double v; }; int f(double, r *);", 1).unwrap(), ("nr".into(), 1));
        assert!(plan("double f(double, double);", 1).is_err());
    }

    #[test]
    fn a_typedef_of_an_integer_is_a_status_and_not_the_result() {
        assert_eq!(plan("typedef int status; status f(double, double *);", 1).unwrap(), ("nr".into(), 1));
        assert_eq!(
            plan("typedef double point_t; point_t f(double, double *);", 1).unwrap(),
            ("nr".into(), 1)
        );
    }
}
