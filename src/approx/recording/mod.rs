//! Runs the instrumented program, and reads the tape, the inputs and the outputs that it leaves.

pub mod driver;
pub mod inputs;
pub mod lab;
pub mod long;
pub mod outputs;
pub mod run;
pub mod table;
pub mod tape;
pub mod yardstick;
