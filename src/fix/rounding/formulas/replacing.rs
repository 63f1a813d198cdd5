//! Writes a new form in a formula's place: as an expression if it is short, and otherwise as a call to
//! a new function. This file is pure.

use crate::fix::rounding::lifting::{Evaluation, Leaf, Local, Site};
use crate::fix::source::{Access, Function, Source, Variable, same};
use crate::formula::text::{Language, Notation, Operand, function_body};
use crate::formula::{Expr, Improvement, Op, Piecewise};
use crate::patch::Edit;
use crate::syntax::tokens::holds;
use crate::syntax::{Kind, Node};
use std::ops::Range;

/// An expression may be this long, or as long as it was.
const LONGEST: usize = 64;

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// A site's text, cut short if it is long.
pub fn abridged(source: &Source, site: &Site) -> String {
    let text = source.spelling(site.root).unwrap_or_default();
    if text.chars().count() <= LONGEST {
        text
    } else {
        text.chars().take(LONGEST - 4).chain(" ...".chars()).collect()
    }
}

/// Whether a function is written as C or as C++. A header may be for both.
pub fn language(function: &Function) -> Language {
    let source = function.source;
    let is_shared = source.name.ends_with(".h") && !source.has("std::") && !source.has("<cmath>");
    let prefers_c = source.has("<math.h>") && !source.has("<cmath>");
    if source.is_cxx && !is_shared && !prefers_c { Language::Cxx } else { Language::C }
}

/// The include that libm's functions need, unless the function already calls one as the new code will.
pub fn math_header(function: &Function) -> Option<Edit> {
    match language(function) {
        Language::Cxx => function.include("cmath"),
        _ if function.nodes.iter().any(|node| function.libm_call(node).is_some()) => None,
        _ => function.include("math.h"),
    }
}

/// The user's own names and numbers. `locals` may stand for their formulas.
pub fn notation(function: &Function, site: &Site, locals: &[Local]) -> Notation {
    let leaf = |(index, leaf): (usize, &Leaf)| Operand {
        formula: Expr::variable(index),
        text: leaf.text.clone(),
        is_foreign: leaf.is_foreign,
    };
    let local = |local: &Local| Operand {
        formula: local.formula.clone(),
        text: local.variable.name().into(),
        is_foreign: false,
    };
    let is_spelt_out = |node: &&Node| {
        let text = function.source.spelling(node).unwrap_or_default();
        node.kind == Kind::Literal && text.trim_end_matches(['f', 'F']).trim_end_matches('0').ends_with('.')
    };
    Notation {
        language: language(function),
        precision: site.precision,
        operands: site.leaves.iter().enumerate().map(leaf).chain(locals.iter().map(local)).collect(),
        has_bare_integers: !site.nodes.iter().any(is_spelt_out),
    }
}

/// Whether an expression would evaluate each operand as often as it must be.
fn keeps_effects(site: &Site, form: &Piecewise) -> bool {
    site.leaves.iter().enumerate().all(|(index, leaf)| {
        let variable = Expr::variable(index);
        let count: usize = form.formulas().iter().map(|formula| formula.count(&variable)).sum();
        leaf.evaluation == Evaluation::Any
            || form.tests().is_empty() && (1..=site.formula.count(&variable)).contains(&count)
    })
}

/// Puts a text in a site's place. `is_loose` says that it binds less tightly than a call.
pub fn replacement(function: &Function, site: &Site, text: &str, is_loose: bool) -> Edit {
    let root = site.root;
    if let Some((target, _)) = root.operands().filter(|_| root.kind == Kind::Compound) {
        return Edit::new(target.range.end..root.range.end, format!(" = {text}"));
    }
    let user = function.ancestors(root).find(|outer| outer.kind != Kind::Implicit);
    let is_free = user.is_none_or(|user| {
        user.is_assignment()
            || matches!(
                user.kind,
                Kind::Parentheses | Kind::Local | Kind::Statement | Kind::Compound | Kind::List
            )
            || user.kind == Kind::Call && !user.name.starts_with("operator")
    });
    // A macro may put its argument next to anything.
    let is_argument = function.source.tree.macros.iter().any(|(_, range)| holds(range, &root.range));
    Edit::new(
        root.range.clone(),
        if is_loose && (!is_free || is_argument) { format!("({text})") } else { text.into() },
    )
}

