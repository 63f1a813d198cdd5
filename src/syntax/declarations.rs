//! Turns `double` into `float` in declarations. This file is pure.
//!
//! The tree says what is declared, and where. It has no node for a type as it is spelt, so that word is
//! sought among the bytes before the first name.

use super::{Class, Kind, Node, Tree, tokens};
use crate::patch::Edit;
use std::collections::BTreeMap;
use std::{ops::Range, sync::Arc};

const QUALIFIERS: [&str; 9] =
    ["const", "volatile", "static", "extern", "register", "inline", "constexpr", "mutable", "thread_local"];

/// A file, with those of its declarations whose type can be changed.
pub struct Source {
    pub text: Vec<u8>,
    /// They are kept by their first byte, since each unit that includes the file shows them again.
    declarations: BTreeMap<usize, Declaration>,
}

/// Some specifiers, and the names that share them.
struct Declaration {
    specifiers: Vec<Range<usize>>,
    /// The specifier that says `double`, or names a type that does.
    ty: Range<usize>,
    declarators: Vec<Declarator>,
}

/// One name in a declaration.
#[derive(Clone, PartialEq)]
pub struct Declarator {
    name: String,
    name_at: usize,
    /// The comma before it, unless it is the first.
    comma: Option<usize>,
    /// Each `double` in a pointer's initialiser, as in `(double *)malloc(n * sizeof(double))`.
    mentions: Vec<Range<usize>>,
    parameter: Option<Parameter>,
}

/// Which parameter of which function a declarator is.
#[derive(Clone, PartialEq)]
struct Parameter {
    function: Arc<str>,
    position: usize,
    is_in_prototype: bool,
}

impl Declarator {
    /// Whether this repeats the parameter `other` in a prototype, and so must change with it.
    pub fn repeats(&self, other: &Self) -> bool {
        let repeated = other.parameter.clone().map(|defined| Parameter { is_in_prototype: true, ..defined });
        repeated.is_some() && self.parameter == repeated
    }
}

impl Source {
    pub fn new(text: Vec<u8>) -> Self {
        Self { text, declarations: BTreeMap::new() }
    }

    /// Takes in the declarations that a tree has in this file, which it calls `origin`.
    pub fn learn(&mut self, tree: &Tree, origin: &str) {
        let macros = tree.macros.iter().filter(|(file, _)| &**file == origin);
        let macros: Vec<_> = macros.map(|(_, range)| range).collect();
        let nodes: Vec<_> = tree.declarations.iter().filter(|node| &*node.origin == origin).collect();
        self.visit(&nodes, None, true, &macros);
    }

    /// `may_split` is false in the head of a `for`, which has room for only one declaration.
    fn visit(&mut self, nodes: &[&Node], parent: Option<&Node>, may_split: bool, macros: &[&Range<usize>]) {
        let declares =
            |node: &&Node| matches!(node.kind, Kind::Local | Kind::Static | Kind::Parameter | Kind::Field);
        let variables: Vec<_> = nodes.iter().copied().filter(declares).collect();
        // In a statement, libclang may start each name but the first behind the specifiers.
        let statement = parent.filter(|parent| parent.kind == Kind::Declaration);
        let is_made = |node: &&Node| macros.iter().any(|range| range.contains(&node.name_at));
        let parameter = |node: &Node| {
            let mut parameters = variables.iter().filter(|other| other.kind == Kind::Parameter);
            Some(Parameter {
                function: parent?.identity.clone()?,
                position: parameters.position(|other| other.name_at == node.name_at)?,
                is_in_prototype: !nodes.iter().any(|body| matches!(body.kind, Kind::Block | Kind::Statement)),
            })
        };
        let are_one = |one: &&Node, next: &&Node| statement.is_some() || one.range.start == next.range.start;
        for names in variables.chunk_by(are_one).filter(|names| may_split || names.len() == 1) {
            let found = self.declaration(names, &parameter).filter(|_| !names.iter().any(is_made));
            self.declarations.extend(found.map(|found| (names[0].range.start, found)));
        }
        let is_head = parent.is_some_and(|parent| ["for", "if", "switch"].contains(&&*parent.name));
        for &node in nodes {
            let inner: Vec<_> = node.children.iter().filter(|child| child.origin == node.origin).collect();
            self.visit(&inner, Some(node), !(is_head && node.kind == Kind::Declaration), macros);
        }
    }

