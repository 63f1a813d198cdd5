//! Firefox, driven through its own Marionette protocol, since Debian has no geckodriver.
//!
//! Each message is its length, a colon and JSON.

use super::{Driver, Order, Process};
use crate::harness::wait_until;
use serde_json::{Value, json};
use std::cell::RefCell;
use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};

/// Firefox chooses a free port, and asks nothing of the network.
const PREFERENCES: &str = "user_pref(\"marionette.port\", 0);\nuser_pref(\"network.dns.disabled\", true);\n";

pub struct Firefox {
    stream: RefCell<BufReader<TcpStream>>,
    _process: Process,
}

impl Firefox {
    pub fn start() -> Self {
        let (home, mut command) = (tempfile::tempdir().unwrap(), Command::new("firefox-esr"));
        fs::write(home.path().join("user.js"), PREFERENCES).unwrap();
        command.args(["--headless", "--marionette", "--no-remote", "--profile"]).arg(home.path());
        let announcement = home.path().join("MarionetteActivePort");
        let port = || fs::read_to_string(&announcement).ok()?.trim().parse::<u16>().ok();
        let process = Process::start(command.stdout(Stdio::null()).stderr(Stdio::null()), home);
        assert!(wait_until(|| port().is_some()), "Firefox has not started");
        let stream = BufReader::new(TcpStream::connect(("127.0.0.1", port().unwrap())).unwrap());
        let browser = Self { stream: stream.into(), _process: process };
        assert_eq!(browser.receive()["applicationType"], "gecko");
        browser.ask("NewSession", json!({}));
        browser.carry_out(Order::Resize(1400));
        browser
    }

    fn receive(&self) -> Value {
        let (stream, mut length) = (&mut *self.stream.borrow_mut(), Vec::new());
        stream.read_until(b':', &mut length).unwrap();
        let length = String::from_utf8_lossy(&length).trim_end_matches(':').parse().unwrap();
        serde_json::from_reader(stream.take(length)).unwrap()
    }

    fn ask(&self, command: &str, parameters: Value) -> Value {
        let message = json!([0, 1, format!("WebDriver:{command}"), parameters]).to_string();
        self.stream
            .borrow_mut()
            .get_mut()
            .write_all(format!("{}:{message}", message.len()).as_bytes())
            .unwrap();
        let answer = self.receive();
        assert!(answer[2].is_null(), "{message}: {}", answer[2]["message"]);
        answer[3]["value"].clone()
    }
}

impl Driver for Firefox {
    fn carry_out(&self, order: Order) -> Value {
        match order {
            Order::Navigate(url) => self.ask("Navigate", json!({"url": url})),
            Order::Execute(script) => self.ask("ExecuteScript", json!({"script": script, "args": []})),
            Order::Find(selector) => {
                self.ask("FindElement", json!({"using": "css selector", "value": selector}))
            }
            Order::Click(element) => self.ask("ElementClick", json!({"id": element})),
            Order::Act(actions) => self.ask("PerformActions", actions),
            Order::Resize(width) => self.ask("SetWindowRect", json!({"width": width, "height": 1000})),
        }
    }
}
