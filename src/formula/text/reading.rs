//! Reads a formula from a line of C, C++, Fortran or Rust, without types. It serves for rules and for
//! hints; a repair takes its formula from the syntax tree.

use crate::formula::{Expr, Op};
use std::ops::Range;

const LONGEST_LINE: usize = 400;

/// A formula within a line.
pub struct Found {
    pub formula: Expr,
    /// The text of each variable.
    pub names: Vec<String>,
    /// Its bytes in the line.
    pub range: Range<usize>,
    /// Each operation, with the byte at which its sign or name stands.
    pub operations: Vec<(usize, Expr)>,
}

struct Reader<'a> {
    line: &'a str,
    at: usize,
    names: Vec<String>,
    operations: Vec<(usize, Expr)>,
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// A function of libm, by its name in any of the languages.
fn function(name: &str) -> Option<Op> {
    let name = name.rsplit("::").next()?.to_ascii_lowercase();
    Op::function(match &*name {
        "ln" => "log",
        "ln_1p" => "log1p",
        "exp_m1" => "expm1",
        "powi" | "powf" => "pow",
        "mul_add" => "fma",
        // Fortran's names for double precision.
        name => name.strip_prefix('d').unwrap_or(name),
    })
}

impl<'a> Reader<'a> {
    /// Skips blanks, and gives what follows.
    fn rest(&mut self) -> &'a str {
        self.at = self.line.len() - self.line[self.at..].trim_start().len();
        &self.line[self.at..]
    }

    fn eat(&mut self, token: &str) -> bool {
        let is_there = self.rest().starts_with(token);
        self.at += if is_there { token.len() } else { 0 };
        is_there
    }

    fn note(&mut self, at: usize, op: Op, operands: Vec<Expr>) -> Option<Expr> {
        let expr = (operands.len() == op.arity()).then(|| Expr::apply(op, operands))?;
        self.operations.push((at, expr.clone()));
        Some(expr)
    }

    /// Operands joined by these operators, from left to right.
    fn chain(&mut self, ops: [Op; 2], operand: fn(&mut Self) -> Option<Expr>) -> Option<Expr> {
        let mut left = operand(self)?;
        loop {
            let rest = self.rest();
            let is_operator =
                |op: &Op| rest.starts_with(op.name()) && !rest[1..].starts_with(['=', '/', '*']);
            let Some(op) = ops.into_iter().find(is_operator) else { return Some(left) };
            let at = self.at;
            self.at += 1;
            let right = operand(self)?;
            left = self.note(at, op, vec![left, right])?;
        }
    }

    fn sum(&mut self) -> Option<Expr> {
        self.chain([Op::Add, Op::Sub], |reader| reader.chain([Op::Mul, Op::Div], Self::factor))
    }

    fn factor(&mut self) -> Option<Expr> {
        if self.eat("-") {
            return Some(-self.factor()?);
        }
        let mut base = self.primary()?;
        while let Some((op, length)) = self.method() {
            let at = self.at + 1;
            self.at += length;
            let arguments = self.arguments()?;
            base = self.note(at, op, [vec![base], arguments].concat())?;
        }
        if !self.eat("**") {
            return Some(base);
        }
        let (at, power) = (self.at - 2, self.factor()?);
        self.note(at, Op::Pow, vec![base, power])
    }

    /// The function that follows as a method does in Rust, and the length of its dot and name.
    fn method(&self) -> Option<(Op, usize)> {
        let (name, _) = self.line[self.at..].strip_prefix('.')?.split_once('(')?;
        Some((function(name)?, name.len() + 1))
    }

    fn arguments(&mut self) -> Option<Vec<Expr>> {
        let mut arguments = Vec::new();
        self.eat("(").then_some(())?;
        while !self.eat(")") {
            (arguments.is_empty() || self.eat(",")).then_some(())?;
            arguments.push(self.sum()?);
        }
        Some(arguments)
    }

    fn primary(&mut self) -> Option<Expr> {
        let (rest, start) = (self.rest(), self.at);
        if self.eat("(") {
            return self.sum().filter(|_| self.eat(")"));
        } else if rest.trim_start_matches('.').starts_with(|c: char| c.is_ascii_digit()) {
            return self.number();
        }
        let length = rest.find(|c| !is_word(c) && c != ':').unwrap_or(rest.len());
        self.at += Some(rest[..length].trim_end_matches(':').len()).filter(|&length| length > 0)?;
        if let Some(op) = function(&rest[..length]).filter(|_| rest[length..].trim_start().starts_with('(')) {
            let arguments = self.arguments()?;
            return self.note(start, op, arguments);
        }
        self.skip_selectors()?;
        let name = &self.line[start..self.at];
        let index = self.names.iter().position(|known| known == name).unwrap_or(self.names.len());
        self.names.extend((index == self.names.len()).then(|| name.into()));
        Some(Expr::variable(index))
    }

    /// Passes over subscripts, members and the arguments of other functions.
    fn skip_selectors(&mut self) -> Option<()> {
        while self.method().is_none() {
            let rest = &self.line[self.at..];
            if let Some(member) = ["->", ".", "%"].iter().find_map(|mark| rest.strip_prefix(mark)) {
                self.at = self.line.len() - member.trim_start_matches(is_word).len();
            } else if rest.starts_with(['(', '[']) {
                let mut depth = 0;
                self.at += 1 + rest.find(|c| {
                    depth += i32::from("([".contains(c)) - i32::from(")]".contains(c));
                    depth == 0
                })?;
            } else {
                break;
            }
        }
        Some(())
    }

    fn number(&mut self) -> Option<Expr> {
        let start = self.at;
        while let Some(c) = self.line[self.at..].chars().next().filter(|_| self.method().is_none()) {
            let is_exponent = "+-".contains(c) && self.line[start..self.at].ends_with(['e', 'E', 'd', 'D']);
            if !is_word(c) && c != '.' && !is_exponent {
                break;
            }
            self.at += 1;
        }
        let text = self.line[start..self.at].to_ascii_lowercase();
        Expr::real(text.split(['_', 'f', 'l']).next()?.replace('d', "e").parse().ok()?)
    }
}

