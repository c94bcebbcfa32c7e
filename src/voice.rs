//! Speech to text, through the user's own recorder and whisper.cpp or a transcription endpoint.
//!
//! It works in the front end, since that is where the microphone is.

use std::{path::Path, process::Stdio, time::Duration};

use reqwest::multipart;
use rustix::process::{Pid, Signal, kill_process};
use tokio::{io::AsyncReadExt, process::Command, time::timeout};

use crate::{
    config::Voice,
    domain::{Fault, FaultKind, text},
    files::find_program,
};

/// Where the recording goes, in a recorder's or a transcriber's arguments.
const FILE: &str = "{file}";
const RECORDERS: [&str; 3] = [
    "arecord -q -f S16_LE -r 16000 -c 1 {file}",
    "rec -q -r 16000 -c 1 -b 16 {file}",
    "pw-record --rate 16000 --channels 1 {file}",
];
const LONGEST_SPEECH: Duration = Duration::from_secs(300);
const TRANSCRIBING_TIME: Duration = Duration::from_secs(180);
/// A WAV file's header, and a twentieth of a second.
const SHORTEST_RECORDING: u64 = 1600;
const KEY_VARIABLE: &str = "ERRAND_VOICE_KEY";

fn fault(why: String) -> Fault {
    FaultKind::Voice.because(why)
}

fn no_transcriber() -> Fault {
    fault(
        "Voice needs a transcriber. Set voice.whisper_model to a model file of whisper.cpp, or voice.endpoint.".into(),
    )
}

fn no_microphone(why: &str) -> Fault {
    let over_ssh = if std::env::var_os("SSH_CONNECTION").is_some() { " Sound does not travel over SSH." } else { "" };
    fault(format!("There is no microphone ({why}).{over_ssh} Plug one in, or set voice.recorder."))
}

fn command_of(line: &str, file: &Path) -> Result<Command, Fault> {
    let words = shlex::split(line).unwrap_or_default();
    let (program, arguments) =
        words.split_first().ok_or_else(|| fault(format!("{line:?} is not a command. Check its quotes.")))?;
    let mut command = Command::new(find_program(Path::new(program))?);
    command.args(arguments.iter().map(|word| word.replace(FILE, &file.to_string_lossy())));
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    Ok(command)
}

fn last_line(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    text::shorten(&text::one_line(text.lines().rfind(|line| !line.trim().is_empty()).unwrap_or("it said nothing")), 150)
}

/// Records until `stop`, and gives what was said.
pub async fn listen(voice: &Voice, stop: impl Future<Output = ()>) -> Result<String, Fault> {
    let folder = tempfile::tempdir()
        .map_err(|error| fault(format!("There is no place for the recording: {error}. Check TMPDIR.")))?;
    let file = folder.path().join("speech.wav");
    let usual = || {
        RECORDERS
            .iter()
            .find_map(|line| command_of(line, &file).ok())
            .ok_or_else(|| no_microphone("no arecord, rec or pw-record to hear one with"))
    };
    let mut recorder = voice.recorder.as_ref().map_or_else(usual, |line| command_of(line, &file))?;
    if voice.whisper_model.is_none() && voice.endpoint.is_none() {
        return Err(no_transcriber());
    }
    let mut recorder = recorder.stdout(Stdio::null()).spawn().map_err(|error| no_microphone(&error.to_string()))?;
    let (mut complaint, mut stderr) = (Vec::new(), recorder.stderr.take());
    let recording = async {
        tokio::select! {
            _ = recorder.wait() => return,
            _ = timeout(LONGEST_SPEECH, stop) => {}
        }
        // An interrupt lets it finish the file's header.
        let _ = recorder.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)).map(|id| kill_process(id, Signal::INT));
        let _ = timeout(Duration::from_secs(3), recorder.wait()).await;
    };
    let hearing = async {
        let _ =
            futures::future::OptionFuture::from(stderr.as_mut().map(|stderr| stderr.read_to_end(&mut complaint))).await;
        std::future::pending().await
    };
    tokio::select! {
        biased;
        () = hearing => {}
        () = recording => {}
    }
    if std::fs::metadata(&file).map_or(0, |metadata| metadata.len()) < SHORTEST_RECORDING {
        return Err(no_microphone(&format!("the recorder gave no sound: {}", last_line(&complaint))));
    }
    finish_header(&file).map_err(|error| fault(format!("The recording was lost: {error}. Check TMPDIR.")))?;
    transcribe(voice, &file).await
}

