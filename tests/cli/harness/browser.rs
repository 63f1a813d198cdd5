//! A browser that shows the page: Chromium or Firefox.

mod chromium;
mod firefox;

use serde_json::{Value, json};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};

/// One of WebDriver's commands, which each browser takes in its own way.
enum Order<'a> {
    Navigate(String),
    Execute(String),
    Find(&'a str),
    Click(&'a str),
    Act(Value),
    /// Makes the page so many pixels wide, or as near as the browser goes.
    Resize(u32),
}

/// A connection to a browser on 127.0.0.1. It fails the test if the browser refuses an order.
trait Driver {
    fn carry_out(&self, order: Order) -> Value;
}

/// A process with a home of its own, which ends with all that it has started.
struct Process {
    child: Child,
    _home: tempfile::TempDir,
}

impl Process {
    fn start(command: &mut Command, home: tempfile::TempDir) -> Self {
        command.env("HOME", home.path()).env("TMPDIR", home.path()).process_group(0);
        Self { child: command.spawn().expect("`scripts/setup --tests` installs the browsers"), _home: home }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let group = rustix::process::Pid::from_child(&self.child);
        let _ = rustix::process::kill_process_group(group, rustix::process::Signal::KILL);
        let _ = self.child.wait();
    }
}

pub struct Browser(Box<dyn Driver>);

impl Browser {
    pub fn start() -> Self {
        Self(Box::new(chromium::Chromium::start()))
    }

    /// Chromium, and then Firefox.
    pub fn each() -> impl Iterator<Item = Self> {
        [Self::start, || Self(Box::new(firefox::Firefox::start()))].into_iter().map(|start| start())
    }

    /// Loads the page afresh, as a link from elsewhere would.
    pub fn open(&self, file: &Path, address: &str) -> &Self {
        self.0.carry_out(Order::Navigate("about:blank".into()));
        self.0.carry_out(Order::Navigate(format!("file://{}#{address}", file.display())));
        self
    }

    pub fn resize(&self, width: u32) -> &Self {
        self.0.carry_out(Order::Resize(width));
        self
    }

    /// It first lets the page handle its events. In Chromium it fails if the page has logged an error.
    pub fn evaluate(&self, expression: &str) -> Value {
        let settle = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))";
        self.0.carry_out(Order::Execute(format!("return {settle}.then(() => ({expression}))")))
    }

    /// The text of each element that a CSS selector finds.
    pub fn texts(&self, selector: &str) -> Vec<String> {
        let expression =
            format!("[...document.querySelectorAll({})].map(own => own.textContent)", json!(selector));
        serde_json::from_value(self.evaluate(&expression)).unwrap()
    }

    #[track_caller]
    pub fn shows(&self, selector: &str, text: &str) -> &Self {
        let texts = self.texts(selector);
        assert!(texts.iter().any(|own| own.contains(text)), "no {selector} has `{text}`: {texts:?}");
        self
    }

    pub fn click(&self, selector: &str) -> &Self {
        // The page's header would cover an element at the top of the window.
        self.evaluate(&format!(
            "document.querySelector({}).scrollIntoView({{block: 'center'}})",
            json!(selector)
        ));
        let found = self.0.carry_out(Order::Find(selector));
        self.0.carry_out(Order::Click(found.as_object().unwrap().values().next().unwrap().as_str().unwrap()));
        self
    }

    pub fn back(&self) -> &Self {
        self.evaluate("new Promise(done => (addEventListener('hashchange', () => done(0)), history.back()))");
        self
    }

    /// `\n` is Enter.
    pub fn press(&self, keys: &str) -> &Self {
        for key in keys.replace('\n', "\u{e007}").chars() {
            let strokes = ["keyDown", "keyUp"].map(|stroke| json!({"type": stroke, "value": key}));
            self.0.carry_out(Order::Act(
                json!({"actions": [{"type": "key", "id": "keys", "actions": strokes}]}),
            ));
            self.evaluate("0");
        }
        self
    }
}
