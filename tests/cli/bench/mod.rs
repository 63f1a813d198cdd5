//! `errflow bench`.