    fn word(&self, token: &Range<usize>) -> &str {
        std::str::from_utf8(&self.text[token.clone()]).unwrap_or_default()
    }

    fn tokens(&self, within: Range<usize>) -> impl DoubleEndedIterator<Item = Range<usize>> {
        let tokens = tokens::split(self.text.get(within.clone()).unwrap_or_default());
        tokens.into_iter().map(move |token| within.start + token.start..within.start + token.end)
    }

    fn declaration(
        &self,
        names: &[&Node],
        parameter: &dyn Fn(&Node) -> Option<Parameter>,
    ) -> Option<Declaration> {
        let before = self.tokens(names[0].range.start..names[0].name_at);
        let specifiers: Vec<_> =
            before.take_while(|token| !["*", "&", "("].contains(&self.word(token))).collect();
        let named: Vec<_> =
            specifiers.iter().filter(|token| !QUALIFIERS.contains(&self.word(token))).collect();
        let ty = match named[..] {
            _ if named.iter().any(|token| ["long", "auto"].contains(&self.word(token))) => return None,
            [only] => only.clone(),
            _ => named.into_iter().find(|token| self.word(token) == "double")?.clone(),
        };
        let declarator = |(index, node): (usize, &&Node)| {
            let comma = |previous: &&Node| {
                self.tokens(previous.range.end..node.name_at).rfind(|token| self.word(token) == ",")
            };
            let is_pointer = matches!(node.ty.class, Class::Pointer(_));
            let rest = self.tokens(node.name_at..if is_pointer { node.range.end } else { 0 });
            Some(Declarator {
                name: node.name.clone(),
                name_at: node.name_at,
                comma: if index == 0 { None } else { Some(comma(&names[index - 1])?.start) },
                mentions: rest.filter(|token| self.word(token) == "double").collect(),
                parameter: parameter(node),
            })
        };
        let declarators = names.iter().enumerate().map(declarator).collect::<Option<_>>()?;
        Some(Declaration { specifiers, ty, declarators })
    }

    /// The declaration of a name on a line, if it is one that can be changed.
    pub fn declarator(&self, line: u32, name: &str) -> Option<&Declarator> {
        let all = self.declarations.values().flat_map(|declaration| &declaration.declarators);
        all.filter(|found| found.name == name && !found.repeats(found))
            .find(|found| tokens::newlines(&self.text[..found.name_at]) + 1 == line as usize)
    }

