//! What in one source file can be mutated, switched and probed.

use super::omission::Omission;
use crate::mutate::id::id;
use crate::mutate::outcome::Mechanism;
use crate::syntax::tokens::holds;
use crate::toolchain::Unit;
use std::ops::Range;
use std::path::PathBuf;

id!(FileId => Outline, "The index of a file among a campaign's sources.");
id!(UnitId => Unit, "The index of a translation unit in the unmutated build.");
id!(AnchorId => Anchor, "The index of an anchor in its file's outline.");
id!(TableId => Table, "The index of a table in its file's outline.");

/// A function with more operators and numbers takes too long to optimise once for each mutant.
const MOST_TOKENS: usize = 250;
/// The same for a mutant that nothing runs, whose line needs a test in any case.
const MOST_TOKENS_UNREACHED: usize = 40;

pub const COMPARISONS: [&str; 6] = ["==", "!=", "<", "<=", ">", ">="];
pub const ARITHMETIC: [&str; 5] = ["+", "-", "*", "/", "%"];

/// A range of bytes in one source file, with the text that replaces it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Edit {
    pub file: FileId,
    pub range: Range<usize>,
    pub replacement: String,
}

impl Edit {
    /// Gives the bytes of `within` with the edit made. The edit must lie in that range.
    pub fn applied(&self, text: &[u8], within: Range<usize>) -> Vec<u8> {
        [
            &text[within.start..self.range.start],
            self.replacement.as_bytes(),
            &text[self.range.end..within.end],
        ]
        .concat()
    }
}

/// The way in which a switch or a probe attaches to a piece of code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Statement,
    /// A declaration, which gets no braces since they would end its scope.
    Declaration,
    /// The empty place between two statements.
    Gap,
    Condition,
    /// An expression whose value is not used.
    Effect,
    /// An operand of `?:`, `&&` or `||`, which may not be evaluated.
    Operand,
    /// The first value of a scalar in C, given by its place in [`Outline::variables`].
    Initialiser(usize),
    /// An element of a table, given by its position. It is switched by writing over it at start-up.
    Element(TableId, usize),
}

/// An array outside any function.
pub struct Table {
    pub name: String,
    /// Where its declaration ends.
    pub end: usize,
}

/// A piece of code that a switch or a probe can wrap.
pub struct Anchor {
    pub range: Range<usize>,
    pub form: Form,
    /// Whether a copy of it can stand beside it, for a switch to choose from.
    pub is_copyable: bool,
}

/// The function and the loops around the place where a statement stands, or would.
#[derive(Clone, Copy, Default)]
pub struct Surroundings {
    /// The index of the function in [`Outline::functions`].
    pub function: usize,
    pub can_break: bool,
    pub can_continue: bool,
}

/// A statement in a function, with what decides whether it can be deleted or copied.
pub struct Statement {
    pub range: Range<usize>,
    pub surroundings: Surroundings,
    pub is_declaration: bool,
    pub is_loop: bool,
    pub has_labels: bool,
    /// Whether it holds other statements, returns a value or gives a variable its first. Other operators then
    /// say more than its deletion.
    pub is_coarse: bool,
    /// Whether it leaves, or goes on with, a loop around it.
    pub breaks: bool,
    pub continues: bool,
    /// The part of the file in which all the local variables that it uses are in scope.
    pub region: Range<usize>,
    /// Its code on one line, if it can be written so.
    pub flat: Option<String>,
}

/// The family of operators or literals that a token belongs to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TokenKind {
    Comparison,
    Arithmetic,
    /// A sign or a dereference.
    Unary,
    Number,
    Logical,
    Not,
    Bitwise,
    Shift,
    Compound,
    /// An increment or a decrement.
    Step,
    Boolean,
}

/// What is done with an expression's value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Condition,
    LoopCondition,
    Assigned,
    Returned,
    /// It is a call, and something else uses its result.
    Call,
}

/// The kind of a value for which a constant can stand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scalar {
    Integer,
    Real,
    Boolean,
    Pointer,
}

/// An expression that can be replaced as a whole.
pub struct Expression {
    pub range: Range<usize>,
    pub role: Role,
    pub scalar: Option<Scalar>,
    pub is_call: bool,
    /// Whether it can be evaluated a second time without any effect.
    pub is_pure: bool,
    pub is_constant: bool,
    /// Whether it assigns to a local variable that was declared without a value.
    pub sets_variable: bool,
    /// Whether it compares, negates or joins conditions.
    pub is_logical: bool,
}

/// An operator or a number that can be replaced.
pub struct Token {
    pub range: Range<usize>,
    pub kind: TokenKind,
    /// The operation whose result shows whether an edit of the token infects.
    pub operation: Option<Operation>,
    /// The nearest operator around it that loses information.
    pub absorber: Option<Mechanism>,
    /// Whether it only sizes or clears memory, fills a long table, or is part of an enumerator or a label.
    pub is_minor: bool,
}

/// A binary operation that a probe can evaluate both as it is and as mutated.
#[derive(Clone)]
pub struct Operation {
    pub range: Range<usize>,
    pub operator: Range<usize>,
    pub operands: [Operand; 2],
    pub is_float: bool,
    /// The run of operators without parentheses that it is in, if there are others. Another
    /// precedence regroups that.
    pub chain: Option<Chain>,
}

