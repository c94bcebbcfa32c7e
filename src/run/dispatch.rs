//! Carries out a script's calls, within what it was approved to do.

use std::{collections::BTreeMap, io::Cursor, path::PathBuf, sync::Mutex, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use tokio::{sync::OnceCell, time::Instant};

use super::{
    Observer, RunSpec,
    call::{Call, NewFile, OfDownload, OnElement, OnFile, OnTab, READS, Typed},
    files::{self, Folder},
    reading::ReaderState,
    totp,
    trace::{Tracer, Use},
};
use crate::{
    actor::unblock,
    domain::{Abilities, Action, Fault, FaultKind, Grant, Name, SiteSecret, WaitOutcome, text::shorten},
    lock::Lock,
    page::{Destination, TabId, Target, Text, Visit, Wait},
    policy::security::scrub::Scrubber,
    sandbox::Readers,
    vault::Contents,
};

const MOST_MESSAGES: usize = 100;

pub struct Dispatcher<'a> {
    pub visit: &'a Visit,
    pub spec: &'a RunSpec,
    pub abilities: &'a Abilities,
    pub vault: &'a Contents,
    pub readers: &'a Readers,
    pub readers_state: Mutex<ReaderState>,
    pub observer: &'a dyn Observer,
    pub folder: Folder,
    pub workspace: Option<Folder>,
    pub first_match: bool,
    pub scrubber: Mutex<Scrubber>,
    pub progress: Mutex<Progress>,
    pub tracer: Option<Mutex<Tracer>>,
    pub acted: OnceCell<()>,
    pub file_turn: tokio::sync::Mutex<()>,
    pub formatter: OnceCell<Visit>,
}

#[derive(Default)]
pub struct Progress {
    pub has_read: bool,
    /// Those that were begun, less those that never found their element.
    pub actions: usize,
    pub messages: Vec<String>,
    pub files: Vec<PathBuf>,
    pub downloads: BTreeMap<String, PathBuf>,
    /// Time spent waiting for a person, which does not count against the run.
    pub excused: Duration,
    pub asking_since: Option<Instant>,
}

/// The secret, or with `is_code` its one-time code, which is scrubbed from then on.
pub fn secret_to_type(vault: &Contents, name: &Name, is_code: bool, scrubber: &mut Scrubber) -> Result<Text, Fault> {
    let secret = vault.secret(name)?.clone();
    if !is_code {
        return Ok(Text::Secret(secret));
    }
    let bad = || {
        Fault::script(format!("The secret {name} is not a TOTP seed. Save the base32 key, or the otpauth:// address."))
    };
    let value = totp::code(secret.value.expose(), jiff::Timestamp::now()).ok_or_else(bad)?.into();
    scrubber.add(&value);
    Ok(Text::Secret(SiteSecret { value, ..secret }))
}

pub fn add_message(messages: &mut Vec<String>, text: &str, log: impl FnOnce(String)) -> Result<Value, Fault> {
    let text = shorten(text, 4000);
    log(format!("notify: {text}"));
    if messages.len() == MOST_MESSAGES {
        return Err(
            FaultKind::Limit.because(format!("A run may notify {MOST_MESSAGES} times. Join the messages into one."))
        );
    }
    messages.push(text);
    Ok(Value::Null)
}

