//! Repairs a long sum: by counting its steps if they are all the same, by a wider sum of floats, or by compensation.

use super::accumulation::{Accumulation, head_of, is_zero};
use super::widening;
use crate::fix::proposal::Proposal;
use crate::fix::results::Method;
use crate::fix::rounding::formulas::replacing::{language, math_header};
use crate::fix::source::{Function, Variable, same};
use crate::formula::text::Language;
use crate::patch::Edit;
use crate::syntax::tokens::holds;
use crate::syntax::{Kind, Node};

const MOST_SUMS: usize = 2;

/// The sums that an operation adds to, or whose values it uses, be it through other variables.
fn sums_behind<'a>(function: &Function<'a>, operation: &'a Node) -> Vec<Accumulation<'a>> {
    let own = [operation]
        .into_iter()
        .chain(function.ancestors(operation).take_while(|outer| outer.kind != Kind::Block));
    let mut found: Vec<_> = own.filter_map(|node| Accumulation::of(function, node)).collect();
    let (mut open, mut seen) =
        (if found.is_empty() { vec![operation] } else { Vec::new() }, Vec::<Variable>::new());
    while let Some(node) = open.pop() {
        for variable in function
            .within(node.range.clone())
            .filter(|node| node.ty.is_float())
            .filter_map(|node| function.variable(node))
        {
            if !seen.contains(&variable) {
                seen.push(variable);
                found.extend(
                    function
                        .writes(variable)
                        .into_iter()
                        .filter_map(|write| Accumulation::of(function, write)),
                );
                open.extend(function.definition(variable, node).map(|definition| definition.value));
            }
        }
    }
    found.truncate(MOST_SUMS);
    found
}

/// The outermost loop in which nothing else changes the sum, or which sum is meant.
fn lifetime<'a>(function: &Function<'a>, sum: &Accumulation<'a>) -> Option<&'a Node> {
    let is_alone = |outer: &&Node| {
        let start = head_of(outer).map_or(outer.range.start, |[start, ..]| start.range.end);
        let place = |inner: &&Node| inner.kind == Kind::Reference && !same(inner, sum.sum.bare());
        let indices: Vec<_> = function.within(sum.sum.range.clone()).filter(place).collect();
        match function.variable(sum.sum) {
            Some(_) => function.is_steady(sum.sum, start..outer.range.end, Some(sum.statement)),
            None => {
                same(outer, sum.innermost_loop)
                    && indices.iter().all(|index| {
                        !index.ty.is_number()
                            && function.variable(index).is_none_or(|it| function.writes(it).is_empty())
                            || function.is_steady(index, outer.range.clone(), Some(sum.statement))
                    })
            }
        }
    };
    let outermost = function.loops_around(sum.statement).take_while(is_alone).last()?;
    // A parallel loop gives each thread a sum of its own, and would share what is declared before it.
    (!function
        .loops_around(sum.statement)
        .any(|outer| holds(&outermost.range, &outer.range) && function.has_pragma(outer)))
    .then_some(outermost)
}

fn stem(function: &Function, sum: &Accumulation) -> String {
    let text = function.source.spelling(sum.sum).unwrap_or_default();
    let mut words = text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    if sum.sum.bare().kind == Kind::Member { words.next_back() } else { words.next() }.unwrap_or("sum").into()
}

/// A name for something that belongs to one loop, and that another loop's repair does not choose too.
fn name_for(function: &Function, sum: &Accumulation, ending: &str) -> String {
    let is_rival = |node: &&&Node| {
        node.range.start < sum.statement.range.start
            && Accumulation::of(function, node)
                .is_some_and(|other| stem(function, &other) == stem(function, sum))
    };
    let number = Some(function.nodes.iter().filter(is_rival).count()).filter(|&earlier| earlier > 0);
    function.source.new_name(&format!(
        "{}_{ending}{}",
        stem(function, sum),
        number.map_or(String::new(), |it| (it + 1).to_string())
    ))
}

