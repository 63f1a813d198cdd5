//! End-to-end tests: the real binary, run as a user would on copies of `tests/fixtures`.

mod functions;
mod harness;
mod mpfr;

mod approx;
mod bench;
mod builds;
mod cache;
mod clusters;
mod configuration;
mod confinement;
mod diff;
mod doctor;
mod drop_in;
mod evidence;
mod experiments;
mod failures;
mod fidelity;
mod findings;
mod fix;
mod fuzz;
mod init;
mod languages;
mod leaks;
mod manual;
mod matrix;
mod mutate;
mod package;
mod remaking;
mod report;
mod resuming;
mod shadows;
mod tricks;
mod truth;
mod ways;
