//! Writes probes into the text, which leave it doing what it did and count what mutants would do. No I/O.

use crate::mutate::building::placement::{Trial, TrialId};
use crate::mutate::source::outline::{
    ARITHMETIC, AnchorId, COMPARISONS, Edit, FileId, Form, Operation, Outline, Role, Scalar, TableId,
};
use crate::syntax::tokens::{evaluate, flatten, holds};
use crate::syntax::{Piece, Splice};
use std::ops::Range;

/// Something that the survey counts: the runs of an anchor, the uses of a table, or a mutant's infections.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Probe {
    Anchor(FileId, AnchorId),
    Table(FileId, TableId),
    Infection(TrialId),
}

/// A probe's number in the program, which is also the tag of its text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProbeId(pub usize);

/// The probes of a survey. Lower numbers than theirs are those in objects that an earlier campaign left.
#[derive(Default)]
pub struct Probes {
    first: usize,
    list: Vec<Probe>,
}

impl Probes {
    pub fn starting_at(first: usize) -> Self {
        Self { first, list: Vec::new() }
    }

    /// Gives the first number that is free.
    pub fn end(&self) -> usize {
        self.first + self.list.len()
    }

    pub fn add(&mut self, probe: Probe) -> ProbeId {
        self.list.push(probe);
        ProbeId(self.end() - 1)
    }

    pub fn get(&self, id: ProbeId) -> Option<Probe> {
        self.list.get(id.0.checked_sub(self.first)?).copied()
    }

    pub fn all(&self) -> impl Iterator<Item = (ProbeId, Probe)> {
        (self.first..).map(ProbeId).zip(self.list.iter().copied())
    }
}

impl std::ops::Index<ProbeId> for Probes {
    type Output = Probe;

    fn index(&self, id: ProbeId) -> &Probe {
        &self.list[id.0 - self.first]
    }
}

impl Probe {
    pub fn file(self, trials: &[Trial]) -> FileId {
        match self {
            Self::Anchor(file, _) | Self::Table(file, _) => file,
            Self::Infection(mutant) => trials[mutant].edit.file,
        }
    }
}

fn hit(ProbeId(probe): ProbeId, is_infected: &str) -> String {
    format!("errflow_hit({probe}, {is_infected})")
}

fn wrap(probe: ProbeId, range: Range<usize>, before: String, after: &str) -> Splice {
    let (before, source, after) = (Piece::text(before), Piece::Source(range.clone()), Piece::text(after));
    Splice { range, pieces: vec![Piece::Enter(probe.0), before, source, after, Piece::Leave] }
}

/// Counts how often an anchor is reached.
pub fn execution(outline: &Outline, anchor: AnchorId, probe: ProbeId) -> Option<Splice> {
    let (anchor, hit) = (&outline.anchors[anchor], hit(probe, "1"));
    Some(match anchor.form {
        Form::Element(..) => return None,
        Form::Statement => wrap(probe, anchor.range.clone(), format!("{{ {hit}; "), " }"),
        Form::Declaration | Form::Gap => wrap(probe, anchor.range.clone(), format!("{hit}; "), ""),
        // The cast keeps `0` a null pointer.
        Form::Initialiser(variable) => wrap(
            probe,
            anchor.range.clone(),
            format!("({hit}, (__typeof__({}))(", outline.variables[variable]),
            "))",
        ),
        Form::Condition | Form::Effect | Form::Operand => {
            wrap(probe, anchor.range.clone(), format!("({hit}, "), ")")
        }
    })
}

fn binds_tightly(operator: &str) -> bool {
    !["+", "-", "==", "!="].contains(&operator)
}

/// A way in which a probe can see one mutant's infection.
pub enum Test<'a> {
    /// It compares both results of one operation, from the same operands.
    Operation(&'a Operation),
    /// It compares both values of a run of operators that the edit regroups, or of an expression that it replaces.
    Chain(Range<usize>),
}

pub fn test_for<'a>(outline: &'a Outline, edit: &Edit) -> Option<Test<'a>> {
    if let Some(expression) = outline.expression(&edit.range).filter(|expression| !expression.is_constant) {
        // Reals that compare equal may still differ in sign.
        let is_exact = expression.scalar.is_some_and(|scalar| scalar != Scalar::Real);
        let is_constant = evaluate(edit.replacement.trim()).is_some()
            || ["true", "false"].contains(&edit.replacement.trim());
        return (expression.is_pure && is_exact && is_constant).then(|| Test::Chain(edit.range.clone()));
    }
    let operation = outline.token(&edit.range)?.operation.as_ref()?;
    let is_operator = edit.range == operation.operator;
    let is_comparison = |operator: &str| operator.contains(['<', '>', '=']);
    let original = outline.words(&operation.operator);
    let is_known = ARITHMETIC.iter().chain(&COMPARISONS).any(|known| *known == edit.replacement);
    // `a+-b` would become `a--b`.
    let fuses = ["+", "-"].iter().any(|sign| {
        edit.replacement.ends_with(sign) && outline.text[edit.range.end..].starts_with(sign.as_bytes())
    });
    match &operation.chain {
        _ if !is_operator => evaluate(&edit.replacement).map(|_| Test::Operation(operation)),
        _ if !is_known || fuses || is_comparison(&original) != is_comparison(&edit.replacement) => None,
        Some(chain) if binds_tightly(&original) != binds_tightly(&edit.replacement) => (chain.is_harmless
            && !["/", "%"].contains(&&*edit.replacement))
        .then(|| Test::Chain(chain.range.clone())),
        _ => Some(Test::Operation(operation)),
    }
}