/// `now += step` becomes `now = start + ++count * step`, which rounds twice however long it goes on.
fn counted<'a>(function: &Function<'a>, sum: &Accumulation<'a>) -> Option<Proposal> {
    let (source, outer, variable) = (function.source, lifetime(function, sum)?, function.variable(sum.sum)?);
    (sum.later_terms(function).is_empty() && function.is_steady(sum.term, outer.range.clone(), None))
        .then_some(())?;
    let (name, count, ty) = (variable.name(), name_for(function, sum, "steps"), sum.sum.ty.name);
    let mut declarations = vec![format!("long long {count} = 0;")];
    let in_head = head_of(outer).and_then(|[start, ..]| {
        match function.writes(variable).into_iter().find(|write| holds(&start.range, &write.range)) {
            Some(write) => Some(write.operands().filter(|_| write.is_assignment()).map(|(_, value)| value)),
            None => holds(&start.range, &variable.declaration.range).then(|| function.initialiser(variable)),
        }
    });
    let start = match in_head {
        Some(value) => Some(value.filter(|value| function.is_steady(value, outer.range.clone(), None))?),
        None => function
            .definition(variable, outer)
            .map(|definition| definition.value)
            .filter(|value| is_zero(function, value)),
    };
    let enclosed = |node: &Node| {
        let text = source.spelling(node)?;
        Some(if matches!(node.bare().kind, Kind::Binary | Kind::Choice) && node.kind != Kind::Parentheses {
            format!("({text})")
        } else {
            text
        })
    };
    let sign = if sum.is_subtracted { "-" } else { "+" };
    let origin = match start {
        Some(value) if is_zero(function, value) => sign.replace('+', ""),
        Some(value) if value.bare().ty.name == ty || value.bare().kind == Kind::Literal => {
            format!("{} {sign} ", enclosed(value)?)
        }
        Some(value) => format!("({ty}){} {sign} ", enclosed(value)?),
        None => {
            let start = name_for(function, sum, "start");
            declarations.push(format!("const {ty} {start} = {name};"));
            format!("{start} {sign} ")
        }
    };
    declarations
        .insert(0, format!("/* Counting the steps keeps their roundings from adding up in `{name}`. */"));
    let mut edits = function.before(outer, &declarations);
    edits.push(Edit::new(
        sum.statement.range.clone(),
        format!("{name} = {origin}({ty})++{count} * {}", enclosed(sum.term)?),
    ));
    Proposal::new(
        Method::CountedSteps,
        format!("compute `{name}` from a count of its steps"),
        source,
        sum.statement.range.start,
        edits,
    )
}

fn compensated<'a>(function: &Function<'a>, sum: &Accumulation<'a>) -> Option<Proposal> {
    let (source, outer, ty) = (function.source, lifetime(function, sum)?, sum.sum.ty.name);
    let (text, lost, later) =
        (source.spelling(sum.sum)?, name_for(function, sum, "lost"), sum.later_terms(function));
    // A later term would see the sum with the earlier ones in it.
    let reads_sum =
        |(_, term): &(_, &Node)| term.contains(&|inner| source.spelling(inner).as_ref() == Some(&text));
    (!later.iter().any(reads_sum)).then_some(())?;
    let helper = source.new_name(&format!(
        "add_compensated{}",
        if ty == "double" { String::new() } else { format!("_{}", ty.replace(' ', "_")) }
    ));
    let is_finite = if language(function) == Language::Cxx { "std::isfinite" } else { "isfinite" };
    let body = [
        format!("const {ty} corrected = term + *lost, next = *sum + corrected;"),
        format!("*lost = {is_finite}(next) ? corrected - (next - *sum) : 0;"),
        "*sum = next;".into(),
    ];
    // The first function that could need the helper gets it, so that all repairs of a file share one.
    let has_sum = |other: &Function| {
        other.nodes.iter().any(|node| Accumulation::of(other, node).is_some_and(|it| it.sum.ty.name == ty))
    };
    let first = source.functions().find(has_sum)?;
    let remark = "Kahan's summation: `lost` carries what each addition rounds away into the next.";
    let head = format!("void {helper}({ty} *sum, {ty} *lost, {ty} term)");
    let mut edits = Vec::from_iter(math_header(&first));
    edits.push(first.helper(remark, &head, &body.map(|line| first.layout().indent + &line)));
    edits.extend(function.before(outer, &[format!("{ty} {lost} = 0;")]));
    let call = |(is_subtracted, term): (bool, &Node)| {
        let term = source.spelling(term)?;
        Some(format!(
            "{helper}(&{text}, &{lost}, {})",
            if is_subtracted { format!("-({term})") } else { term }
        ))
    };
    let calls =
        [(sum.is_subtracted, sum.term)].into_iter().chain(later).map(call).collect::<Option<Vec<_>>>()?;
    edits.push(Edit::new(sum.statement.range.clone(), calls.join(", ")));
    Proposal::new(
        Method::CompensatedSum,
        format!("add up `{text}` with compensation"),
        source,
        sum.statement.range.start,
        edits,
    )
}

pub fn propose<'a>(function: &Function<'a>, operation: &'a Node) -> Vec<Proposal> {
    let ways = |sum: Accumulation<'a>| {
        let wider = function.variable(sum.sum).filter(|_| sum.sum.ty.name == "float");
        let wider = wider.and_then(|variable| widening::of_variable(function, variable, sum.statement));
        [counted(function, &sum), wider, compensated(function, &sum)]
    };
    sums_behind(function, operation).into_iter().flat_map(ways).flatten().collect()
}
