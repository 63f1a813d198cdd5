//! The only calls of Z3. It is a process of its own, so that it can be killed.

use super::goal::Goal;
use crate::approx::abi::{Kind, Op};
use crate::approx::recording::table::Table;
use crate::approx::symbolic::notation::Names;
use crate::approx::symbolic::smt::{Script, Theory};
use crate::failure::{Failure, OrCannot, Result};
use crate::run::sandbox::{Access, Sandbox};
use crate::run::{Ending, Limits, Memo, Task};
use regex::Regex;
use std::sync::{Arc, LazyLock};
use std::{env, fs, path::PathBuf, time::Duration};

const VARIABLE: &str = "ERRFLOW_Z3";
const MOST_MEMORY: u64 = 2 << 30;

/// What Z3 says of a goal.
#[derive(Clone)]
pub enum Answer {
    Witness(Vec<u64>),
    Impossible,
    TimedOut,
    Unknown,
}

/// Z3, with the replies that it has given so far.
pub struct Solver {
    program: PathBuf,
    sandbox: Arc<Sandbox>,
    /// The reply to each query, or `None` if it timed out.
    replies: Memo<String, Result<Option<String>>>,
}

pub fn find() -> Result<PathBuf> {
    which::which(env::var_os(VARIABLE).filter(|name| !name.is_empty()).unwrap_or("z3".into())).map_err(|_| {
        Failure::subject("z3 is not installed")
            .help(format!("run `sudo apt-get install z3`, or set {VARIABLE} to its path"))
    })
}

/// One line of a model, such as `((x (- 1.5)))` or `((x #x0000002a))`.
fn value_of(line: &str, kind: Kind, nearest: impl Fn(f64) -> u64) -> Option<u64> {
    static VALUE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\|\s+(\(- )?(#x)?([0-9a-f.]+)\??\)+$").expect("the pattern is valid"));
    let parts = VALUE.captures(line)?;
    if parts.get(2).is_none() {
        return Some(nearest(
            parts[3].parse::<f64>().ok()? * if parts.get(1).is_some() { -1.0 } else { 1.0 },
        ));
    }
    let bits = u64::from_str_radix(&parts[3], 16).ok()?;
    Some(if kind == Kind::F32 { f64::from(f32::from_bits(bits as u32)).to_bits() } else { kind.wrap(bits) })
}

impl Solver {
    pub fn new(sandbox: &Arc<Sandbox>) -> Result<Self> {
        let program = std::path::absolute(find()?).or_cannot("find", "z3")?;
        Ok(Self { program, sandbox: Arc::clone(sandbox), replies: Memo::default() })
    }

    fn ask(&self, query: &str, time: Duration) -> Result<Option<String>> {
        let folder = self.sandbox.scratch.adopt(self.sandbox.scratch.new_folder()?);
        let [file, reply] = ["query.smt2", "reply"].map(|name| folder.path.join(name));
        fs::write(&file, query).or_cannot("write", &file)?;
        let options = ["pp.decimal=true", "pp.decimal_precision=40", "pp.max_width=1000000"].map(Into::into);
        let words = [(&self.program).into()].into_iter().chain(options).chain([file.into()]).collect();
        let limits = Limits { time, memory: MOST_MEMORY, ..Limits::default() };
        let task = Task::new(words, &folder.path, [&reply; 2], limits);
        let ending = self.sandbox.lease(Access::Read(self.sandbox.base()))?.run(&task)?.ending;
        let reply = fs::read(&reply).or_cannot("read", &reply)?;
        Ok((ending != Ending::TimedOut).then(|| String::from_utf8_lossy(&reply).into()))
    }

    /// Asks for inputs that meet a goal. Only a run can confirm that they take the fork.
    pub fn solve(&self, goal: &Goal, table: &Table, theory: Theory, time: Duration) -> Result<Answer> {
        let (inputs, ordinals) = (goal.inputs, goal.ordinals(&goal.parts));
        let names = Names { inputs, table };
        let script = Script::new(goal.terms, &goal.conditions, &names, theory);
        let mut query = script.text.clone();
        query.extend(goal.conditions.iter().map(|&term| format!("(assert {})\n", script.name(term))));
        // Over the reals, a quotient by zero may be anything.
        let nodes = goal.parts.iter().map(|&term| goal.terms[term]);
        let divisions = nodes.filter(|node| node.op() == Op::Div && theory == Theory::Reals);
        query.extend(divisions.map(|node| format!("(assert (distinct {} 0.0))\n", script.name(node.b))));
        query += "(check-sat)\n";
        query.extend(ordinals.iter().map(|&ordinal| format!("(get-value ({}))\n", script.input(ordinal))));
        let Some(reply) = self.replies.get(query.clone(), || self.ask(&query, time))? else {
            return Ok(Answer::TimedOut);
        };
        let (mut lines, mut witness) = (reply.lines(), inputs.values());
        match lines.next() {
            Some("unsat") => return Ok(Answer::Impossible),
            Some("sat") => {}
            _ => return Ok(Answer::Unknown),
        }
        for (ordinal, line) in ordinals.into_iter().zip(lines) {
            let value =
                value_of(line, inputs.elements[ordinal].kind, |number| inputs.nearest(ordinal, number));
            witness[ordinal] = value.unwrap_or(witness[ordinal]);
        }
        Ok(goal.polish(witness).map_or(Answer::Unknown, Answer::Witness))
    }
}
