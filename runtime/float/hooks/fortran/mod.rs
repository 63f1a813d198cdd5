//! The calls of flang's runtime library: input and output, assignments, and the intrinsics on arrays.

mod descriptor;
mod editing;
mod intrinsics;
mod moves;
mod transfers;

pub use intrinsics::{complex_power, dot_product, inspect, matrix_product, reduce};
pub use moves::{assign, construct, rearrange};
pub use transfers::{
    Statements, begin_write, read_array, read_namelist, write_array, write_namelist, write_scalar,
};
