//! Proposes other forms of a formula: by rewriting in an e-graph, and by series.

mod extraction;
mod graph;
pub mod polynomial;
mod powers;
pub mod products;
pub mod rewriting;
mod rules;
pub mod series;
