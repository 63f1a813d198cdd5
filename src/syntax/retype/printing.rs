//! The `double`s that are printed. One that is computed from floats has only a float's digits, and a cast can say so.

use super::slots::Value;
use super::walker::Walker;
use crate::llvm::effects::Effect;
use crate::syntax::items::{Form, Item, Span};

/// A printed argument.
pub struct Printed {
    pub span: Span,
    /// Whether a cast applies to all of it without parentheses.
    pub is_primary: bool,
    /// Those of the call and of the argument.
    pub lines: [u32; 2],
    pub value: Value,
}

impl Walker<'_> {
    pub fn note_printed(&mut self, call: &Item, argument: &Item, value: Value) {
        let prints = Effect::of(&call.name, None) == Some(Effect::Print)
            || ["operator<<", "to_string"].contains(&&*call.name);
        let (span, bare) = (&argument.span, argument.bare());
        let is_editable = self.sources.files.contains_key(&span.file)
            && self
                .sources
                .macro_around(span)
                .is_none_or(|used| used.start < span.start && span.end < used.end);
        if prints && is_editable && bare.shape.is_scalar() && (value.is_fixed || !value.slots.is_empty()) {
            let is_primary = matches!(bare.form, Form::Reference | Form::Member | Form::Subscript)
                || bare.form == Form::Call && !bare.name.starts_with("operator");
            let printed =
                Printed { span: span.clone(), is_primary, lines: [call.line, argument.line], value };
            self.printed.insert(span.clone(), printed);
        }
    }
}
