//! A temporary project with its own scratch and cache folders, and errflow on its `PATH`.

use super::Outcome;
use std::{
    collections::BTreeMap,
    env, fs,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    thread,
    time::{Duration, SystemTime},
};
use tempfile::TempDir;
use walkdir::WalkDir;

pub const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");

/// What would let the developer's shell, or a `make` above us, change a test's result.
const IGNORED_VARIABLES: [&str; 8] =
    ["CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "MAKEFLAGS", "CLICOLOR_FORCE"];

pub struct Sandbox {
    /// Where commands start. Results of [`Self::float`] go to `../out`.
    pub project: PathBuf,
    scratch: PathBuf,
    variables: Vec<(&'static str, &'static str)>,
    root: TempDir,
}

impl Sandbox {
    /// Copies `lossy.h` and each fixture, a file or the files of a folder, into the project.
    pub fn with(fixtures: &[&str]) -> Self {
        Self::with_suffix("", fixtures)
    }

    /// Like [`Self::with`], with `suffix` on the names of the project and scratch folders.
    pub fn with_suffix(suffix: &str, fixtures: &[&str]) -> Self {
        let root = tempfile::tempdir_in(env::temp_dir().canonicalize().unwrap()).unwrap();
        let [project, scratch] =
            ["project", "scratch"].map(|name| root.path().join(format!("{name}{suffix}")));
        fs::create_dir(&project).unwrap();
        fs::create_dir(&scratch).unwrap();
        for fixture in fixtures.iter().chain(&["lossy.h"]) {
            for file in files(&Path::new(REPOSITORY).join("tests/fixtures").join(fixture)) {
                fs::copy(&file, project.join(file.file_name().unwrap())).unwrap();
            }
        }
        Self { project, scratch, variables: Vec::new(), root }
    }

    pub fn variable(mut self, name: &'static str, value: &'static str) -> Self {
        self.variables.push((name, value));
        self
    }

    pub fn read(&self, path: &str) -> Vec<u8> {
        fs::read(self.project.join(path)).unwrap_or_else(|error| panic!("cannot read {path}: {error}"))
    }

    pub fn text(&self, path: &str) -> String {
        String::from_utf8(self.read(path)).unwrap()
    }

    pub fn write(&self, path: &str, text: &str) {
        fs::write(self.project.join(path), text).unwrap();
    }

    /// The project's C and C++ files, as words for the shell.
    pub fn sources(&self) -> String {
        let names = files(&self.project).map(|file| file.file_name().unwrap().to_str().unwrap().to_owned());
        names.filter(|name| name.ends_with(".c") || name.ends_with(".cpp")).collect::<Vec<_>>().join(" ")
    }

    /// Each of the project's files, with its time and contents.
    pub fn snapshot(&self) -> BTreeMap<PathBuf, (SystemTime, Vec<u8>)> {
        let state = |file: &Path| (file.metadata().unwrap().modified().unwrap(), fs::read(file).unwrap());
        files(&self.project).map(|file| (file.clone(), state(&file))).collect()
    }

    pub fn start(&self, script: &str) -> Child {
        let binaries = Path::new(env!("CARGO_BIN_EXE_errflow")).parent().unwrap();
        let mut command = Command::new("sh");
        for (name, _) in env::vars_os() {
            let text = name.to_string_lossy();
            if text.starts_with("ERRFLOW_") || IGNORED_VARIABLES.contains(&&*text) {
                command.env_remove(&name);
            }
        }
        command
            .args(["-ec", script])
            .current_dir(&self.project)
            .env("PATH", format!("{}:{}", binaries.display(), env::var("PATH").unwrap()))
            .env("REPOSITORY", REPOSITORY)
            .env("TMPDIR", &self.scratch)
            .env("XDG_CACHE_HOME", self.root.path().join("cache"))
            .envs(self.variables.iter().copied())
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command.spawn().unwrap()
    }

    /// Waits for a command, which must not panic or leave a process or a scratch file behind.
    #[track_caller]
    pub fn finish(&self, script: &str, child: Child) -> Outcome {
        let outcome = Outcome { script: script.into(), output: child.wait_with_output().unwrap() };
        assert!(!outcome.stderr().contains("panicked at"), "{outcome}");
        assert!(
            wait_until(|| self.processes().is_empty()),
            "left running: {:?}\n{outcome}",
            self.processes()
        );
        let left: Vec<_> = fs::read_dir(&self.scratch).unwrap().collect();
        assert!(left.is_empty(), "left in TMPDIR: {left:?}\n{outcome}");
        outcome
    }

    /// Runs a shell script, which stops at its first failing command.
    #[track_caller]
    pub fn run(&self, script: &str) -> Outcome {
        self.finish(script, self.start(script))
    }

    /// Runs `errflow float` for a JSON report, with the results outside the project.
    #[track_caller]
    pub fn float(&self, arguments: &str) -> Outcome {
        self.run(&format!("exec errflow float --json --out ../out {arguments}"))
    }

    /// The program that [`Self::float`] last ran printed the same bytes as `script` does.
    #[track_caller]
    pub fn assert_same_output_as(&self, script: &str) {
        let plain = self.run(script);
        let analysed = self.read("../out/float/outputs/default/stdout");
        let shown = String::from_utf8_lossy(&analysed);
        assert!(analysed == plain.exits(0).output.stdout, "under errflow:\n{shown}\nplain: {plain}");
    }

    #[track_caller]
    pub fn assert_same_output_as_clang(&self, compiler_arguments: &str, program_arguments: &str) {
        let compiler = if compiler_arguments.contains(".cpp") { "clang++-22" } else { "clang-22" };
        self.assert_same_output_as(&format!(
            r#"{compiler} -I "$REPOSITORY/include" {compiler_arguments} -lm -pthread -o ../plain
               ../plain {program_arguments}"#
        ));
    }

    /// The names of the live processes whose working folder or program is inside the sandbox.
    pub fn processes(&self) -> Vec<String> {
        let is_ours =
            |link: PathBuf| fs::read_link(link).is_ok_and(|path| path.starts_with(self.root.path()));
        let all = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path());
        all.filter(|process| is_ours(process.join("cwd")) || is_ours(process.join("exe")))
            .filter_map(|process| Some(fs::read_to_string(process.join("comm")).ok()?.trim().to_owned()))
            .collect()
    }
}

fn files(path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = WalkDir::new(path).sort_by_file_name().into_iter().map(Result::unwrap);
    entries.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path())
}

/// Whether `condition` comes true. The bound, a minute, only keeps a failing test from hanging.
pub fn wait_until(mut condition: impl FnMut() -> bool) -> bool {
    (0..3000).any(|_| {
        let met = condition();
        if !met {
            thread::sleep(Duration::from_millis(20));
        }
        met
    })
}