/// Removes a declarator, or the whole declaration if it has no other.
fn without_declarator(function: &Function, declarator: &Node, gone: &[Variable]) -> Option<Edit> {
    let statement = function.parent(declarator).filter(|statement| function.is_in_block(statement))?;
    let all: Vec<_> = statement.children.iter().filter(|child| child.kind == Kind::Local).collect();
    let is_gone = |node: &&Node| gone.iter().any(|variable| same(variable.declaration, node));
    let index = all.iter().position(|other| same(other, declarator))?;
    Some(match all.iter().position(|node| !is_gone(node)) {
        None => function.source.removal(statement.range.clone()),
        Some(kept) if kept < index => Edit::new(all[index - 1].range.end..declarator.range.end, ""),
        Some(_) => {
            let text = function.source.bytes(declarator.range.clone());
            let head = text.split(|&byte| byte == b'=').next()?;
            let name = memchr::memmem::rfind(head, declarator.name.as_bytes())?;
            Edit::new(declarator.range.start + name..all[index + 1].range.start, "")
        }
    })
}

/// Removes the variables that only the old formula needed, and marks as unused what cannot be removed.
pub fn tidying<'a>(function: &Function<'a>, site: &Site<'a>, new_text: &str) -> Vec<Edit> {
    let mut removed: Vec<Range<usize>> = vec![site.root.range.clone()];
    let is_unused = |variable: Variable<'a>, removed: &[Range<usize>]| {
        let is_left = |node: &Node| !removed.iter().any(|range| holds(range, &node.range));
        let is_target =
            site.root.kind == Kind::Compound && function.variable(&site.root.children[0]) == Some(variable);
        !is_target
            && !words(new_text).any(|word| word == variable.name())
            && !function
                .uses(variable)
                .iter()
                .any(|it| !matches!(it.access, Access::Write(_)) && is_left(it.node))
    };
    let (mut gone, mut edits) = (Vec::new(), Vec::new());
    for Local { variable, definition, .. } in site.locals.iter().rev() {
        let is_assigned = !same(definition.node, variable.declaration);
        let has_one_value = function.writes(*variable).len() == usize::from(is_assigned)
            && function.initialiser(*variable).is_none_or(|value| function.is_pure(value));
        if has_one_value
            && is_unused(*variable, &removed)
            && without_declarator(function, variable.declaration, &[*variable]).is_some()
        {
            gone.push(*variable);
            removed.extend([definition.node.range.clone(), variable.declaration.range.clone()]);
            edits.extend(is_assigned.then(|| {
                function.source.removal(definition.node.range.start..function.source.end_of(definition.node))
            }));
        }
    }
    for edit in gone.iter().filter_map(|variable| without_declarator(function, variable.declaration, &gone)) {
        edits.extend((!edits.contains(&edit)).then_some(edit));
    }
    let mentioned = removed
        .iter()
        .flat_map(|range| function.within(range.clone()))
        .filter(|node| node.kind == Kind::Reference);
    let unused = mentioned
        .filter_map(|node| function.variable(node))
        .filter(|it| !gone.contains(it) && is_unused(*it, &removed));
    let mut marks: Vec<_> = unused.map(|variable| format!("(void){};", variable.name())).collect();
    marks.sort();
    marks.dedup();
    edits.extend(
        (!marks.is_empty())
            .then(|| function.before(function.statement_of(site.root), &marks))
            .into_iter()
            .flatten(),
    );
    edits
}

/// Names for a helper's parameters, after the operands' own.
fn parameter_names(leaves: &[Leaf]) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for leaf in leaves {
        let own: Vec<_> = words(&leaf.text)
            .filter(|word| !["double", "float", "static_cast", "this"].contains(word))
            .collect();
        let stem = match own[..] {
            [] => "x".into(),
            [.., last] if leaf.node.uncast().kind == Kind::Member => last.into(),
            [first, ..] if leaf.node.kind == Kind::Call && leaf.node.name != "operator[]" => first.into(),
            _ => own[..own.len().min(3)].join("_"),
        };
        // The name of a macro or a function must not be declared again.
        let stem = if leaf.node.kind == Kind::Reference || stem.chars().any(char::is_lowercase) {
            stem
        } else {
            stem.to_lowercase()
        };
        let is_taken = Op::function(&stem).is_some() || stem.starts_with(|c: char| c.is_ascii_digit());
        let stem = if is_taken { format!("x_{stem}") } else { stem };
        let choices = [stem.clone()].into_iter().chain((2..).map(|number| format!("{stem}{number}")));
        names.extend(choices.into_iter().find(|name| !names.contains(name)));
    }
    names
}

