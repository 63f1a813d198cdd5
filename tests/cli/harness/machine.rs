//! Machines with each kind of protection, for root and for a user without privileges.

use super::{Outcome, Sandbox};
use std::process::Child;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Protection {
    Overlays,
    Namespaces,
    Landlock,
    None,
}

impl Protection {
    /// What `deny.c` must take away to leave just this, and what `errflow doctor` then says.
    fn conditions(self) -> (&'static str, &'static str) {
        match self {
            Self::Overlays => ("", "overlays in namespaces"),
            Self::Namespaces => ("overlays", "a copy in namespaces"),
            Self::Landlock => ("namespaces", "a copy under Landlock"),
            Self::None => ("namespaces landlock", "nothing here can keep"),
        }
    }
}

/// A sandbox whose scripts run with only some of the kernel's features, and perhaps as `nobody`.
pub struct Machine {
    pub sandbox: Sandbox,
    pub protection: Protection,
    prefix: String,
}

impl Machine {
    /// One for each protection and user that can be had here. Its project has `cancel.c`.
    pub fn each(protections: &[Protection]) -> impl Iterator<Item = Self> {
        let is_root = rustix::process::geteuid().is_root();
        if !is_root {
            eprintln!("skipped: the same as root");
        }
        let users = [false, true].into_iter().filter(move |&changes_user| is_root || !changes_user);
        users.flat_map(|changes_user| {
            protections.iter().filter_map(move |&protection| Self::new(protection, changes_user))
        })
    }

    fn new(protection: Protection, changes_user: bool) -> Option<Self> {
        let sandbox = Sandbox::with(&["confinement/cancel.c"]);
        let (denied, sign) = protection.conditions();
        sandbox
            .run(
                r#"mkdir ../bin ../home; gcc "$REPOSITORY/tests/fixtures/confinement/deny.c" -o ../bin/deny"#,
            )
            .exits(0);
        let mut prefix = format!(
            r#"top=$(dirname "$PWD"); export HOME="$top/home" PATH="$top/bin:$PATH"; exec deny {denied} --"#
        );
        if changes_user {
            // The build's own folder may be closed to others.
            sandbox
                .run(r#"install "$(command -v errflow)" ../bin; chown -R nobody:nogroup ..; chmod 755 .."#)
                .exits(0);
            prefix += " setpriv --reuid=nobody --regid=nogroup --clear-groups";
        }
        let machine = Self { sandbox, protection, prefix };
        let is_possible = machine.run("ERRFLOW_CLANG=absent errflow doctor").stdout().contains(sign);
        eprintln!(
            "{}{protection:?}{}",
            if is_possible { "" } else { "skipped: " },
            if changes_user { " as nobody" } else { "" }
        );
        is_possible.then_some(machine)
    }

    pub fn start(&self, script: &str) -> Child {
        self.sandbox.start(&format!("{} sh -ec {}", self.prefix, shlex::try_quote(script).unwrap()))
    }

    #[track_caller]
    pub fn run(&self, script: &str) -> Outcome {
        self.sandbox.finish(script, self.start(script))
    }
}