/// A recorder that was cut off leaves a length of hours in the header, and whisper.cpp believes it.
fn finish_header(file: &Path) -> std::io::Result<()> {
    let mut wav = std::fs::read(file)?;
    let data = wav.windows(4).take(200).position(|name| name == b"data").filter(|_| wav.starts_with(b"RIFF"));
    for at in data.map(|data| [4, data + 4]).into_iter().flatten() {
        let length = u32::try_from(wav.len() - at - 4).unwrap_or(u32::MAX);
        wav[at..at + 4].copy_from_slice(&length.to_le_bytes());
    }
    std::fs::write(file, wav)
}

pub async fn transcribe(voice: &Voice, file: &Path) -> Result<String, Fault> {
    let unreadable = |error| Fault::usage(format!("Cannot read {}: {error}. Check the path.", file.display()));
    let sound = std::fs::read(file).map_err(unreadable)?;
    let work = async {
        match (&voice.whisper_model, &voice.endpoint) {
            (Some(model), _) => with_whisper(voice, model, file).await,
            (_, Some(endpoint)) => with_endpoint(voice, endpoint, sound).await.map_err(|why| {
                fault(format!("The transcription failed: {why}. Check voice.endpoint, voice.model and {KEY_VARIABLE}."))
            }),
            _ => Err(no_transcriber()),
        }
    };
    let heard = timeout(TRANSCRIBING_TIME, work)
        .await
        .map_err(|_| fault("The transcription took too long. Say less, or use a smaller model.".into()))??;
    // Whisper names what is not speech, as in [BLANK_AUDIO] and (wind).
    let words = text::one_line(&text::pattern(r"\[[^\]]*\]|^\s*\([^)]*\)\s*$").replace_all(&heard, " "));
    if words.is_empty() {
        Err(fault("No speech was heard. Check that the microphone is not muted.".into()))
    } else {
        Ok(words)
    }
}

async fn with_whisper(voice: &Voice, model: &Path, file: &Path) -> Result<String, Fault> {
    let mut whisper = command_of(voice.whisper.as_deref().unwrap_or("whisper-cli"), file)?;
    whisper.args(["--no-timestamps", "--no-prints", "--language", voice.language.as_deref().unwrap_or("auto")]);
    let output = whisper.arg("--model").arg(model).arg("--file").arg(file).output().await;
    let failed =
        |why: String| fault(format!("whisper.cpp failed: {why}. Check voice.whisper and voice.whisper_model."));
    let output = output.map_err(|error| failed(error.to_string()))?;
    if output.status.success() {
        Ok(String::from_utf8_lossy(&output.stdout).into())
    } else {
        Err(failed(last_line(&output.stderr)))
    }
}

async fn with_endpoint(voice: &Voice, endpoint: &url::Url, sound: Vec<u8>) -> Result<String, String> {
    let mut form = multipart::Form::new().text("model", voice.model.clone().unwrap_or_else(|| "whisper-1".into()));
    form = voice.language.iter().fold(form, |form, language| form.text("language", language.clone()));
    let client = reqwest::Client::builder().build().map_err(|error| error.to_string())?;
    let request = client
        .post(endpoint.clone())
        .multipart(form.part("file", multipart::Part::bytes(sound).file_name("speech.wav")));
    let request = std::env::var(KEY_VARIABLE).iter().fold(request, |request, key| request.bearer_auth(key.trim()));
    let response = request
        .send()
        .await
        .and_then(reqwest::Response::error_for_status)
        .map_err(|error| error.without_url().to_string())?;
    let answer: serde_json::Value = response.json().await.unwrap_or_default();
    answer["text"].as_str().map(str::to_owned).ok_or_else(|| "its answer has no text".into())
}
