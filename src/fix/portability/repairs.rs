//! Says which repairs to try for each cause, the smallest first, and has the simple ones. This file is pure.

use super::cells::Cause;
use super::{access, sequence, width};
use crate::fix::proposal::Proposal;
use crate::fix::results::{Method, Place};
use crate::fix::source::{Function, Source, Text, Variable};
use crate::patch::Edit;
use crate::syntax::{Class, Kind, Node};
use std::ops::Range;

/// The line of a cause, within its function.
pub struct Line<'a> {
    pub function: &'a Function<'a>,
    pub range: Range<usize>,
}

impl<'a> Line<'a> {
    /// The nodes that have some of the line in them and are written out, each before those within it.
    pub fn nodes(&self) -> impl Iterator<Item = &'a Node> {
        let is_on_it = |node: &&Node| node.range.start < self.range.end && self.range.start < node.range.end;
        self.function.nodes.iter().copied().filter(is_on_it).filter(|node| self.function.is_separable(node))
    }

    pub fn proposal(&self, method: Method, description: String, edits: Vec<Edit>) -> Option<Proposal> {
        let source = self.function.source;
        Proposal::new(
            method,
            description,
            source,
            self.range.start + source.margin(self.range.start).len(),
            edits,
        )
    }
}

/// Converts a node by a cast, which binds more tightly than a binary operator.
pub fn cast(node: &Node, ty: &str) -> Vec<Edit> {
    let is_loose = matches!(node.bare().kind, Kind::Binary | Kind::Compound | Kind::Choice)
        && node.bare().range == node.range;
    let opening = Edit::insertion(node.range.start, format!("({ty}){}", if is_loose { "(" } else { "" }));
    [opening].into_iter().chain(is_loose.then(|| Edit::insertion(node.range.end, ")"))).collect()
}

/// Says the sign wherever a plain `char` is widened. The signed one keeps what x86 does.
fn char_sign(line: &Line) -> Vec<Option<Proposal>> {
    let widened = |node: &'_ Node| {
        let inner = node.children.last().filter(|_| matches!(node.kind, Kind::Implicit | Kind::Cast))?;
        let is_widened =
            matches!(inner.ty.class, Class::PlainChar) && node.ty.is_number() && node.ty.size > 1;
        (is_widened && inner.bare().kind != Kind::Literal)
            .then(|| ["signed char", "unsigned char"].map(|ty| cast(inner, ty)))
    };
    let whole = Line { range: line.function.node.range.clone(), ..*line };
    let with = |scope: &Line, sign: usize| {
        let edits = scope.nodes().filter_map(widened).flat_map(|casts| casts[sign].clone()).collect();
        line.proposal(Method::CharSign, format!("read `char` as `{}signed char`", ["", "un"][sign]), edits)
    };
    vec![with(line, 0), with(&whole, 0), with(line, 1)]
}

fn initialise(line: &Line) -> Vec<Option<Proposal>> {
    let (function, source) = (line.function, line.function.source);
    let declared =
        line.nodes().filter(|node| node.kind == Kind::Local).map(|declaration| Variable { declaration });
    let mut bare: Vec<_> = declared.chain(line.nodes().filter_map(|node| function.variable(node))).collect();
    let is_bare = |variable: &Variable| {
        variable.declaration.kind == Kind::Local
            && !source.bytes(variable.declaration.range.clone()).contains(&b'=')
    };
    bare.retain(is_bare);
    bare.sort_by_key(|variable| variable.declaration.range.end);
    bare.dedup();
    let zero = |variable: &Variable| {
        let value = match variable.declaration.ty.class {
            Class::Array(_) | Class::Record { .. } => {
                if source.is_cxx {
                    "{}"
                } else {
                    "{0}"
                }
            }
            _ => "0",
        };
        Edit::insertion(variable.declaration.range.end, format!(" = {value}"))
    };
    let zeroed = |variables: &[Variable]| {
        let names = Vec::from_iter(variables.iter().map(|variable| variable.name())).join("` and `");
        line.proposal(
            Method::Initialise,
            format!("start `{names}` at zero"),
            variables.iter().map(zero).collect(),
        )
    };
    let cleared = |call: &Node| match (&*call.name, call.arguments()) {
        ("malloc", [size]) => Some(Edit::new(
            call.range.start..size.range.start,
            source.spelling(&call.children[0])?.replace("malloc", "calloc(1, "),
        )),
        _ => None,
    };
    let blocks = line.proposal(
        Method::Initialise,
        "get the block from `calloc`".into(),
        line.nodes().filter_map(cleared).collect(),
    );
    [blocks].into_iter().chain(bare.chunks(1).take(3).chain([&bare[..]]).map(zeroed)).collect()
}

