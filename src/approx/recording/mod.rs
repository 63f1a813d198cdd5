//! Runs the instrumented program, and reads the tape, the inputs and the outputs that it leaves.

pub mod driver;
pub mod inputs;
pub mod lab;
pub mod outputs;
pub mod table;
pub mod tape;
