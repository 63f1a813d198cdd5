//! Code in which a fault is not worth a test: statements, and whole functions, that have one dull purpose.

use super::Walker;
use super::tokens::is_pure;
use crate::mutate::source::omission::{self, Omission};
use crate::syntax::{Class, Kind, Node};

/// What gives a seed that no test can foresee.
const ENTROPY: [&str; 8] = [
    "/dev/urandom",
    "/dev/random",
    "getrandom",
    "getentropy",
    "arc4random",
    "random_device",
    "gettimeofday",
    "getpid",
];

/// Whether it is a call such as `parser_delete(p)`, which takes one object and gives nothing back.
fn ends_an_object(call: &Node) -> bool {
    let takes_one = matches!(call.arguments(), [object] if matches!(object.ty.class, Class::Pointer(_)));
    let is_void = matches!(call.ty.class, Class::Other) && call.ty.name.is_empty();
    takes_one && is_void && omission::names_an_end(&call.name)
}

/// Whether it frees something, and calls nothing but to free or to clear.
fn only_frees(node: &Node) -> bool {
    let frees = |node: &Node| {
        node.kind == Kind::Call && (ends_an_object(node) || omission::names_a_release(&node.name))
    };
    let does_more = |node: &Node| {
        let is_harmless = node.name == "memset" || node.name.starts_with("__");
        node.kind == Kind::Call && !frees(node) && !is_harmless
    };
    node.contains(&frees) && !node.contains(&does_more)
}

/// Gives the code that a statement assigns newly allocated memory to.
fn allocated(statement: &Node) -> Option<&Node> {
    let (target, value) = match (statement.kind, &statement.children[..]) {
        (Kind::Declaration, [variable]) => (variable, variable.children.last()?),
        _ => statement.operands().filter(|_| statement.is_assignment())?,
    };
    let call = value.uncast();
    (call.kind == Kind::Call && omission::names_an_allocation(&call.name)).then_some(target)
}

/// Gives the pointer that a condition tests for being null.
fn tested_for_null(condition: &Node) -> Option<&Node> {
    let condition = condition.bare();
    match (condition.kind, &*condition.name, &condition.children[..]) {
        (Kind::Prefix, "!", [pointer]) => Some(pointer),
        (Kind::Binary, "==", [left, right]) if right.is_constant() => Some(left),
        (Kind::Binary, "==", [left, right]) if left.is_constant() => Some(right),
        _ => None,
    }
    .map(Node::bare)
}

