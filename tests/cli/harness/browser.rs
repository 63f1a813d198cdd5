//! Chromium, driven through its WebDriver on 127.0.0.1.

use serde_json::{Value, json};
use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

pub struct Browser {
    driver: Child,
    agent: ureq::Agent,
    session: String,
    _home: tempfile::TempDir,
}

impl Browser {
    pub fn start() -> Self {
        let home = tempfile::tempdir().unwrap();
        let mut command = Command::new("chromedriver");
        command.arg("--port=0").env("HOME", home.path()).env("TMPDIR", home.path()).process_group(0);
        let mut driver =
            command.stdout(Stdio::piped()).spawn().expect("`scripts/setup --tests` installs chromedriver");
        let mut lines = BufReader::new(driver.stdout.take().unwrap()).lines().map(Result::unwrap);
        let port = lines.find_map(|line| Some(line.split_once("successfully on port ")?.1.replace('.', "")));
        std::thread::spawn(move || lines.count());
        let agent = ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().into();
        let session = format!("http://127.0.0.1:{}/session", port.unwrap());
        let mut browser = Self { driver, agent, session, _home: home };
        // Containers lack what Chromium's sandbox needs, and the pages are our own.
        let flags = "--headless --no-sandbox --disable-gpu --disable-dev-shm-usage --window-size=1400,1000 \
                     --disable-background-networking --host-resolver-rules=MAP\t*\t~NOTFOUND";
        let flags: Vec<_> = flags.split(' ').map(|flag| flag.replace('\t', " ")).collect();
        let wishes = json!({"goog:chromeOptions": {"args": flags}, "goog:loggingPrefs": {"browser": "ALL"}});
        let id = browser.post("", json!({"capabilities": {"alwaysMatch": wishes}}))["sessionId"].clone();
        browser.session += &format!("/{}", id.as_str().unwrap());
        browser
    }

    #[track_caller]
    fn post(&self, path: &str, body: Value) -> Value {
        let mut response = self.agent.post(format!("{}{path}", self.session)).send(body.to_string()).unwrap();
        let answer: Value = serde_json::from_reader(response.body_mut().as_reader()).unwrap();
        assert!(response.status().is_success(), "{body}: {}", answer["value"]["message"]);
        answer["value"].clone()
    }

    /// Loads the page afresh, as a link from elsewhere would.
    pub fn open(&self, file: &Path, address: &str) -> &Self {
        self.post("/url", json!({"url": "about:blank"}));
        self.post("/url", json!({"url": format!("file://{}#{address}", file.display())}));
        self
    }

    /// It first lets the page handle its events, and fails if the page has logged an error.
    #[track_caller]
    pub fn evaluate(&self, expression: &str) -> Value {
        let script = format!(
            "await new Promise(requestAnimationFrame); await new Promise(setTimeout); return {expression}"
        );
        let value = self.post("/execute/sync", json!({"script": script, "args": []}));
        assert_eq!(self.post("/se/log", json!({"type": "browser"})), json!([]));
        value
    }

    /// The text of each element that a CSS selector finds.
    #[track_caller]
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

    #[track_caller]
    pub fn click(&self, selector: &str) -> &Self {
        let found = self.post("/element", json!({"using": "css selector", "value": selector}));
        let element = found.as_object().unwrap().values().next().unwrap().as_str().unwrap();
        self.post(&format!("/element/{element}/click"), json!({}));
        self
    }

    /// `\n` is Enter.
    pub fn press(&self, keys: &str) -> &Self {
        for key in keys.replace('\n', "\u{e007}").chars() {
            let strokes = ["keyDown", "keyUp"].map(|stroke| json!({"type": stroke, "value": key}));
            self.post("/actions", json!({"actions": [{"type": "key", "id": "keys", "actions": strokes}]}));
            self.evaluate("0");
        }
        self
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = self.agent.delete(&self.session).call();
        let group = rustix::process::Pid::from_child(&self.driver);
        let _ = rustix::process::kill_process_group(group, rustix::process::Signal::KILL);
        let _ = self.driver.wait();
    }
}