/// A name for a helper that says what it computes, and that no other repair has `taken`.
pub fn helper_name(function: &Function, site: &Site, taken: &[String]) -> String {
    let target =
        function.user(site.root).filter(|user| user.kind == Kind::Local).map(|user| user.name.clone());
    let owner = Vec::from_iter(words(&function.node.name)).join("_");
    let stem = match target {
        name if owner == "main" => name.unwrap_or("value".into()),
        Some(name) => format!("{owner}_{name}"),
        None => owner,
    };
    let wanted = [format!("accurate_{stem}")]
        .into_iter()
        .chain((2..).map(|number| format!("accurate_{stem}_{number}")));
    wanted.map(|name| function.source.new_name(&name)).find(|name| !taken.contains(name)).unwrap_or_default()
}

/// Defines a function that computes the form. Gives that edit, and the call.
fn helper(function: &Function, site: &Site, found: &Improvement, name: &str) -> (Edit, String) {
    let (form, ty, names) = (&found.form, site.precision.name(), parameter_names(&site.leaves));
    let is_used =
        |index: usize| form.formulas().iter().any(|formula| formula.contains(&Expr::variable(index)));
    let mut passed: Vec<_> = (0..names.len())
        .filter(|&index| is_used(index) || site.leaves[index].evaluation != Evaluation::Any)
        .collect();
    // Operands with effects keep their order, and the others get that of their declarations.
    if site.leaves.iter().all(|leaf| leaf.evaluation == Evaluation::Any) {
        passed.sort_by_key(|&index| {
            function.variable(site.leaves[index].node).map_or(usize::MAX, |it| it.declaration.range.end)
        });
    }
    let operand = |(index, name): (usize, &String)| Operand {
        formula: Expr::variable(index),
        text: name.clone(),
        is_foreign: false,
    };
    let outside = notation(function, site, &[]);
    let inside = Notation { operands: names.iter().enumerate().map(operand).collect(), ..outside.clone() };
    let layout = function.layout();
    let unused = passed
        .iter()
        .filter(|&&index| !is_used(index))
        .map(|&index| format!("{}(void){};", layout.indent, names[index]));
    let body: Vec<_> = unused.chain(function_body(form, &inside, &layout)).collect();
    let parameters = Vec::from_iter(passed.iter().map(|&index| format!("{ty} {}", names[index])));
    let parameters = if passed.is_empty() { "void".into() } else { parameters.join(", ") };
    let how = if found.has_series {
        "by its series where that formula"
    } else {
        "in a form that stays accurate where that one"
    };
    let remark = format!("Computes {}, {how} loses its digits.", inside.write(&site.formula));
    let arguments =
        Vec::from_iter(passed.iter().map(|&index| outside.write(&Expr::variable(index)))).join(", ");
    (function.helper(&remark, &format!("{ty} {name}({parameters})"), &body), format!("{name}({arguments})"))
}

/// All the edits that put a form in the place of a formula and its twins. A helper gets this `name`.
pub fn edits<'a>(function: &Function<'a>, group: &[Site<'a>], found: &Improvement, name: &str) -> Vec<Edit> {
    let (&Improvement { ref form, has_series, .. }, first) = (found, &group[0]);
    let old = function.source.spelling(first.root).unwrap_or_default();
    let inline = notation(function, first, &first.locals).write_piecewise(form);
    let is_inline =
        inline.len() <= LONGEST.max(old.len() + 8) && form.forms().len() <= 2 && keeps_effects(first, form);
    let calls_libm = form
        .formulas()
        .iter()
        .any(|formula| formula.parts().iter().filter_map(Expr::op).any(Op::is_function));
    let mut edits = Vec::from_iter(math_header(function).filter(|_| calls_libm));
    let text = match is_inline {
        true => inline,
        false => {
            let (definition, call) = helper(function, first, found, name);
            edits.push(definition);
            call
        }
    };
    let top = if let Piecewise::Plain(formula) = form { Some(formula) } else { None };
    let is_obvious = top.is_some_and(|formula| formula.size() <= first.formula.size() && !has_series);
    let is_loose = is_inline && top.is_none_or(|formula| formula.op().is_some_and(|op| !op.is_function()));
    for site in group {
        edits.extend(tidying(function, site, &text));
        if is_inline && !is_obvious {
            let how = if has_series { "by its series" } else { "rearranged" };
            let remark = format!("{}, {how} to stay accurate.", abridged(function.source, site));
            edits.push(function.remark(function.statement_of(site.root), &remark));
        }
        edits.push(replacement(function, site, &text, is_loose));
    }
    edits
}
