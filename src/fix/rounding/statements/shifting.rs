//! Repairs a variance, a covariance or a slope that is computed from sums in one pass, by measuring the data
//! from their first value. That is done only if algebra shows that the formula does not depend on the origin.

use super::accumulation::{Accumulation, head_of, is_zero};
use crate::fix::proposal::Proposal;
use crate::fix::results::Method;
use crate::fix::rounding::formulas::replacing;
use crate::fix::rounding::lifting::{Lifter, Site};
use crate::fix::source::{Access, Function, Variable, same};
use crate::formula::{Expr, Op, are_equal};
use crate::patch::Edit;
use crate::syntax::tokens::holds;
use crate::syntax::{Kind, Node};

/// An operand of the formula that is a sum of data, or of products of two.
struct Moment<'a> {
    leaf: usize,
    variable: Variable<'a>,
    sum: Accumulation<'a>,
    factors: Vec<&'a Node>,
}

/// How often a loop has run.
struct Count {
    /// The text of the number of its turns, once it has ended.
    total: String,
    /// What is true in its first turn only.
    is_first: String,
}

/// The one statement that changes a variable, if that starts at zero and stands directly in a loop's body.
fn only_step<'a>(function: &Function<'a>, variable: Variable<'a>, site: &Site) -> Option<&'a Node> {
    let writes = function.writes(variable);
    let step = *writes.iter().rfind(|write| write.range.end <= site.root.range.start)?;
    let outer =
        function.loops_around(step).next().filter(|outer| outer.range.end <= site.root.range.start)?;
    let is_direct = function
        .parent(step)
        .is_some_and(|block| block.kind == Kind::Block && outer.children.iter().any(|it| same(it, block)));
    let start =
        function.definition(variable, outer).filter(|definition| is_zero(function, definition.value))?;
    let span = function.between(start.node, site.root);
    let is_only = writes.iter().filter(|write| holds(&span, &write.range)).count() == 1;
    // The loop must have run, and just once, since the variable was zero.
    let is_sibling = function
        .parent(outer)
        .is_some_and(|block| holds(&block.range, &site.root.range) && holds(&block.range, &start.node.range));
    (is_direct && is_only && is_sibling).then_some(step)
}

fn moment<'a>(lifter: &Lifter<'a>, site: &Site<'a>, leaf: usize) -> Option<Moment<'a>> {
    let function = lifter.function;
    let variable = function.variable(site.leaves[leaf].node).filter(|_| !site.leaves[leaf].is_foreign)?;
    let sum = Accumulation::of(function, only_step(function, variable, site)?)
        .filter(|sum| !sum.is_subtracted && sum.later_terms(function).is_empty())?;
    let factors = match lifter.operation(sum.term.bare()) {
        Some((Op::Mul, factors)) => factors,
        Some((Op::Pow, operands)) if lifter.number(operands[1]) == Some(2.0) => vec![operands[0]; 2],
        _ => vec![sum.term],
    };
    Some(Moment { leaf, variable, sum, factors })
}

/// The ways to tell the turns of a loop: by its own head, or by a counter in its body.
fn counts<'a>(function: &Function<'a>, site: &Site<'a>, outer: &'a Node, first: &Node) -> Vec<Count> {
    let source = function.source;
    let is_increment = |node: &Node| node.is_step() && node.name == "++";
    let by_head = head_of(outer).and_then(|[start, test, step]| {
        let (index, bound) =
            test.bare().operands().filter(|_| test.bare().name == "<" && is_increment(step))?;
        let index =
            function.variable(index).filter(|index| function.variable(&step.children[0]) == Some(*index))?;
        let first_value = start
            .operands()
            .filter(|(target, _)| start.is_assignment() && function.variable(target) == Some(index));
        let declared =
            || function.initialiser(index).filter(|_| holds(&start.range, &index.declaration.range));
        let body = outer.children.last()?.range.clone();
        let is_plain = is_zero(function, first_value.map(|(_, value)| value).or_else(declared)?)
            && !bound.bare().ty.is_float()
            && function.writes(index).iter().all(|write| !holds(&body, &write.range))
            && function.is_steady(bound, outer.range.start..site.root.range.start, None);
        is_plain.then_some(Count {
            total: source.spelling(bound.uncast())?,
            is_first: format!("{} == 0", index.name()),
        })
    });
    let by_counter = site.leaves.iter().filter_map(|leaf| {
        let counter = function.variable(leaf.node.uncast())?;
        let step = only_step(function, counter, site).filter(|step| is_increment(step))?;
        let is_first = format!("{} == {}", counter.name(), u8::from(step.range.start < first.range.start));
        function
            .loops_around(step)
            .next()
            .is_some_and(|its| same(its, outer))
            .then(|| Count { total: counter.name().into(), is_first })
    });
    by_head.into_iter().chain(by_counter).collect()
}