/// Reads a formula that errflow itself holds, in the variables `a` to `d`.
pub fn template(text: &str) -> Expr {
    let names = ["a", "b", "c", "d"].map(String::from).into();
    let mut reader = Reader { line: text, at: 0, names, operations: Vec::new() };
    let formula = reader.sum().filter(|_| reader.rest().is_empty() && reader.names.len() == 4);
    formula.expect("unit tests read each of errflow's own formulas")
}

/// The whole formulas of a line, each before those within its calls and subscripts.
pub fn formulas_in(line: &str) -> Vec<Found> {
    let read = |start: usize| {
        let before = line[..start].trim_end();
        let is_start = before.ends_with(['=', '(', ',', '?', ':', '<', '>', '{']) && !before.ends_with("->")
            || before.ends_with("return")
            || before.is_empty();
        let mut reader = Reader { line, at: start, names: Vec::new(), operations: Vec::new() };
        let formula =
            (is_start && !line[start..].starts_with(char::is_whitespace)).then(|| reader.sum())??;
        let is_end = reader.rest().is_empty()
            || reader.rest().starts_with([';', ')', ',', '?', ':', '<', '>', '=', '}', '!', '/']);
        // Whether a quotient of two numbers is one of integers cannot be told here.
        let is_doubtful = |part: &Expr| part.op() == Some(Op::Div) && part.variables().is_empty();
        let range = start..line[..reader.at].trim_end().len();
        (is_end && !formula.parts().iter().any(is_doubtful)).then_some(Found {
            formula,
            names: reader.names,
            range,
            operations: reader.operations,
        })
    };
    line.char_indices()
        .filter(|_| line.len() <= LONGEST_LINE)
        .filter_map(|(start, _)| read(start))
        .filter(|found| found.formula.size() > 1)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_language_gives_the_same_formula() {
        for (line, name) in [
            ("  y = std::exp(p->x[i + 1]) - pow(p->x[i + 1], 2) * 1e-1f; // é", "p->x[i + 1]"),
            ("y = DEXP(v(i, j)) - v(i, j)**2 * 1.0d-1 ! why", "v(i, j)"),
            ("let y = self.x.exp() - self.x.powi(2) * 0.1_f64;", "self.x"),
        ] {
            let found = formulas_in(line).remove(0);
            assert_eq!(
                (found.formula, found.names),
                (template("exp(a) - pow(a, 2) * 0.1"), vec![name.into()])
            );
        }
    }

    #[test]
    fn a_fragment_of_a_formula_is_not_taken_for_one() {
        assert!(
            ["q / (int)a - b;", "y = a - b &", "y = 1 / 2 - a;", "((((", "a[é"]
                .iter()
                .all(|line| formulas_in(line).is_empty())
        );
    }
}