    /// The edits that make `float`s of some names. A declaration is split where only some of its names change.
    pub fn lower(&self, is_lowered: impl Fn(&Declarator) -> bool) -> impl Iterator<Item = Edit> {
        let mut edits = BTreeMap::new();
        let mut edit = |range: Range<usize>, text: &str| {
            _ = edits.insert(range.start, Edit { range, text: text.into() })
        };
        for Declaration { specifiers, ty, declarators } in self.declarations.values() {
            let mut was_lowered = false;
            for declarator in declarators {
                let is_lowered = is_lowered(declarator);
                let spelt = |token| if token == ty && is_lowered { "float" } else { self.word(token) };
                match declarator.comma {
                    _ if is_lowered == was_lowered => {}
                    None => edit(ty.clone(), "float"),
                    Some(comma) => {
                        let blank =
                            if tokens::next_token(&self.text, comma + 1) == comma + 1 { " " } else { "" };
                        let words: Vec<_> = specifiers.iter().map(spelt).collect();
                        edit(comma..comma + 1, &format!("; {}{blank}", words.join(" ")));
                    }
                }
                let mentions = declarator.mentions.iter().filter(|_| is_lowered);
                mentions.for_each(|token| edit(token.clone(), "float"));
                was_lowered = is_lowered;
            }
        }
        edits.into_values()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PRELUDE: &str = "typedef double real_t; extern \"C\" void *malloc(unsigned long); enum { n };\n\
                           namespace std { template <class T> struct vector { vector(int); }; }\n\
                           #define DECLARE(name) double name\n#define SAME(value) value\n";

    /// `None` if a name cannot be lowered. The names are on the last line.
    fn lowered(text: &str, names: &[&str]) -> Option<String> {
        let (text, file) = (format!("{PRELUDE}{text}"), tempfile::NamedTempFile::new().unwrap());
        std::fs::write(&file, &text).unwrap();
        let mut source = Source::new(text.clone().into());
        source.learn(&crate::syntax::parse(file.path(), &["-xc++"]).unwrap(), file.path().to_str().unwrap());
        let found = names.iter().map(|name| source.declarator(text.lines().count() as u32, name));
        let found = found.collect::<Option<Vec<_>>>()?;
        let edits = source.lower(|any| found.iter().any(|&chosen| any == chosen || any.repeats(chosen)));
        let patch = crate::patch::Patch::default().with("", &source.text, edits);
        String::from_utf8(patch.files().next()?.1[PRELUDE.len()..].into()).ok()
    }

    #[test]
    fn fields_and_variables_behind_a_macro_are_found() {
        let text = "struct s { double a, *b; };";
        assert_eq!(lowered(text, &["b"]).unwrap(), "struct s { double a; float *b; };");
        let text = "void g() { double a = SAME(1), b; }";
        assert_eq!(lowered(text, &["a"]).unwrap(), "void g() { float a = SAME(1); double b; }");
    }

    #[test]
    fn the_prototype_of_an_overload_stays() {
        let text = "void f(double, int); void f(real_t x);\nvoid f(double x) {}";
        assert_eq!(
            lowered(text, &["x"]).unwrap(),
            "void f(double, int); void f(float x);\nvoid f(float x) {}"
        );
    }

    #[test]
    fn a_declaration_is_split_only_where_the_type_changes() {
        let text =
            "int f(int, int); void g() { static double a = f(1, 2), b[2] = {1, 2}, c; /* double b */ }";
        assert_eq!(
            lowered(text, &["b"]).unwrap(),
            "int f(int, int); void g() { static double a = f(1, 2); static float b[2] = {1, 2}; static double c; /* double b */ }"
        );
        assert_eq!(lowered(text, &["a", "b", "c"]).unwrap(), text.replacen("double", "float", 1));
        assert_eq!(lowered("real_t x,y;", &["x"]).unwrap(), "float x; real_t y;");
    }

    #[test]
    fn a_parameter_changes_in_its_prototypes_and_not_in_a_call() {
        let text = "int f(double, const double *);\nint g(void) { return f(1, (double *)0); }\nint f(double x, const double *y) { return x; }";
        assert_eq!(lowered(text, &["y"]).unwrap(), text.replace("const double", "const float"));
    }

    #[test]
    fn a_block_from_the_heap_shrinks_with_its_pointer() {
        let text = "double *p = (double *)malloc(n * sizeof(double));";
        assert_eq!(lowered(text, &["p"]).unwrap(), text.replace("double", "float"));
        assert_eq!(lowered("std::vector<double> v(n);", &["v"]).unwrap(), "std::vector<float> v(n);");
    }

    #[test]
    fn what_cannot_be_changed_is_left_alone() {
        for text in
            ["auto x = 1.0;", "long double x;", "void g() { for (double y = 0, x = 1;;) {} }", "DECLARE(x);"]
        {
            assert_eq!(lowered(text, &["x"]), None, "{text}");
        }
    }
}