fn binary_mode(line: &Line) -> Vec<Option<Proposal>> {
    let source = line.function.source;
    let with_b = |call: &&Node| {
        let mode =
            call.arguments().get(1).filter(|_| ["fopen", "freopen", "fdopen"].contains(&&*call.name))?;
        let text = source.bytes(mode.range.clone());
        (text.starts_with(b"\"") && !text.contains(&b'b') && !text.contains(&b't'))
            .then(|| Edit::insertion(mode.range.start + 2, "b"))
    };
    let own: Vec<_> = line.nodes().filter_map(|node| with_b(&node)).collect();
    let files: Vec<_> = source
        .functions()
        .flat_map(|function| Vec::from_iter(function.nodes.iter().filter_map(with_b)))
        .collect();
    let streams = source.functions().find(|function| function.node.name == "main").and_then(|main| {
        let first = main
            .body()
            .children
            .iter()
            .find(|it| it.kind != Kind::Declaration || it.has_effects())
            .filter(|it| source.starts_line(it.range.start))?;
        let (at, margin) = (source.line_around(first.range.start).start, source.margin(first.range.start));
        let calls = ["stdin", "stdout"]
            .map(|stream| format!("{margin}_setmode(_fileno({stream}), _O_BINARY);\n"))
            .concat();
        let mut headers = main.include("io.h")?;
        headers.text = headers
            .text
            .replace("#include <io.h>", "#ifdef _WIN32\n#include <fcntl.h>\n#include <io.h>\n#endif");
        Some(
            main.include("stdio.h")
                .into_iter()
                .chain([headers, Edit::insertion(at, format!("#ifdef _WIN32\n{calls}#endif\n"))])
                .collect(),
        )
    });
    let streams: Vec<Edit> = streams.unwrap_or_default();
    let choices = [
        ("the file", own),
        ("files", files.clone()),
        ("the standard streams", streams.clone()),
        ("files and the standard streams", [files, streams].concat()),
    ];
    choices
        .into_iter()
        .map(|(what, edits)| line.proposal(Method::BinaryMode, format!("use {what} in binary mode"), edits))
        .collect()
}

/// Computes in the unsigned type, where an overflow wraps around as it does without optimisation.
fn wrap(line: &Line) -> Option<Proposal> {
    let source = line.function.source;
    let is_signed =
        |node: &Node| matches!(node.ty.class, Class::Integer { is_signed: true, .. }) && node.ty.size >= 4;
    let is_arithmetic = |node: &Node| {
        node.kind == Kind::Binary
            && ["+", "-", "*"].contains(&&*node.name)
            && is_signed(node)
            && source.has_plain_operator(node)
    };
    let mut edits = Vec::new();
    for node in line.nodes().filter(|node| !node.is_constant()) {
        let (ty, Some((left, right))) = (node.ty.name, node.operands()) else { continue };
        if is_arithmetic(node) {
            if !line.function.user(node).is_some_and(is_arithmetic) {
                edits.extend([
                    Edit::insertion(node.range.start, format!("({ty})(")),
                    Edit::insertion(node.range.end, ")"),
                ]);
            }
            if ![left, right].iter().any(|operand| is_arithmetic(operand.bare())) {
                edits.extend(cast(left, &format!("unsigned {ty}").replace(" int", "")));
            }
        } else if ["+=", "-=", "*="].contains(&&*node.name)
            && is_signed(node)
            && is_signed(right)
            && !is_arithmetic(right.bare())
        {
            edits.extend(cast(right, &format!("unsigned {ty}").replace(" int", "")));
        }
    }
    line.proposal(Method::Wrap, "let the overflow wrap around in unsigned arithmetic".into(), edits)
}

/// `files` are all those of the program that can be patched.
pub fn propose(source: &Source, files: &[Text], cause: &Cause) -> Vec<Proposal> {
    let offset = cause.place().and_then(|place| source.offset(&Place { column: 1, ..place }));
    let Some(range) = offset.map(|offset| source.line_around(offset)) else { return Vec::new() };
    if cause.kind == "long-width" {
        return width::propose(source, range, files);
    }
    let Some(function) = &source.function_at(range.clone()).or_else(|| source.functions().next()) else {
        return Vec::new();
    };
    let line = &Line { function, range };
    let proposals = match &*cause.kind {
        "char-sign" => char_sign(line),
        "uninitialised" => initialise(line),
        "evaluation-order" => sequence::propose(line),
        "alignment" | "aliasing" => access::propose(line),
        "line-endings" => binary_mode(line),
        "signed-overflow" => vec![wrap(line)],
        _ => Vec::new(),
    };
    proposals.into_iter().flatten().collect()
}
