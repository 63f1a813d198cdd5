//! Chromium, driven through its WebDriver.

use super::{Driver, Order, Process};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

pub struct Chromium {
    agent: ureq::Agent,
    session: String,
    _driver: Process,
}

impl Chromium {
    pub fn start() -> Self {
        let mut command = Command::new("chromedriver");
        let mut driver =
            Process::start(command.arg("--port=0").stdout(Stdio::piped()), tempfile::tempdir().unwrap());
        let mut lines = BufReader::new(driver.child.stdout.take().unwrap()).lines().map(Result::unwrap);
        let port = lines.find_map(|line| Some(line.split_once("successfully on port ")?.1.replace('.', "")));
        std::thread::spawn(move || lines.count());
        let agent = ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().into();
        let session = format!("http://127.0.0.1:{}/session", port.unwrap());
        let mut browser = Self { agent, session, _driver: driver };
        // Containers lack what Chromium's sandbox needs, and the pages are our own.
        let flags = "--headless --no-sandbox --disable-gpu --disable-dev-shm-usage --window-size=1400,1000 \
                     --disable-background-networking --host-resolver-rules=MAP\t*\t~NOTFOUND";
        let flags: Vec<_> = flags.split(' ').map(|flag| flag.replace('\t', " ")).collect();
        let wishes = json!({"goog:chromeOptions": {"args": flags}, "goog:loggingPrefs": {"browser": "ALL"}});
        let id = browser.post("", json!({"capabilities": {"alwaysMatch": wishes}}))["sessionId"].clone();
        browser.session += &format!("/{}", id.as_str().unwrap());
        browser
    }

    fn post(&self, path: &str, body: Value) -> Value {
        let mut response = self.agent.post(format!("{}{path}", self.session)).send(body.to_string()).unwrap();
        let answer: Value = serde_json::from_reader(response.body_mut().as_reader()).unwrap();
        assert!(response.status().is_success(), "{body}: {}", answer["value"]["message"]);
        answer["value"].clone()
    }
}

impl Driver for Chromium {
    fn carry_out(&self, order: Order) -> Value {
        match order {
            Order::Navigate(url) => self.post("/url", json!({"url": url})),
            Order::Execute(script) => {
                let value = self.post("/execute/sync", json!({"script": script, "args": []}));
                assert_eq!(self.post("/se/log", json!({"type": "browser"})), json!([]));
                value
            }
            Order::Find(selector) => {
                self.post("/element", json!({"using": "css selector", "value": selector}))
            }
            Order::Click(element) => self.post(&format!("/element/{element}/click"), json!({})),
            Order::Act(actions) => self.post("/actions", actions),
            Order::Resize(width) => {
                let size = json!({"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false});
                self.post(
                    "/goog/cdp/execute",
                    json!({"cmd": "Emulation.setDeviceMetricsOverride", "params": size}),
                )
            }
        }
    }
}

impl Drop for Chromium {
    fn drop(&mut self) {
        let _ = self.agent.delete(&self.session).call();
    }
}
