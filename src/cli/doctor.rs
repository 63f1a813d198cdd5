//! `errflow doctor`: tries each thing that errflow needs.

use crate::failure::{Failure, OrCannot, Result};
use crate::run::sandbox::{Sandbox, Scene};
use crate::run::scratch::Scratch;
use crate::toolchain::targets::{self, Target};
use crate::toolchain::{Clang, Compiler, Toolset, package_help};
use crate::{approx, float, llvm, report, store, syntax};
use std::process::{Command, Output};
use std::{env, fs, path::Path};

const PRINTS: &str = "#include <stdio.h>\nint main(int n, char **v) { printf(\"%g\\n\", n * 0.1); }\n";

/// What it checks, the file name, text and flag of a program that needs it, the package, and
/// whether errflow is of no use without it.
const TRIALS: [(&str, [&str; 3], &str, bool); 4] = [
    ("C programs", ["trial.c", PRINTS, "-O1"], "build-essential", true),
    (
        "C++ programs",
        ["trial.cpp", "#include <new>\nint main() { delete new double; }\n", "-lstdc++"],
        "g++",
        false,
    ),
    (
        "OpenMP",
        ["trial.c", "#include <omp.h>\nint main(void) { return omp_in_parallel(); }\n", "-fopenmp"],
        "libomp-22-dev",
        false,
    ),
    ("Fortran programs", ["trial.f90", "print *, 0.1\nend\n", "-O1"], "flang-22", false),
];

fn output_of(command: &mut Command) -> Result<String> {
    let Output { status, stdout, stderr } = command.output().or_cannot("start", command.get_program())?;
    let first_line =
        |text: &[u8]| String::from_utf8_lossy(text).lines().next().unwrap_or_default().to_owned();
    if status.success() {
        Ok(first_line(&stdout))
    } else {
        Err(Failure::subject(format!("{status}: {}", first_line(&stderr))))
    }
}

fn check_clang() -> Result<String> {
    let clang = Clang::find()?;
    let version = output_of(Command::new(&clang.path).arg("-dumpversion"))?;
    if version.split('.').next() != Some(Clang::MAJOR_VERSION) {
        return Err(Failure::subject(format!("{} is version {version}", clang.path.display()))
            .help(package_help("clang-22", "clangxx=22 libclang13=22")));
    }
    Ok(format!("{version} at {}", clang.path.display()))
}

fn try_program(folder: &Path, [name, text, flag]: [&str; 3], package: &str) -> Result<String> {
    fs::write(folder.join(name), text).or_cannot("write to", folder)?;
    let errflow = env::current_exe().or_cannot("find", "the errflow program")?;
    output_of(
        Command::new(errflow)
            .args([if name.ends_with(".f90") { "fortran" } else { "cc" }, name, flag])
            .current_dir(folder),
    )
    .map_err(|failure| failure.help(format!("run `sudo apt-get install {package}`")))?;
    output_of(Command::new(folder.join("a.out")).env(store::OUT_VARIABLE, folder))?;
    Ok("build and run".into())
}

fn check_rust() -> Result<String> {
    let path = targets::rustc::find()?;
    Ok(format!("{} at {}", targets::rustc::check(&path)?, path.display()))
}

/// Gives where some tools are, all of which these packages have.
fn check_tools(tools: &[&str], packages: &str) -> Result<String> {
    let find = |tool: &&str| {
        let missing = || {
            Failure::subject(format!("{tool} is not installed"))
                .help(format!("run `sudo apt-get install {packages}`"))
        };
        which::which(tool).map(|path| path.display().to_string()).map_err(|_| missing())
    };
    Ok(tools.iter().map(find).collect::<Result<Vec<_>>>()?.join(", "))
}

fn check_target(target: &Target, folder: &Path) -> Result<String> {
    let toolset = Toolset::find(target, &Compiler::gcc(), Path::new("."), folder)?;
    let runner = toolset.runner.first().map(|runner| format!(" and runs with {runner}"));
    Ok(format!("`matrix` builds with {}{}", toolset.cc.join(" "), runner.unwrap_or_default()))
}

/// Also gives whether errflow refuses to work that way.
fn check_sandbox(folder: &Path) -> (Result<String>, bool) {
    let open = || {
        let root = folder.canonicalize().or_cannot("open", folder)?;
        let scene = Scene {
            root: &root,
            writable: Vec::new(),
            live: Vec::new(),
            rebuild: None,
            may_lack_protection: false,
        };
        Sandbox::open(Scratch::new(&root, false)?, &scene)
    };
    match open() {
        Ok(sandbox) if sandbox.has_overlays() => (Ok(sandbox.describe()), true),
        Ok(sandbox) => {
            let help = "that is safe, but slower for a large folder; run `sudo apt-get install bubblewrap`, and allow user namespaces";
            (Err(Failure::subject(sandbox.describe()).help(help)), false)
        }
        Err(failure) => (Err(failure), true),
    }
}

pub fn run() -> Result<u8> {
    let folder = tempfile::tempdir().or_cannot("create a folder in", env::temp_dir())?;
    let cpu = if float::instrument::cpu_has_fma() {
        "has AVX2 and FMA"
    } else {
        "lacks AVX2 or FMA, so `float` is slower"
    };
    let mut checks = vec![
        ("LLVM", llvm::Library::load().map(llvm::version), true),
        ("CPU", Ok(cpu.into()), true),
        ("clang", check_clang(), true),
        ("libclang", syntax::check_parser(), false),
        ("Z3", approx::find_solver().and_then(|z3| output_of(Command::new(z3).arg("--version"))), false),
    ];
    if checks.iter().all(|check| check.1.is_ok() || !check.2) {
        checks.extend(TRIALS.map(|(what, program, package, needed)| {
            (what, try_program(folder.path(), program, package), needed)
        }));
    }
    checks.extend([
        ("Rust", check_rust(), false),
        ("MPI", check_tools(&["mpicc", "mpirun"], "libopenmpi-dev"), false),
        ("Python extensions", check_tools(&["python3-config"], "python3-dev"), false),
    ]);
    let (sandbox, is_needed) = check_sandbox(folder.path());
    checks.push(("sandbox", sandbox, is_needed));
    let targets = targets::built_in();
    let cross = targets.iter().filter(|target| target.host.is_some());
    checks.extend(cross.map(|target| (&*target.name, check_target(target, folder.path()), false)));
    for (what, result, needed) in &checks {
        let (state, text) = match result {
            Ok(text) => ("ok", text.clone()),
            Err(failure) => (if *needed { "MISSING" } else { "optional" }, failure.to_string()),
        };
        report::print(&format!(
            "{state:9}{what}: {}\n",
            report::printable(&text).replace('\n', "\n         ")
        ))?;
    }
    Ok(if checks.iter().any(|(_, result, needed)| *needed && result.is_err()) { 3 } else { 0 })
}
