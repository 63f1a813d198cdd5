//! The programs that are timed: each compiler with each set of flags, linked in several orders.

use crate::bench::settings::Settings;
use crate::failure::{Failure, Result, tolerate};
use crate::run::pool;
use crate::subject::{Harness, Program};
use crate::toolchain::BuildSpec;
use crate::toolchain::targets::{NATIVE, Targets};
use crate::toolchain::{Compiler, given_or};

/// A few objects have few orders, and shuffles then repeat.
const MOST_FRUITLESS_BUILDS: usize = 3;

/// The builds of the subject with one compiler and one set of flags.
pub struct Variant<'a> {
    pub compiler: Compiler,
    /// These are added to the subject's flags.
    pub flags: Vec<String>,
    /// One program for each distinct link order, of which the first is the build's.
    pub programs: Vec<Program<'a>>,
    pub notice: Option<String>,
    pub is_clang: bool,
    /// The revision or folder of `--against`, if this is a build of that.
    pub origin: Option<&'a str>,
}

impl Variant<'_> {
    pub fn name(&self) -> String {
        name(&self.compiler, &self.flags, self.origin)
    }
}

fn name(compiler: &Compiler, flags: &[String], origin: Option<&str>) -> String {
    let name = flags.iter().fold(compiler.to_string(), |name, flag| name + " " + flag);
    origin.iter().fold(name, |name, origin| name + " at " + origin)
}

/// Every harness gives the same variants, in the same order.
pub fn build_all<'a>(
    harness: &'a Harness<'a>,
    settings: &Settings,
    origin: Option<&'a str>,
) -> Result<Vec<Variant<'a>>> {
    let subject = harness.subject;
    let targets = Targets::read(&subject.config)?;
    let mut wanted: Vec<(Compiler, BuildSpec)> = Vec::new();
    for compiler in given_or(&settings.variants.compilers, vec![Compiler::gcc()]) {
        if wanted.iter().all(|(earlier, _)| *earlier != compiler) {
            let toolset = harness.toolset(targets.named(NATIVE)?, &compiler)?;
            let sets = settings.variants.flag_sets(&[]).into_iter();
            wanted.extend(sets.map(|flags| (compiler.clone(), BuildSpec::new(toolset.clone(), flags))));
        }
    }
    pool::map("building", subject.jobs, &wanted, |(compiler, order)| {
        let named = |failure: Failure| Failure {
            message: format!("{}: {}", name(compiler, &order.flags, origin), failure.message),
            ..failure
        };
        let mut programs = vec![harness.build(order.clone()).map_err(named)?];
        let relinked = tolerate(relink(harness, order.clone(), settings, &mut programs))?;
        let notice = relinked.err().map(|failure| named(failure).notice("the link order was not varied"));
        Ok(Variant {
            compiler: compiler.clone(),
            flags: order.flags.clone(),
            programs,
            notice,
            is_clang: order.toolset.is_clang,
            origin,
        })
    })
}

/// Adds programs of the same objects in other orders.
fn relink<'a>(
    harness: &'a Harness<'a>,
    mut order: BuildSpec,
    settings: &Settings,
    programs: &mut Vec<Program<'a>>,
) -> Result<()> {
    let units = programs[0].units();
    let possible = (1..=units.len().min(settings.link_orders)).product();
    order.ready = units.iter().map(|unit| (unit.key, unit.object.clone())).collect();
    let (mut random, mut fruitless) = (fastrand::Rng::with_seed(settings.seed), 0);
    while programs.len() < settings.link_orders.min(possible) && fruitless < MOST_FRUITLESS_BUILDS {
        order.linking.shuffle = Some(random.u64(..));
        let program = harness.build(order.clone())?;
        if programs.iter().any(|earlier| earlier.digest() == program.digest()) {
            // A shuffle always moves something, unless no link has two objects.
            fruitless += if programs.len() == 1 { MOST_FRUITLESS_BUILDS } else { 1 };
        } else {
            programs.push(program);
        }
    }
    Ok(())
}
