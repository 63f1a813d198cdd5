//! The list of mutation operators.
//!
//! Each is a file with two functions: `sites` says where in a source it applies, and `replacements` gives
//! the texts that it may put at one of those sites. A replacement must keep the number of lines.

use super::site::{Breadth, Replacement, Request, Site};
use crate::mutate::source::outline::Outline;

macro_rules! operators {
    ($($name:ident in $file:ident $(or $alias:literal)*;)*) => {
        $(mod $file;)*

        /// A kind of edit that makes mutants.
        #[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize, clap::ValueEnum)]
        #[derive(schemars::JsonSchema)]
        #[serde(rename_all = "kebab-case")]
        #[schemars(rename = "MutateOperator")]
        pub enum Operator {
            $($(#[value(alias = $alias)])* $name,)*
            /// The user's own.
            #[value(skip)]
            Edit,
        }

        impl Operator {
            pub fn sites(self, outline: &Outline, breadth: Breadth) -> Vec<Site> {
                match self {
                    $(Self::$name => $file::sites(outline, breadth),)*
                    Self::Edit => Vec::new(),
                }
            }

            pub fn replacements(self, request: &mut Request) -> Vec<Replacement> {
                match self {
                    $(Self::$name => $file::replacements(request),)*
                    Self::Edit => Vec::new(),
                }
            }
        }
    };
}

// The order decides which mutants a seed draws, so a new operator goes last.
operators! {
    StatementReplacement in statement_replacement or "StmtReplacement" or "replacement";
    StatementInsertion in statement_insertion or "StmtInsertion" or "insertion";
    StatementDeletion in statement_deletion or "StmtDeletion" or "deletion";
    Comparison in comparison or "ComparisonOperatorSetting";
    Arithmetic in arithmetic or "ArithmeticOperatorSetting";
    Numeric in numeric or "NumericSetting";
    RelativeNumeric in relative_numeric or "RelativeNumericSetting";
    Logical in logical;
    Negation in negation;
    Condition in condition;
    Boolean in boolean;
    Bitwise in bitwise;
    Shift in shift;
    CompoundAssignment in compound_assignment;
    Increment in increment;
    Call in call;
    ReturnValue in return_value;
    AssignedValue in assigned_value;
}

impl Operator {
    /// Whether it copies a statement from elsewhere, which no programmer would by mistake.
    pub fn copies(self) -> bool {
        matches!(self, Self::StatementReplacement | Self::StatementInsertion)
    }

    pub fn is_in_paper(self) -> bool {
        self as usize <= Self::RelativeNumeric as usize
    }
}