/// Whether the formula stays the same if each kind of data is measured from another origin.
fn is_invariant(
    function: &Function,
    site: &Site,
    moments: &[Moment],
    data: &[String],
    count: &Count,
) -> Option<bool> {
    let text = |node: &Node| function.source.spelling(node.uncast());
    let turns = Expr::variable(site.leaves.len());
    let operand = |index: usize| {
        if text(site.leaves[index].node) == Some(count.total.clone()) {
            turns.clone()
        } else {
            Expr::variable(index)
        }
    };
    let plain: Vec<_> = (0..site.leaves.len()).map(operand).collect();
    let origin = |node: &Node| {
        Some(Expr::variable(
            site.leaves.len() + 1 + data.iter().position(|it| Some(it) == text(node).as_ref())?,
        ))
    };
    let sum_of = |node: &Node| {
        let is_it = |moment: &&Moment| matches!(moment.factors[..], [only] if text(only) == text(node));
        moments.iter().find(is_it).map(|moment| Expr::variable(moment.leaf))
    };
    let mut shifted = plain.clone();
    for Moment { leaf, factors, .. } in moments {
        let added = match factors[..] {
            [x, y] => {
                origin(x)? * sum_of(y)? + origin(y)? * sum_of(x)? + turns.clone() * origin(x)? * origin(y)?
            }
            _ => turns.clone() * origin(factors[0])?,
        };
        shifted[*leaf] = Expr::variable(*leaf) + added;
    }
    Some(are_equal(&site.formula.substitute(&plain), &site.formula.substitute(&shifted)))
}

/// Whether nothing but the formula needs a variable's value.
fn serves_only<'a>(function: &Function<'a>, site: &Site<'a>, variable: Variable<'a>, own: &Node) -> bool {
    function.uses(variable).iter().filter(|it| matches!(it.access, Access::Read)).all(|it| {
        let local = site.locals.iter().find(|local| holds(&local.definition.value.range, &it.node.range));
        holds(&site.root.range, &it.node.range)
            || holds(&own.range, &it.node.range)
            || local.is_some_and(|local| serves_only(function, site, local.variable, site.root))
    })
}

pub fn propose<'a>(lifter: &Lifter<'a>, site: &Site<'a>) -> Option<Proposal> {
    let (function, source, ty) = (lifter.function, lifter.function.source, site.precision.name());
    let mut moments: Vec<_> = (0..site.leaves.len()).filter_map(|leaf| moment(lifter, site, leaf)).collect();
    moments.sort_by_key(|moment| moment.sum.statement.range.start);
    let (first, outer) = moments.first().map(|moment| (moment.sum.statement, moment.sum.innermost_loop))?;
    let span = first.range.start..moments.last()?.sum.statement.range.end;
    let is_jump =
        |node: &Node| node.kind == Kind::Statement && ["break", "continue", "goto"].contains(&&*node.name);
    let is_plain = |moment: &Moment| {
        same(moment.sum.innermost_loop, outer)
            && moment.factors.iter().all(|factor| function.is_steady(factor, span.clone(), None))
    };
    let has_product = moments.iter().any(|moment| moment.factors.len() == 2);
    (has_product && moments.iter().all(is_plain) && !outer.contains(&is_jump) && !function.has_pragma(outer))
        .then_some(())?;
    let mut data: Vec<_> = moments
        .iter()
        .flat_map(|moment| &moment.factors)
        .map(|factor| source.spelling(factor.uncast()))
        .collect::<Option<_>>()?;
    data.sort();
    data.dedup();
    let count = counts(function, site, outer, first)
        .into_iter()
        .find(|count| is_invariant(function, site, &moments, &data, count) == Some(true))?;

    let origin = |datum: &String| {
        let stem = datum
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .find(|word| !word.is_empty())
            .unwrap_or("data");
        let rivals =
            data.iter().take_while(|other| *other != datum).filter(|other| other.starts_with(stem)).count();
        source.new_name(&format!(
            "{stem}_first{}",
            if rivals > 0 { (rivals + 1).to_string() } else { String::new() }
        ))
    };
    let (mut declared, mut edits) = (Vec::from_iter(data.iter().map(origin)), Vec::new());
    let starts = data.iter().map(|datum| format!("if ({}) {} = {datum};", count.is_first, origin(datum)));
    edits.extend(function.before(first, &starts.collect::<Vec<_>>()));
    let mut notation = replacing::notation(function, site, &[]);
    for Moment { leaf, variable, sum, factors } in &moments {
        let difference = |factor: &&Node| {
            Some(format!("{} - {}", source.spelling(factor)?, origin(&source.spelling(factor.uncast())?)))
        };
        let term = match &factors.iter().map(difference).collect::<Option<Vec<_>>>()?[..] {
            [x, y] => format!("({x}) * ({y})"),
            one => one.concat(),
        };
        if serves_only(function, site, *variable, sum.statement) {
            edits.push(Edit::new(sum.statement.range.clone(), format!("{} += {term}", variable.name())));
        } else {
            let name = source.new_name(&format!("{}_shifted", variable.name()));
            edits.extend(function.before(sum.statement, &[format!("{name} += {term};")]));
            notation.operands[*leaf].text = name.clone();
            declared.push(name);
        }
    }
    if declared.len() > data.len() {
        let text = notation.write(&site.formula);
        edits.extend(replacing::tidying(function, site, &text));
        edits.push(replacing::replacement(function, site, &text, true));
    }
    let remark = "/* Measured from the first value, the sums stay small and do not cancel later. */".into();
    edits.extend(function.before(outer, &[remark, format!("{ty} {} = 0;", declared.join(" = 0, "))]));
    let description = format!("measure `{}` from the first value before adding up", data.join("` and `"));
    Proposal::new(Method::ShiftedData, description, source, site.root.range.start, edits)
}
