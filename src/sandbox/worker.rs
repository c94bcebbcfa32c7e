//! The worker process: checks one script, and runs it in QuickJS.

use std::{
    collections::BTreeSet,
    io::{self, BufRead, Write},
};

use rquickjs::{CaughtError, Context, Ctx, Filter, Function, Object, Runtime, context::EvalOptions};

use super::{FromWorker, WorkerJob, confine, memory, natives};
use crate::{
    bundle::bundle,
    domain::{Fault, FaultKind},
    policy::script::check::{Checked, check},
};

const PRELUDE: &[&str] = &[
    include_str!("../../assets/sandbox/bridge.js"),
    include_str!("../../assets/sandbox/globals.js"),
    include_str!("../../assets/sandbox/url.js"),
    include_str!("../../assets/sandbox/locale.js"),
    include_str!("../../assets/sandbox/locator.js"),
    include_str!("../../assets/sandbox/mouse.js"),
    include_str!("../../assets/sandbox/page.js"),
    include_str!("../../assets/sandbox/main.js"),
];
const PLAYWRIGHT: &[&str] = &[
    include_str!("../../assets/sandbox/playwright/matchers.js"),
    include_str!("../../assets/sandbox/playwright/expect.js"),
    include_str!("../../assets/sandbox/playwright/browser.js"),
    include_str!("../../assets/sandbox/playwright/runner.js"),
    include_str!("../../assets/sandbox/playwright/pause.js"),
    include_str!("../../assets/sandbox/playwright/program.js"),
];
/// What [`PLAYWRIGHT`] imports from [`PRELUDE`].
const SHARED: &str = "Failure, call, currentLine, extension, inner, inspect, Locator, openPages, openTab, Page, perform, \
    send, sleep, spell, spellCall, urlTest";
const STACK: usize = 2 << 20;

/// The body of the hidden `__worker` command.
pub fn serve() -> Result<(), Box<dyn std::error::Error>> {
    confine::die_with_parent();
    let runtime = Runtime::new_with_alloc(memory::Metered::default())?;
    runtime.set_max_stack_size(STACK);
    runtime.set_host_promise_rejection_tracker(Some(Box::new(|ctx, promise, reason, is_handled| {
        if let Some(rejected) = ctx.userdata::<Function>() {
            let _ = rejected.call::<_, ()>((promise, reason, is_handled));
        }
    })));
    Context::full(&runtime)?.with(|ctx| {
        let prelude = format!(
            "(native => {{\n'use strict';\n{}\nreturn {{ start, receive, deliverDeferred, fail, idle, rejected, shared: {{ {SHARED} }} }};\n}})",
            bundle(PRELUDE)
        );
        let hooks: Object = evaluate::<Function>(&ctx, "errand", prelude)?.call((natives::install(&ctx)?,))?;
        // The first check builds tables that need not be built while a run waits.
        let _ = check("function run(page) { page.url() }", None);
        report(&FromWorker::Ready { version: crate::VERSION.into() });

        let job_text = read_line().ok_or("no job came")?;
        let job: WorkerJob = serde_json::from_str(&job_text)?;
        natives::set_time_zone(job.time_zone.as_deref());
        if let Err(error) = confine::confine(&job.limits) {
            let why = format!("The script sandbox could not be locked down: {error}. It needs a kernel with seccomp.");
            report(&FromWorker::Failed(FaultKind::Daemon.because(why)));
            return Ok(());
        }
        let globals: Option<BTreeSet<String>> =
            job.is_new.then(|| ctx.globals().own_keys(Filter::new().string()).flatten().collect());
        let script = match check(&job.source, globals.as_ref()) {
            Ok(script) => script,
            Err(fault) => {
                report(&FromWorker::Failed(fault));
                return Ok(());
            }
        };
        report(&FromWorker::Checked(script.abilities.clone()));
        if !job.check_only {
            memory::limit(job.limits.memory_mb);
            if let Err(error) = run(&ctx, &hooks, &script, job_text) {
                report(&FromWorker::Failed(explain(&ctx, &hooks, error)));
            }
        }
        Ok(())
    })
}

/// Feeds the script its replies. The prelude reports the end, and the daemon then kills the process.
fn run<'js>(ctx: &Ctx<'js>, hooks: &Object<'js>, script: &Checked, job_text: String) -> rquickjs::Result<()> {
    let hook = |name: &str| hooks.get::<_, Function>(name);
    let (receive, deliver_deferred) = (hook("receive")?, hook("deliverDeferred")?);
    let (Checked { code, entry, needs_playwright, .. }, idle) = (script, hook("idle")?);
    if *needs_playwright {
        let extension =
            format!("(prelude => {{\n'use strict';\nconst {{ {SHARED} }} = prelude;\n{}\n}})", bundle(PLAYWRIGHT));
        evaluate::<Function>(ctx, "errand", extension)?.call::<_, ()>((hooks.get::<_, Object>("shared")?,))?;
    }
    if entry.is_none() {
        ctx.store_userdata(hook("rejected")?).map_err(|_| rquickjs::Error::Unknown)?;
    }
    // The script's own names are in a scope inside that of the names that it is given.
    let (has_entry, entry) = (entry.is_some(), entry.as_deref().unwrap_or("null"));
    let whole =
        format!("({{ require, module, process, expect, context }}) => async () => {{{code}\n;return {entry}\n}}");
    hook("start")?.call::<_, ()>((evaluate::<Function>(ctx, "script.js", whole)?, job_text, has_entry))?;
    loop {
        ctx.drain_jobs().map_err(|_| rquickjs::Error::Unknown)?;
        if deliver_deferred.call::<_, bool>(())? || idle.call::<_, bool>(())? {
            continue;
        }
        let Some(message) = read_line() else { return Ok(()) };
        receive.call::<_, ()>((message,))?;
    }
}

/// Has the prelude report what was thrown outside `run`. What this gives is heard only if it cannot.
fn explain<'js>(ctx: &Ctx<'js>, hooks: &Object<'js>, error: rquickjs::Error) -> Fault {
    let thrown = match CaughtError::from_error(ctx, error) {
        CaughtError::Exception(exception) => exception.into_value(),
        CaughtError::Value(value) => value,
        CaughtError::Error(_) => rquickjs::Value::new_null(ctx.clone()),
    };
    let _ = hooks.get::<_, Function>("fail").and_then(|fail| fail.call::<_, ()>((thrown,)));
    Fault::script("The script failed in a way that could not be reported.")
}

fn evaluate<'js, T: rquickjs::FromJs<'js>>(ctx: &Ctx<'js>, file: &str, source: String) -> rquickjs::Result<T> {
    let mut options = EvalOptions::default();
    // Scripts written for Playwright seldom ask for strict mode, and some lean on its absence.
    (options.filename, options.strict) = (Some(file.into()), false);
    ctx.eval_with_options(source, options)
}

pub fn report(report: &FromWorker) {
    write_line(serde_json::to_string(report).unwrap_or_default());
}

pub fn write_line(mut line: String) {
    line.push('\n');
    if io::stdout().write_all(line.as_bytes()).is_err() {
        std::process::exit(0);
    }
}

pub fn read_line() -> Option<String> {
    io::stdin().lock().lines().next()?.ok()
}
