//! Reads the declarations in one of gfortran's modules, whose text is nested lists. This file is pure.

use std::collections::HashMap;

/// These are the positions of the lists that make up a module.
const GENERICS: usize = 2;
const SYMBOLS: usize = 6;
const NAMES: usize = 7;

/// A node is a word, a string without its quotes, or a list.
pub enum Node<'a> {
    Atom(&'a str),
    List(Vec<Node<'a>>),
}

impl<'a> Node<'a> {
    pub fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { &[] }
    }

    /// What is not there is an empty list.
    pub fn at(&self, index: usize) -> &Self {
        self.items().get(index).unwrap_or(const { &Node::List(Vec::new()) })
    }

    pub fn text(&self) -> &'a str {
        if let Self::Atom(text) = self { text } else { "" }
    }
}

fn parse(mut text: &str) -> Option<Node<'_>> {
    let mut open = vec![Vec::new()];
    while let Some(first) = text.trim_start().chars().next() {
        text = text.trim_start();
        let (node, length) = match first {
            '(' => (None, 1),
            ')' => (Some(Node::List(open.pop()?)), 1),
            '\'' => text[1..].find('\'').map(|end| (Some(Node::Atom(&text[1..=end])), end + 2))?,
            _ => {
                let end = text.find(|letter: char| letter.is_whitespace() || "()".contains(letter))?;
                (Some(Node::Atom(&text[..end])), end)
            }
        };
        match node {
            Some(node) => open.last_mut()?.push(node),
            None => open.push(Vec::new()),
        }
        text = &text[length..];
    }
    open.pop().filter(|_| open.is_empty()).map(Node::List)
}

/// A symbol is a type, a constant, a variable, a procedure or one of its arguments.
#[derive(Clone, Copy)]
pub struct Symbol<'a> {
    pub name: &'a str,
    body: &'a Node<'a>,
}

impl<'a> Symbol<'a> {
    /// The attributes are gfortran's words, such as `PARAMETER`, `DERIVED` and `OPTIONAL`.
    pub fn is(self, attribute: &str) -> bool {
        self.body.at(0).items().iter().any(|word| word.text() == attribute)
    }

    /// Each has a number, a name and a type.
    pub fn components(self) -> &'a [Node<'a>] {
        self.body.at(1).items()
    }

    /// It starts with a word such as `INTEGER`, and the kind or the number of a derived type.
    pub fn ty(self) -> &'a Node<'a> {
        self.body.at(2)
    }

    /// Gives the digits of a constant that is an integer, or has one as its only component.
    pub fn integer(self) -> Option<&'a str> {
        let value = self.body.at(6);
        let value = if value.at(0).text() == "STRUCTURE" { value.at(3).at(0).at(0) } else { value };
        (value.at(0).text() == "CONSTANT" && value.at(1).at(0).text() == "INTEGER")
            .then(|| value.at(3).text())
    }
}

/// This is all that a module declares.
pub struct Declarations<'a>(Node<'a>);

/// This finds the symbols of a module by their numbers.
pub struct Symbols<'a> {
    lists: &'a Node<'a>,
    by_number: HashMap<&'a str, Symbol<'a>>,
}

impl<'a> Declarations<'a> {
    /// The first line of `text` names gfortran's version, and is left out.
    pub fn parse(text: &'a str) -> Option<Self> {
        parse(text.split_once('\n')?.1).map(Self)
    }

    pub fn symbols(&'a self) -> Symbols<'a> {
        let symbol = |row: &'a [Node<'a>]| (row[0].text(), Symbol { name: row[1].text(), body: &row[5] });
        Symbols {
            lists: &self.0,
            by_number: self.0.at(SYMBOLS).items().chunks_exact(6).map(symbol).collect(),
        }
    }
}

impl<'a> Symbols<'a> {
    pub fn get(&self, number: &Node) -> Option<Symbol<'a>> {
        self.by_number.get(number.text()).copied()
    }

    /// Gives those that a user of the module sees.
    pub fn public(&self) -> impl Iterator<Item = Symbol<'a>> {
        self.lists.at(NAMES).items().chunks_exact(3).filter_map(|row| self.get(&row[2]))
    }

    /// Gives the procedures that a generic name stands for.
    pub fn specifics(&self, name: &str) -> impl Iterator<Item = Symbol<'a>> {
        let generic = self.lists.at(GENERICS).items().iter().find(|generic| generic.at(0).text() == name);
        generic
            .into_iter()
            .flat_map(|generic| generic.items().iter().skip(2))
            .filter_map(|number| self.get(number))
    }

    pub fn arguments(&self, procedure: Symbol<'a>) -> Vec<Symbol<'a>> {
        procedure.body.at(5).items().iter().filter_map(|number| self.get(number)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_constant_is_read_and_a_damaged_module_is_refused() {
        let text = "GFORTRAN module\n() () () () () () (7 'top' 'm' '' 1 ((PARAMETER) () (INTEGER 4) 0 0 ()\n\
            (CONSTANT (INTEGER 4) 0 '-3' ()))) ('top' 0 7)\n";
        let declarations = Declarations::parse(text).unwrap();
        let top = declarations.symbols().public().next().unwrap();
        assert_eq!((top.name, top.is("PARAMETER"), top.integer()), ("top", true, Some("-3")));
        assert!(["x\n(()", "x\n())", "x\n('a)"].iter().all(|text| Declarations::parse(text).is_none()));
    }
}