impl Walker<'_> {
    /// Tells why a statement is not worth a mutant. An `if` or a `for` with nothing else in it is not either.
    pub(super) fn omission(&self, node: &Node) -> Option<Omission> {
        let range = self.widen(node);
        let code = || self.outline.words(&range);
        match (node.kind, &node.children[..]) {
            _ if self.outline.is_in_macro(&range) => {
                let name = code().split('(').next().map(String::from).unwrap_or_default();
                let frees = omission::names_an_end(&name) && only_frees(node);
                Omission::of_statement(&code()).or(frees.then_some(Omission::Deallocation))
            }
            (Kind::Statement, [condition, body]) if node.name == "if" && is_pure(condition) => {
                self.omission(body)
            }
            (Kind::Statement, [head @ .., body]) if node.name == "for" || node.name == "each" => {
                let calls =
                    |part: &Node| node.name == "for" && part.contains(&|inner| inner.kind == Kind::Call);
                self.omission(body).filter(|_| !head.iter().any(calls))
            }
            (Kind::Block, [first, rest @ ..]) => self
                .omission(first)
                .filter(|&reason| rest.iter().all(|other| self.omission(other) == Some(reason))),
            (Kind::Statement | Kind::Block | Kind::Declaration, _) => None,
            (Kind::Call, _) if ends_an_object(node) => Some(Omission::Deallocation),
            _ => Omission::of_statement(&code()),
        }
    }

    /// Whether a statement only handles the failure of an allocation, which is in it or in the one `before`.
    pub(super) fn handles_failed_allocation(&self, before: Option<&Node>, node: &Node) -> bool {
        let (Kind::Statement, "if", [condition, _]) = (node.kind, &*node.name, &node.children[..]) else {
            return false;
        };
        let code = |node: &Node| match node.kind {
            Kind::Local => node.name.clone(),
            _ => self.outline.words(&self.widen(node)),
        };
        tested_for_null(condition).is_some_and(|pointer| {
            allocated(pointer).is_some()
                || before.and_then(allocated).is_some_and(|target| code(target) == code(pointer))
        })
    }

    /// Tells why a whole function is not worth a mutant.
    pub(super) fn omission_of_function(&self, function: &Node) -> Option<Omission> {
        let is_end = omission::names_an_end(&function.name) || omission::names_a_release(&function.name);
        let has_entropy = |text: &[u8]| {
            ENTROPY.iter().any(|source| memchr::memmem::find(text, source.as_bytes()).is_some())
        };
        let file = self.outline.name.rsplit('/').next().unwrap_or_default();
        let seeds = omission::names_a_seed(file) && has_entropy(&self.outline.text)
            || omission::names_a_seed(&function.name)
                && has_entropy(&self.outline.text[self.widen(function)]);
        let takes_one = function.children.iter().filter(|child| child.kind == Kind::Parameter).count() <= 1;
        match () {
            () if is_end && takes_one && only_frees(function) => Some(Omission::Deallocation),
            () => seeds.then_some(Omission::Seeding),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::tests::outline;
    use super::*;

    /// Gives the reason for the outermost omission that holds the last `+`.
    fn reason(code: &str) -> Option<Omission> {
        let outline =
            outline(&format!("#include <stdio.h>\n#include <stdlib.h>\n#include <unistd.h>\n{code}"));
        let at = memchr::memrchr(b'+', &outline.text).unwrap();
        outline.omissions.iter().find(|(range, _)| range.contains(&at)).map(|&(_, reason)| reason)
    }

    #[test]
    fn ending_an_object_is_left_out_and_removing_or_flushing_is_not() {
        for (code, expected) in [
            ("void lex_close(int *); void f(int *p) { lex_close(p + 1); }", Some(Omission::Deallocation)),
            ("int log_close(int *); void f(int *p) { log_close(p + 1); }", None),
            ("void list_delete(int *, int); void f(int *p) { list_delete(p, 1 + 1); }", None),
            ("void v_destroy(int **v) { free(v[0]); v[1] = v[2] + 1; }", Some(Omission::Deallocation)),
            ("void v_close(int **v) { free(v[0]); printf(\"%d\", *v[1] + 1); }", None),
            ("void v_reset(int **v) { free(v[0]); v[1] = v[2] + 1; }", None),
            ("#define V_DEL(v) (free(v), 0)\nvoid f(int *p) { V_DEL(p + 1); }", Some(Omission::Deallocation)),
        ] {
            assert_eq!(reason(code), expected, "{code}");
        }
    }

    #[test]
    fn only_the_check_of_what_was_just_allocated_is_left_out() {
        let failure = Some(Omission::AllocationFailures);
        for (code, expected) in [
            ("int f(int n) { int *p = malloc(n); if (!p) return n + 1; return *p; }", failure),
            ("int f(int **p) { *p = (int *)calloc(1, 4); if (NULL == *p) return 1 + 1; return 0; }", failure),
            ("int f(int *p) { if ((p = malloc(4)) == NULL) return 1 + 1; return 0; }", failure),
            ("int f(int *q) { int *p = malloc(4); if (!q) return 1 + 1; return *p; }", None),
            ("int f(char *s) { char *p = getenv(s); if (!p) return 1 + 1; return *p; }", None),
        ] {
            assert_eq!(reason(code), expected, "{code}");
        }
    }

    #[test]
    fn a_seed_is_left_out_only_if_it_comes_from_outside() {
        assert_eq!(reason("int make_seed(void) { return getpid() + 1; }"), Some(Omission::Seeding));
        assert_eq!(reason("int next_seed(int s) { return s * 69069 + 1; }"), None);
        assert_eq!(reason("int lock_number(void) { return getpid() + 1; }"), None);
    }
}
