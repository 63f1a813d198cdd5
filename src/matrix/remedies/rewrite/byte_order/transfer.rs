//! Rewrites the calls that copy, fill, compare, read or write memory as bytes.

use super::super::site::{Scope, Site};
use super::origins::Origins;
use super::shape::Shape;
use crate::syntax::{Kind, Node};

/// The memory that an argument leads to.
struct Block {
    /// `None` if it is known only at run time.
    shape: Option<Shape>,
    /// Whether the argument is the start of an object of that shape, and no pointer to bytes within one.
    is_start: bool,
}

impl Block {
    /// `None` if nothing is known of it, or its bytes are left alone.
    fn of(pointer: &Node, origins: &Origins, scope: &Scope) -> Option<Self> {
        let shapes = origins.pointed(pointer, scope);
        let first = shapes.iter().find(|shape| matches!(shape, Shape::Words(_) | Shape::Record(_)))?;
        let is_start = origins.shape(pointer.uncast().ty.element()?, scope.file) == *first;
        let is_known = shapes.len() == 1 && (is_start || matches!(first, Shape::Words(_)));
        Some(Self { shape: is_known.then(|| first.clone()), is_start })
    }

    fn has_words(&self) -> bool {
        self.shape != Some(Shape::Words(1))
    }

    fn view(&self, pointer: &str) -> String {
        match &self.shape {
            Some(shape) => shape.view(if self.is_start { pointer } else { "0" }),
            None => format!("errflow_noted({pointer})"),
        }
    }
}

pub fn transfer(call: &Node, origins: &Origins, scope: &Scope) -> Option<Site> {
    let mut parts: Vec<_> = call.arguments().iter().collect();
    let block = |index: usize| Block::of(&call.arguments()[index], origins, scope);
    let words = |index: usize| block(index).filter(Block::has_words).map(|block| block.view("@p"));
    let two = || {
        let (first, second) = (block(0)?, block(1)?);
        let differ =
            first.shape != second.shape || first.shape.is_none() || first.has_words() && !first.is_start;
        differ.then(|| (first.view("@p"), second.view("@q")))
    };
    let start =
        |pointer: usize, size: usize| format!("const void *@p = (${pointer}); errflow_size @n = (${size});");
    let name = call.name.trim_start_matches("__builtin_");
    let is_method = call.children.first().is_some_and(|callee| callee.kind == Kind::Member);
    let body = match (name, parts.len()) {
        ("memcpy" | "memmove", 3) => {
            let (to, from) = two()?;
            let copy = format!("errflow_scatter({to}, @p, errflow_gather({from}, @q, @n), @n);");
            format!("{} const void *@q = ($1); {copy} (void *)@p;", start(0, 2))
        }
        ("memcmp", 3) => {
            let (left, right) = two()?;
            format!(
                "{} const void *@q = ($1); char *@a = errflow_gather({left}, @p, @n), *@b = errflow_gather({right}, @q, @n); \
                 int @r = __builtin_memcmp(@a, @b, @n); __builtin_free(@a); __builtin_free(@b); @r;",
                start(0, 2)
            )
        }
        ("memset", 3) => {
            let view = words(0).filter(|_| block(0).is_some_and(|block| !block.is_start))?;
            let filled = "(char *)__builtin_memset(__builtin_malloc(@n + 1), $1, @n)";
            format!("{} errflow_scatter({view}, @p, {filled}, @n); (void *)@p;", start(0, 2))
        }
        ("fread", 4) => format!(
            "{} errflow_size @s = ($1); char *@c = (char *)__builtin_malloc(@s * @n + 1); \
             @n = fread(@c, @s, @n, $3); errflow_scatter({}, @p, @c, @s * @n); @n;",
            start(0, 2),
            words(0)?
        ),
        ("fwrite", 4) => format!(
            "{} errflow_size @s = ($1); char *@c = errflow_gather({}, @p, @s * @n); \
             @n = fwrite(@c, @s, @n, $3); __builtin_free(@c); @n;",
            start(0, 2),
            words(0)?
        ),
        ("read", 3) if !is_method => format!(
            "{} char *@c = (char *)__builtin_malloc(@n + 1); long @r = read($0, @c, @n); \
             errflow_scatter({}, @p, @c, @r); @r;",
            start(1, 2),
            words(1)?
        ),
        ("write", 3) if !is_method => format!(
            "{} char *@c = errflow_gather({}, @p, @n); long @r = write($0, @c, @n); __builtin_free(@c); @r;",
            start(1, 2),
            words(1)?
        ),
        // These are the methods of C++'s streams, which give a reference.
        ("read" | "write", 2) if is_method && call.ty.defined_at.is_some() => {
            let view = words(0)?;
            let end = if name == "read" {
                format!("errflow_scatter({view}, @p, @c, @n)")
            } else {
                "__builtin_free(@c)".into()
            };
            parts.push(&call.children[0]);
            let body = format!(
                "{} char *@c = errflow_gather({view}, @p, @n); auto @r = &$2(@c, @n); {end}; @r;",
                start(0, 1)
            );
            return Some(scope.site(call, &format!("(*__extension__({{ {body} }}))"), &parts));
        }
        _ => return None,
    };
    Some(scope.site(call, &format!("__extension__({{ {body} }})"), &parts))
}