/// One side of an [`Operation`].
#[derive(Clone)]
pub struct Operand {
    pub range: Range<usize>,
    pub is_constant: bool,
    pub is_number: bool,
}

/// A run of operators of one family without parentheses, which an edit may regroup.
#[derive(Clone)]
pub struct Chain {
    pub range: Range<usize>,
    /// Whether it can be evaluated a second time, regrouped, without any effect or trap.
    pub is_harmless: bool,
}

/// One source file, with all that can be mutated, switched and probed in it.
#[derive(Default)]
pub struct Outline {
    /// The name that reports give the file.
    pub name: String,
    /// Where the compiler reads it.
    pub path: PathBuf,
    pub text: Vec<u8>,
    /// Where each line starts.
    pub lines: Vec<usize>,
    /// The units that it is part of.
    pub units: Vec<UnitId>,
    pub is_cxx: bool,
    /// Whether a C++ module holds it, so that only the build itself can compile a mutant of it.
    pub is_in_module: bool,
    pub functions: Vec<(String, Range<usize>)>,
    /// The uses of macros: sorted, and none within another.
    pub macros: Vec<Range<usize>>,
    pub tables: Vec<Table>,
    /// The functions whose result type follows from their `return` statements.
    pub deducing: Vec<Range<usize>>,
    pub anchors: Vec<Anchor>,
    pub statements: Vec<Statement>,
    pub expressions: Vec<Expression>,
    /// The names of the variables whose initialisers are anchors.
    pub variables: Vec<String>,
    /// The statements and functions that are usually left out, and why.
    pub omissions: Vec<(Range<usize>, Omission)>,
    pub gaps: Vec<(usize, Surroundings)>,
    /// The tokens are in the order of the text.
    pub tokens: Vec<Token>,
    /// How many variables are, or point to, floating-point numbers.
    pub continuous_variables: usize,
    pub discrete_variables: usize,
}

impl Outline {
    pub fn new(name: String, path: PathBuf, text: Vec<u8>) -> Self {
        let lines = [0].into_iter().chain(memchr::memchr_iter(b'\n', &text).map(|at| at + 1)).collect();
        Self { name, path, text, lines, ..Self::default() }
    }

    /// Gives the number of the line that holds an offset, counting from 1.
    pub fn line_of(&self, offset: usize) -> usize {
        self.lines.partition_point(|&start| start <= offset)
    }

    /// Gives the bytes of a line, without the white space at its end.
    pub fn line(&self, number: usize) -> Option<Range<usize>> {
        let start = *self.lines.get(number.checked_sub(1)?)?;
        let end = self.lines.get(number).copied().unwrap_or(self.text.len());
        Some(start..start + self.text[start..end].trim_ascii_end().len())
    }

    pub fn line_text(&self, number: usize) -> Option<String> {
        self.line(number).map(|line| self.words(&line))
    }

    pub fn words(&self, range: &Range<usize>) -> String {
        String::from_utf8_lossy(&self.text[range.clone()]).into()
    }

    pub fn function_at(&self, offset: usize) -> Option<&str> {
        self.functions.iter().rev().find(|(_, range)| range.contains(&offset)).map(|(name, _)| &**name)
    }

    /// Gives the line on which the innermost function that holds an offset starts.
    pub fn function_line(&self, offset: usize) -> Option<u32> {
        let (_, range) = self.functions.iter().rev().find(|(_, range)| range.contains(&offset))?;
        Some(self.line_of(range.start) as u32)
    }

    /// Gives the bytes of the outermost function that holds an offset.
    pub fn function_around(&self, offset: usize) -> Option<&Range<usize>> {
        self.functions.iter().map(|(_, range)| range).find(|range| range.contains(&offset))
    }

    /// Whether an offset is in a function that is too large to ask if a mutant of it is equivalent.
    pub fn is_large_at(&self, offset: usize, is_reached: bool) -> bool {
        let before = |offset: usize| self.tokens.partition_point(|token| token.range.start < offset);
        let most = if is_reached { MOST_TOKENS } else { MOST_TOKENS_UNREACHED };
        self.function_around(offset)
            .is_some_and(|function| before(function.end) - before(function.start) > most)
    }

    pub fn expression(&self, range: &Range<usize>) -> Option<&Expression> {
        self.expressions.iter().find(|expression| expression.range == *range)
    }

    pub fn deduces_type_at(&self, range: &Range<usize>) -> bool {
        self.deducing.iter().any(|function| holds(function, range))
    }

    pub fn macro_at(&self, offset: usize) -> Option<&Range<usize>> {
        let index = self.macros.partition_point(|range| range.start <= offset).checked_sub(1)?;
        Some(&self.macros[index]).filter(|range| offset < range.end)
    }

    pub fn is_in_macro(&self, range: &Range<usize>) -> bool {
        self.macro_at(range.start).is_some()
    }

    pub fn token(&self, range: &Range<usize>) -> Option<&Token> {
        let index = self.tokens.binary_search_by_key(&range.start, |token| token.range.start).ok()?;
        Some(&self.tokens[index]).filter(|token| token.range == *range)
    }
}
