//! Builds the subject in each way that `float` needs, once. As a rule the later builds are made from the first.

use super::NAME;
use super::abi::Verdict;
use super::choices::{Arithmetic, Tricks};
use super::findings::records::Records;
use super::function::Sampler;
use super::instrument::Shadowing;
use crate::failure::Result;
use crate::subject::{Extras, Harness, Program, Relinked};
use crate::toolchain::spec::{Bitcode, Languages};
use crate::toolchain::{BuildSpec, Instrumenter, Notice, Toolset};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// A variant is one way to build the subject.
#[derive(Clone, Copy, PartialEq)]
pub enum Variant {
    Untraced(Arithmetic),
    Traced(Arithmetic),
    /// As the user ships it: with its own fast-math flags, and nothing added.
    Shipping,
}

impl Variant {
    pub fn arithmetic(self) -> Option<Arithmetic> {
        match self {
            Self::Untraced(arithmetic) | Self::Traced(arithmetic) => Some(arithmetic),
            Self::Shipping => None,
        }
    }

    /// Whether a run has had code of this variant, if it has had any.
    fn shows_in(self, records: &Records) -> bool {
        let is_traced = records.observations.iter().any(|seen| seen.verdict == Verdict::Traced as u32);
        records.sites.is_empty()
            || match self {
                Self::Traced(_) => is_traced,
                Self::Untraced(Arithmetic::Disturbed { .. }) => {
                    records.sites.values().any(|site| site.is_disturbed)
                }
                _ => records.bits == self.arithmetic().and_then(Arithmetic::bits),
            }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Untraced(arithmetic) if arithmetic.is_disturbed() => "building again for disturbed runs",
            Self::Untraced(_) => "building again with more precision",
            Self::Traced(_) => "building again to trace the causes",
            Self::Shipping => "building again with fast-math",
        }
    }
}

/// A build is what the build command has made, perhaps with other programs in place of its own.
#[derive(Clone)]
pub struct Build<'a> {
    pub program: Arc<Program<'a>>,
    pub relinked: Option<Arc<Relinked>>,
}

impl Build<'_> {
    /// Whether a run has come by the first build's code after all: out of a package, or by compiling.
    pub fn has_failed_to_be(&self, variant: Variant, records: Option<&Records>) -> bool {
        self.relinked.is_some()
            && (self.program.builds_when_run() || records.is_some_and(|records| !variant.shows_in(records)))
    }
}

/// A builder has all that goes into a build but its variant.
#[derive(Clone)]
pub struct Builder<'a> {
    harness: &'a Harness<'a>,
    trick_mode: Tricks,
    /// Whether a file of the subject reads exception flags, which the shadows in all others must then hide.
    hides_flags: bool,
    /// The build from which others can be made.
    first: Option<Arc<Program<'a>>>,
}

impl<'a> Builder<'a> {
    /// With a `sampler`, the subject is a library that needs a driver.
    pub fn build(
        &self,
        variant: Variant,
        label: &str,
        sampler: Option<&mut Sampler<'a>>,
    ) -> Result<Build<'a>> {
        let (jobs, is_traced) = (self.harness.subject.jobs, matches!(variant, Variant::Traced(_)));
        let shadowing =
            variant.arithmetic().map(|arithmetic| Shadowing::new(arithmetic, self.trick_mode, is_traced));
        let shadowing = shadowing.transpose()?.map(|shadowing| shadowing.hiding_flags(self.hides_flags));
        let mut spec = match shadowing {
            Some(shadowing) => BuildSpec::instrumented(NAME, shadowing, jobs)?,
            None => BuildSpec { jobs, ..BuildSpec::new(Toolset::native_clang()?, Vec::new()) },
        };
        if let (Some(first), Some(shadowing), Some(instrumentation)) =
            (&self.first, shadowing, &spec.instrumentation)
            && let Some(relinked) = first.remake(label, instrumentation.clone(), shadowing.libraries())?
        {
            return Ok(Build { program: first.clone(), relinked: Some(relinked.into()) });
        }
        if self.first.is_none() && sampler.is_none() && shadowing.is_some() {
            spec.bitcode = Bitcode::Kept;
        }
        let bits = variant.arithmetic().and_then(Arithmetic::bits);
        let mut write = sampler.map(|sampler| move |program: &Program| sampler.driver(program, bits));
        let extras = Extras { label, driver: write.as_mut().map(|write| write as _), ..Extras::default() };
        let program = self.harness.build_with(spec.with_languages(Languages::All), extras)?;
        Ok(Build { program: program.into(), relinked: None })
    }
}

/// These are the builds of one analysis.
pub struct Builds<'a> {
    pub builder: Builder<'a>,
    pub first_time: Duration,
    made: Vec<(Variant, Result<Build<'a>>)>,
}

impl<'a> Builds<'a> {
    pub fn new(harness: &'a Harness, trick_mode: Tricks) -> Self {
        let builder = Builder { harness, trick_mode, hides_flags: false, first: None };
        Self { builder, first_time: Duration::ZERO, made: Vec::new() }
    }

    pub fn find(&self, variant: Variant) -> Option<Result<Build<'a>>> {
        self.made.iter().find(|(known, _)| *known == variant).map(|(_, build)| build.clone())
    }

    pub fn add(&mut self, variant: Variant, build: Result<Build<'a>>) {
        self.made.push((variant, build));
    }

    pub fn get(&mut self, variant: Variant, mut sampler: Option<&mut Sampler<'a>>) -> Result<Build<'a>> {
        self.find(variant).unwrap_or_else(|| {
            let build = match self.made.is_empty() {
                true => self.build_first(variant, &mut sampler),
                false => self.builder.build(variant, variant.label(), sampler),
            };
            self.add(variant, build.clone());
            build
        })
    }

    fn build_first(&mut self, variant: Variant, sampler: &mut Option<&mut Sampler<'a>>) -> Result<Build<'a>> {
        let began = Instant::now();
        let mut build = self.builder.build(variant, "building", sampler.as_deref_mut())?;
        self.first_time = began.elapsed();
        if build.program.units().len() > 1 && build.program.notices().contains(&Notice::ReadsExceptionFlags) {
            self.builder.hides_flags = true;
            build = self.builder.build(variant, "building", sampler.as_deref_mut())?;
        }
        self.builder.first = sampler.is_none().then(|| build.program.clone());
        Ok(build)
    }

    /// Drops the builds that were made from the first. From now on the build command makes each.
    pub fn stop_remaking(&mut self) {
        log::info!("the subject is built again, since a run has used code of the first build");
        self.builder.first = None;
        self.made.retain(|(_, build)| !build.as_ref().is_ok_and(|build| build.relinked.is_some()));
    }
}
