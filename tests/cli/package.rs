//! The Debian package, used away from the checkout by a user who is not root.

use crate::harness::Sandbox;

#[test]
fn the_package_has_its_manuals_and_completions_and_runs_every_analysis() {
    let sandbox = Sandbox::with(&[]);
    let script = r#"package=$("$REPOSITORY/scripts/package" "$(command -v errflow)" .)
        dpkg-deb --extract "$package" root
        # Every dependency must be one that is known here.
        dpkg-query --show $(dpkg-deb --field "$package" Depends | sed 's/([^)]*)//g; s/,/ /g')
        man -M root/usr/share/man errflow-mutate
        bash -c '. root/usr/share/bash-completion/completions/errflow; complete -p errflow'
        ls root/usr/share/zsh/*/_errflow root/usr/share/fish/*/errflow.fish root/usr/include/errflow.h"#;
    sandbox.run(script).exits(0).prints("clang-22").prints("--fail-under").prints("-F _errflow errflow");
    let outcome =
        sandbox.run(r#"chmod a+rx ..; "$REPOSITORY/scripts/try-installed" "$PWD/root/usr/bin/errflow""#);
    outcome
        .exits(0)
        .prints("FAILS  float")
        .prints("ok     approx")
        .prints("FAILS  matrix")
        .prints("ok     mutate")
        .prints("every output checked")
        .prints("patching file roots.c");
}