impl Dispatcher<'_> {
    pub fn log(&self, mut text: String) {
        self.scrubber.locked().text(&mut text);
        self.observer.log(text);
    }

    pub async fn call(&self, call: Value) -> Result<Value, Fault> {
        let call = Call::parse(call)?;
        if self.visit.takes_input() && matches!(call, Call::Element { .. } | Call::Tab { .. }) {
            return Err(self.visit.fail(Fault::script("The page is handed over. Await handOver() before you use it.")));
        }
        let action = call.action();
        if let Some(action) = action {
            self.permit(action).await?;
        }
        let pauses = call.pauses(self.visit.is_paced());
        match call {
            Call::Element { tab, mut target, timeout, patience, operation } => {
                target.strict &= !self.first_match;
                let wait = Wait::new(tab, timeout).with_patience(patience);
                let (usage, parts) = match &operation {
                    OnElement::Read { what, parts, .. } => (Use::of(what), &parts[..]),
                    OnElement::Reader { reader, .. } => (Use::of_reader(*reader), &[][..]),
                    _ => Default::default(),
                };
                let probing =
                    self.tracer.as_ref().map(|tracer| (tracer, tracer.locked().before(tab, &mut target, usage, parts)));
                let answer = wait.clone().bound(pauses, self.on_element(tab, wait, &target, operation)).await;
                if action.is_some() && answer.as_ref().is_err_and(|fault| fault.wait == Some(WaitOutcome::NoMatch)) {
                    self.progress.locked().actions -= 1;
                }
                if let Some((tracer, probing)) = probing {
                    let is_lost = answer.as_ref().is_err_and(|fault| fault.kind == FaultKind::Element);
                    tracer.locked().after(probing, is_lost, &self.scrubber.locked());
                }
                answer
            }
            Call::Tab { tab, timeout, operation } => {
                let wait = Wait::new(tab, timeout);
                wait.clone().bound(pauses, self.on_tab(tab, wait, operation)).await
            }
            Call::Download { id, want } => self.of_download(&id, want).await,
            Call::File { path, operation } => self.on_file(path, operation).await,
            Call::Sleep { ms } => Ok(json!(tokio::time::sleep(Duration::from_millis(ms)).await)),
            Call::Format { args } => {
                self.formatter.get_or_try_init(|| self.visit.open_formatter()).await?.format(&args).await
            }
            Call::Notify { text } => add_message(&mut self.progress.locked().messages, &text, |line| self.log(line)),
            Call::Ask { text } => self.ask(text, false).await,
            Call::HandOver { text } => self.hand_over(text).await,
            Call::Pause { text } => self.pause(text).await,
            Call::NewTab => Ok(json!(self.visit.open_tab().await?)),
            // A login is the state that each test starts from, and is saved again at the end.
            Call::ClearSiteData { .. } if self.spec.page.grants.login.is_some() => Ok(Value::Null),
            Call::ClearSiteData { tab } => Ok(json!(self.visit.clear_site_data(tab).await?)),
            Call::Subscribe { to } => Ok(json!(self.visit.subscribe(to))),
            Call::ResponseBody { id, is_json } => match self.visit.response_body(&id).await? {
                // Parsed here, so that a secret is scrubbed however the JSON escapes it.
                body if is_json => serde_json::from_str(&body).map_err(|_| Fault::script("The response is not JSON.")),
                body => Ok(body.into()),
            },
        }
    }

    /// The static check can be got round with a computed name; this cannot.
    async fn permit(&self, action: Action) -> Result<(), Fault> {
        if !self.abilities.actions.contains(&action) {
            return Err(self.undeclared(action.verb()));
        }
        self.begin_action().await?;
        self.visit.mark_acted();
        Ok(())
    }

    async fn begin_action(&self) -> Result<(), Fault> {
        self.progress.locked().actions += 1;
        self.acted.get_or_try_init(|| self.observer.acting()).await.map(drop)
    }

    fn undeclared(&self, action: &str) -> Fault {
        let why = format!(
            "Blocked: the script was not approved to {action}. Call the method by its name, so that the check sees it."
        );
        self.visit.fail(FaultKind::Blocked.because(why))
    }

    async fn read(&self, wait: Wait, target: Option<&Target>, what: &str, args: &Value) -> Result<Value, Fault> {
        if !READS.contains(&what) {
            return Err(Fault::script(format!("There is no method {what}.")));
        }
        self.progress.locked().has_read = true;
        self.visit.read(wait, target, what, args).await
    }

    async fn on_element(&self, tab: TabId, wait: Wait, target: &Target, operation: OnElement) -> Result<Value, Fault> {
        let visit = self.visit;
        match operation {
            OnElement::Read { what, args, .. } => return self.read(wait, Some(target), &what, &args).await,
            OnElement::Reader { reader, options } => {
                self.progress.locked().has_read = true;
                return Box::pin(self.reader_calls().use_reader(tab, wait, Some(target), reader, options)).await;
            }
            OnElement::BoundingBox => return visit.bounding_box(wait, target).await,
            OnElement::Screenshot { file, jpeg } => {
                let picture = visit.screenshot_of(wait, target, jpeg, &self.secrets()).await?;
                return self.keep_picture(file, picture).await;
            }
            OnElement::Select { wanted, force } => return visit.select(wait, target, &wanted, force).await,
            OnElement::Hover { options } => visit.hover(wait, target, &options).await?,
            OnElement::Click { options } => visit.click(wait, target, &options, None).await?,
            OnElement::Check { checked, options } => visit.click(wait, target, &options, Some(checked)).await?,
            OnElement::Drag { onto, from, to } => visit.drag(wait, (target, &from), (&onto, &to)).await?,
            OnElement::Fill { text, force } => visit.fill(wait, target, &self.text(text)?, force).await?,
            OnElement::Type { text, delay } => visit.type_into(wait, target, &self.text(text)?, delay).await?,
            OnElement::Press { key, delay } => visit.press_on(wait, target, &key, delay).await?,
            OnElement::Upload { paths } => {
                let files: Result<Vec<_>, _> =
                    paths.iter().map(|path| self.workspace()?.open(path).map(|(_, path)| path)).collect();
                visit.upload(wait, target, &files?).await?;
            }
        }
        Ok(Value::Null)
    }

    async fn on_tab(&self, tab: TabId, wait: Wait, operation: OnTab) -> Result<Value, Fault> {
        let visit = self.visit;
        match operation {
            OnTab::Navigate { to, until } => {
                if let Destination::Url(address) = &to {
                    self.readers_state.locked().address.clone_from(address);
                }
                return Ok(json!(visit.navigate(&wait, &to, until).await?));
            }
            OnTab::Reader { reader, options } => {
                self.progress.locked().has_read = true;
                return Box::pin(self.reader_calls().use_reader(tab, wait, None, reader, options)).await;
            }
            OnTab::IsUp { url } => return Box::pin(self.reader_calls().check_site(tab, wait.timeout_ms(), url)).await,
            OnTab::Read { what } => return self.read(wait, None, &what, &json!([])).await,
            OnTab::Screenshot { file, full_page, jpeg } => {
                return self.keep_picture(file, visit.screenshot(tab, full_page, jpeg, &self.secrets()).await?).await;
            }
            OnTab::Pdf { file, paper } => {
                return self.keep_picture(file, visit.pdf(tab, &paper, &self.secrets()).await?).await;
            }
            OnTab::Load { until } => visit.wait_for_load(&wait, until).await?,
            OnTab::Scroll { pixels } => visit.scroll(wait, pixels).await?,
            OnTab::Wheel { x, y } => visit.wheel(wait, (x, y)).await?,
            OnTab::Mouse { step } => visit.use_mouse(wait, step).await?,
            OnTab::Viewport { width, height } => visit.set_viewport(tab, width, height).await?,
            OnTab::Close => visit.close_tab(tab).await?,
            OnTab::Dialog { accept, text } => visit.answer_dialog(tab, accept, text).await?,
            OnTab::Press { key, delay } => visit.press_key(&wait, &key, delay).await?,
            OnTab::Type { text, delay } => visit.type_keys(&wait, &text, delay).await?,
            OnTab::InsertText { text } => visit.insert_text(tab, &text).await?,
        }
        Ok(Value::Null)
    }

    pub fn secrets(&self) -> Vec<String> {
        self.scrubber.locked().spellings().to_vec()
    }

    fn text(&self, typed: Typed) -> Result<Text, Fault> {
        let (name, is_code) = match typed {
            Typed::Plain(text) => return Ok(Text::Plain(text)),
            Typed::Secret { secret, totp } => (secret, totp),
        };
        if !self.abilities.secrets.contains(name.as_str()) {
            return Err(self.undeclared(&format!("use the secret {name}")));
        }
        if !self.spec.page.grants.secrets.contains(&name) {
            return Err(self.visit.fail(Fault::needs(
                Grant::Secret(name.clone()),
                &format!("Blocked: the secret {name} is not granted."),
            )));
        }
        secret_to_type(self.vault, &name, is_code, &mut self.scrubber.locked())
    }

    fn workspace(&self) -> Result<&Folder, Fault> {
        let none = || {
            self.visit.fail(
                FaultKind::Blocked.because("Blocked: the script has no workspace. Grant one with --workspace DIR."),
            )
        };
        self.workspace.as_ref().ok_or_else(none)
    }

    async fn keep_picture(&self, file: Option<NewFile>, encoded: String) -> Result<Value, Fault> {
        if let Some(NewFile { path, overwrite }) = file {
            let folder = self.workspace.as_ref().unwrap_or(&self.folder).clone();
            let picture = Cursor::new(BASE64_STANDARD.decode(&encoded).unwrap_or_default());
            let file = self.with_files(move || folder.keep(&path, picture, overwrite)).await?;
            self.progress.locked().files.push(file);
        }
        Ok(encoded.into())
    }

    /// Runs file operations off the thread that serves the browser, one at a time and in the script's order.
    async fn with_files<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, Fault> {
        let _turn = self.file_turn.lock().await;
        unblock(work).await
    }

    /// Waits for a download, and moves it into the run's folder.
    pub async fn keep_download(&self, id: &str) -> Result<PathBuf, Fault> {
        let (mut name, arrived) = self.visit.downloaded(id).await?;
        let mut progress = self.progress.locked();
        if let Some(kept) = progress.downloads.get(id) {
            return Ok(kept.clone());
        }
        self.scrubber.locked().text(&mut name);
        let kept = self.folder.adopt(&arrived, &name)?;
        progress.downloads.insert(id.into(), kept.clone());
        progress.files.push(kept.clone());
        self.log(format!("downloaded {}", kept.display()));
        Ok(kept)
    }

    async fn of_download(&self, id: &str, want: OfDownload) -> Result<Value, Fault> {
        let file = self.keep_download(id).await?;
        let (folder, name) = (self.folder.clone(), file.file_name().unwrap_or_default().to_string_lossy().into_owned());
        let memory_mb = self.spec.limits.memory_mb;
        Ok(match want {
            OfDownload::Path => file.to_string_lossy().into(),
            OfDownload::Text => match self.text_of_pdf(&file).await? {
                Some(text) => text,
                None => self.with_files(move || files::read_text(folder.open(&name)?, memory_mb)).await?.into(),
            },
            OfDownload::Copy(NewFile { path, overwrite }) => {
                let (workspace, to) = (self.workspace()?, self.workspace()?.clone());
                let kept = self.with_files(move || to.keep(&path, folder.open(&name)?.0, overwrite)).await?;
                let kept = kept.strip_prefix(&workspace.path).unwrap_or(&kept).to_string_lossy();
                self.log(format!("Saved {kept}"));
                kept.into()
            }
        })
    }

    async fn on_file(&self, path: String, operation: OnFile) -> Result<Value, Fault> {
        let (workspace, memory_mb) = (self.workspace()?.clone(), self.spec.limits.memory_mb);
        let work = move || match operation {
            OnFile::Read => files::read_text(workspace.open(&path)?, memory_mb).map(Value::from),
            OnFile::Write { content, overwrite } => {
                workspace.write(&path, content.as_bytes(), overwrite).map(Value::from)
            }
            OnFile::AppendCsv(rows) => workspace.append_csv(&path, &rows).map(Value::from),
        };
        self.with_files(work).await
    }

    /// What the person does cannot be taken back either, so the run counts as having acted.
    async fn hand_over(&self, reason: String) -> Result<Value, Fault> {
        if !self.abilities.asks {
            return Err(self.undeclared("hand the page over"));
        }
        self.begin_action().await?;
        self.visit.lend();
        let answer = self.ask(reason, true).await;
        self.visit.take_back().await.and(answer)
    }

    async fn ask(&self, question: String, hands_over: bool) -> Result<Value, Fault> {
        if !self.abilities.asks {
            return Err(self.undeclared("ask questions"));
        }
        self.wait_for_person(self.observer.ask(shorten(&question, 1000), hands_over)).await.map(Value::from)
    }

    /// Null if no one is there to answer.
    async fn pause(&self, mut text: String) -> Result<Value, Fault> {
        self.scrubber.locked().text(&mut text);
        self.wait_for_person(self.observer.pause(shorten(&text, 2000))).await.map(Value::from)
    }

    async fn wait_for_person<T>(&self, answer: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
        if self.progress.locked().asking_since.replace(Instant::now()).is_some() {
            return Err(self.visit.fail(Fault::script("A script may ask one question at a time.")));
        }
        let minutes = self.spec.limits.answer_minutes;
        let answer = tokio::time::timeout(Duration::from_secs(minutes.saturating_mul(60)), answer).await;
        let mut progress = self.progress.locked();
        let waited = progress.asking_since.take().map(|since| since.elapsed()).unwrap_or_default();
        progress.excused += waited;
        let unanswered = |_| {
            self.visit
                .fail(FaultKind::Wait.because(format!("No one answered in {minutes} minutes (limits.answer_minutes).")))
        };
        answer.map_err(unanswered)?
    }
}