fn flat(code: &[u8]) -> String {
    flatten(code).unwrap_or_else(|| String::from_utf8_lossy(code).into())
}

pub fn chain(outline: &Outline, range: Range<usize>, edit: &Edit, probe: ProbeId) -> Splice {
    let (original, mutated) =
        (flat(&outline.text[range.clone()]), flat(&edit.applied(&outline.text, range.clone())));
    let role = outline.expression(&edit.range).map(|expression| expression.role);
    let truth = if matches!(role, Some(Role::Condition | Role::LoopCondition)) { "!" } else { "" };
    let differs = format!("{truth}({original}) != {truth}({})", mutated.trim());
    wrap(probe, range, format!("({}, ", hit(probe, &differs)), ")")
}

/// Tests all the mutants of one operation, as in `({ l = L; r = R; hit(l + r != l * r); l + r; })`.
pub fn operation(outline: &Outline, operation: &Operation, mutants: &[(ProbeId, &Edit)]) -> Splice {
    let (ProbeId(first), _) = mutants[0];
    let mut pieces = vec![Piece::Enter(first), Piece::text("__extension__({ ")];
    let names = [0, 1].map(|side| format!("errflow_{}_{side}", operation.operator.start));
    for (operand, name) in operation.operands.iter().zip(&names).filter(|(operand, _)| !operand.is_constant) {
        // The sign turns a bit-field into a number.
        let (keyword, sign) =
            (if outline.is_cxx { "auto" } else { "__auto_type" }, if operand.is_number { "+" } else { "" });
        let declaration = Piece::text(format!("{keyword} {name} = {sign}("));
        pieces.extend([declaration, Piece::Source(operand.range.clone()), Piece::text("); ")]);
    }
    let operand = |side: usize, edit: Option<&Edit>| {
        let range = operation.operands[side].range.clone();
        match edit.filter(|edit| holds(&range, &edit.range)) {
            _ if !operation.operands[side].is_constant => names[side].clone(),
            Some(edit) => format!("({})", flat(&edit.applied(&outline.text, range))),
            None => format!("({})", flat(&outline.text[range])),
        }
    };
    let operator = outline.words(&operation.operator);
    let original = format!("({} {operator} {})", operand(0, None), operand(1, None));
    for &(probe, edit) in mutants {
        let operator = if edit.range == operation.operator { &edit.replacement } else { &operator };
        let right = operand(1, Some(edit));
        let mutated = format!("({} {operator} {right})", operand(0, Some(edit)));
        let differs = match (operation.is_float, &**operator) {
            // The reciprocal tells the two zeros apart.
            (true, _) => format!("{original} != {mutated} || 1 / {original} != 1 / {mutated}"),
            (false, "/" | "%") => format!("{right} == 0 || {right} == -1 || {original} != {mutated}"),
            _ => format!("{original} != {mutated}"),
        };
        pieces.extend([Piece::Enter(probe.0), Piece::text(hit(probe, &differs) + "; "), Piece::Leave]);
    }
    // The lines that it spanned stay, for `__LINE__`.
    let line = outline.line_of(operation.range.end);
    pieces.extend([Piece::text(format!("{original}; }})\n#line {line}\n")), Piece::Leave]);
    Splice { range: operation.range.clone(), pieces }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mutate::source::walk::tests::{edit, outline};

    #[test]
    fn an_edit_that_regroups_is_tested_on_its_whole_chain_unless_it_could_trap() {
        let outline = outline("int f(int a, int b, int c) { return a - b + c; }");
        let test = |replacement| test_for(&outline, &edit(&outline, "+", replacement));
        assert!(matches!(test("-"), Some(Test::Operation(_))));
        assert!(matches!(test("*"), Some(Test::Chain(range)) if outline.words(&range) == "a - b + c"));
        assert!(test("/").is_none() && test("<").is_none());
    }

    #[test]
    fn a_condition_is_evaluated_twice_only_if_it_is_known_to_have_no_effect() {
        let has_test = |condition: &str| {
            let outline = outline(&format!(
                "int f(int *p, __builtin_va_list list) {{ if ({condition}) return 1; return 2; }}"
            ));
            test_for(&outline, &edit(&outline, condition, "0")).is_some()
        };
        let conditions =
            ["p && *p > 3", "__atomic_sub_fetch(p, 1, 0) == 0", "__builtin_va_arg(list, char *)", "--*p"];
        assert_eq!(conditions.map(has_test), [true, false, false, false]);
    }

    #[test]
    fn a_probe_evaluates_each_operand_once_and_never_divides_by_zero() {
        let outline = outline("int g(void); int f(int a) { return a * g(); }");
        let edit = edit(&outline, "*", "/");
        let Some(Test::Operation(product)) = test_for(&outline, &edit) else { panic!("it has no test") };
        let splice = operation(&outline, product, &[(ProbeId(3), &edit)]);
        let text =
            String::from_utf8(crate::syntax::Spliced::new("", &outline.text, vec![&splice]).text).unwrap();
        assert_eq!(text.matches("g()").count(), 1);
        assert!(text.contains(&format!("errflow_hit(3, errflow_{}_1 == 0 ||", edit.range.start)), "{text}");
    }
}
