//! The platforms that a program can be built for: Debian's, and those of `errflow.toml`.

pub mod clang;
pub mod cross;
pub mod flang;
mod musl;
pub mod powerpc;
pub mod rustc;
pub mod toolset;
pub mod variants;
pub mod wine;

use crate::config::{ConfigFile, Words};
use crate::failure::{Failure, Result, did_you_mean};
use schemars::JsonSchema;
use serde::Deserialize;
use std::collections::BTreeMap;

pub const NATIVE: &str = "native";

/// A Linux target that runs under QEMU, by the names that its tools give it.
struct Emulated {
    name: &'static str,
    host: &'static str,
    qemu: &'static str,
    debian: &'static str,
}

const EMULATED: [Emulated; 7] = [
    Emulated { name: "i686", host: "i686-linux-gnu", qemu: "i386", debian: "i386" },
    Emulated { name: "powerpc", host: "powerpc-linux-gnu", qemu: "ppc", debian: "powerpc" },
    Emulated { name: "sparc64", host: "sparc64-linux-gnu", qemu: "sparc64", debian: "sparc64" },
    Emulated { name: "aarch64", host: "aarch64-linux-gnu", qemu: "aarch64", debian: "arm64" },
    Emulated { name: "armhf", host: "arm-linux-gnueabihf", qemu: "arm", debian: "armhf" },
    Emulated { name: "riscv64", host: "riscv64-linux-gnu", qemu: "riscv64", debian: "riscv64" },
    Emulated { name: "s390x", host: "s390x-linux-gnu", qemu: "s390x", debian: "s390x" },
];

/// A matrix has these by default only where they are installed, and the user may define them anew.
const OPTIONAL: [&str; 4] = ["armhf", "riscv64", "s390x", musl::NAME];

/// What runs a target's programs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Machine {
    Native,
    Qemu,
    Wine,
    /// Only the user's runner knows.
    #[default]
    Other,
}

/// A platform to build for and run on: a `[target.NAME]` table, or a built-in one.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Target {
    #[serde(skip)]
    pub name: String,
    #[serde(skip)]
    pub machine: Machine,
    /// The triple. Without one, the compilers are this machine's.
    pub host: Option<String>,
    /// These stand in for `HOST-gcc` and `HOST-g++`.
    pub cc: Words,
    pub cxx: Words,
    pub cflags: Words,
    pub ldflags: Words,
    /// Comes before the program and its arguments.
    pub runner: Words,
    pub exe: String,
    /// The command that installs what the target needs.
    pub install: Option<String>,
}

impl Target {
    pub fn is_built_in(&self) -> bool {
        self.machine != Machine::Other
    }

    pub fn is_musl(&self) -> bool {
        self.is_built_in() && self.name == musl::NAME
    }

    /// Whether a matrix has it when no target is named.
    pub fn is_usual(&self) -> bool {
        let is_found = |name: &String| which::which(name).is_ok();
        match self.is_built_in() && OPTIONAL.contains(&&*self.name) {
            false => true,
            true if self.is_musl() => musl::Musl::find().is_some(),
            true => is_found(&self.tool("gcc")) && self.runner.0.iter().all(is_found),
        }
    }

    pub fn triple(&self) -> &str {
        self.host.as_deref().unwrap_or("x86_64-linux-gnu")
    }

    /// What this target calls one of GNU's tools.
    pub fn tool(&self, name: &str) -> String {
        self.host.as_ref().map_or(name.into(), |host| format!("{host}-{name}"))
    }
}

/// All known targets, with the built-in ones first.
#[derive(Debug)]
pub struct Targets(Vec<Target>);

impl Targets {
    pub fn read(config: &ConfigFile) -> Result<Self> {
        let mut targets = built_in();
        for (name, target) in config.table::<BTreeMap<String, Target>>("target")? {
            targets.retain(|known| known.name != name || !OPTIONAL.contains(&&*name));
            let is_word = |c: char| c.is_alphanumeric() || "-_.+".contains(c);
            if name.is_empty() || !name.chars().all(is_word) || targets.iter().any(|known| known.name == name)
            {
                return Err(Failure::usage(format!("errflow.toml: a target cannot be named `{name}`"))
                    .help("give it a name of its own, of letters, digits and dashes"));
            }
            targets.push(Target { name, ..target });
        }
        Ok(Self(targets))
    }

    pub fn all(&self) -> &[Target] {
        &self.0
    }

    pub fn named(&self, name: &str) -> Result<&Target> {
        let names = || self.0.iter().map(|target| &*target.name);
        self.0.iter().find(|target| target.name == name).ok_or_else(|| {
            let all = names().collect::<Vec<_>>().join(", ");
            let help = format!("choose from {all}, or define it under [target.NAME] in errflow.toml");
            Failure::usage(format!("there is no target `{name}`"))
                .help(did_you_mean(name, names()).unwrap_or(help))
        })
    }
}

pub fn built_in() -> Vec<Target> {
    let target = |name: &str, machine, packages: &str| Target {
        name: name.into(),
        machine,
        install: Some(format!("sudo apt-get install {packages}")),
        ..Target::default()
    };
    let emulated = EMULATED.map(|Emulated { name, host, qemu, debian }| Target {
        host: Some(host.into()),
        runner: Words(vec![format!("qemu-{qemu}")]),
        ..target(name, Machine::Qemu, &format!("gcc-{host} g++-{host} libc6-dev-{debian}-cross qemu-user"))
    });
    let musl = Target { host: Some(musl::HOST.into()), ..target(musl::NAME, Machine::Native, "musl-dev") };
    let windows = Target {
        host: Some("x86_64-w64-mingw32".into()),
        runner: Words(vec!["wine".into()]),
        exe: ".exe".into(),
        // MinGW's own DLLs are not on Wine's path, and a time stamp would make equal programs differ.
        ldflags: Words(vec!["-static".into(), "-Wl,--no-insert-timestamp".into()]),
        ..target(
            "windows",
            Machine::Wine,
            "gcc-mingw-w64-x86-64-win32 g++-mingw-w64-x86-64-win32 wine wine64",
        )
    };
    let native = target(NATIVE, Machine::Native, "build-essential");
    let mut targets: Vec<_> = [native].into_iter().chain(emulated).chain([windows, musl]).collect();
    targets.sort_by_key(|target| OPTIONAL.contains(&&*target.name));
    targets
}
