//! Keeps the values of the environment out of what a comparison quotes.

use super::{Comparator, Comparison, comparison::Difference};
use crate::secrets;
use std::path::Path;

const WITHHELD: &str = "part of an environment variable";

impl Comparison {
    /// A quote is one word or a few bytes, so it may hold too little of a value to be known by itself.
    pub(super) fn without_secrets(mut self, files: [&Path; 2]) -> Self {
        for quoted in [&mut self.first_difference, &mut self.worst_difference].into_iter().flatten() {
            let (before, Difference { reference, candidate, .. }) = (quoted.to_string(), &mut *quoted);
            for (quote, file) in [reference, candidate].into_iter().zip(files) {
                let may_be_cut = self.comparator == Comparator::Bytes
                    || secrets::could_be_part(quote.trim_matches(['`', '…']));
                *quote = if may_be_cut && secrets::is_in_file(file) {
                    WITHHELD.into()
                } else {
                    secrets::mask_quote(quote)
                };
            }
            self.description = self.description.replace(&before, &quoted.to_string());
        }
        Self { description: secrets::mask(&self.description), ..self }
    }
}
