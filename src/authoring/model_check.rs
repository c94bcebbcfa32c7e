//! Tries what errand asks of a model: text, JSON to a schema, a tool loop and an image.

use base64::{Engine, prelude::BASE64_STANDARD};
use image::{Rgb, RgbImage, codecs::jpeg::JpegEncoder};
use serde::Deserialize;
use serde_json::json;

use super::{
    Models,
    models::{parse, schema},
};
use crate::{
    config::ChosenModel,
    domain::{text::shorten, *},
    llm::{Completion, Prompt, Turn},
    protocol::{ModelCheck, ModelReport},
};

const SYSTEM: &str = "You are being tested. Do exactly what is asked, and answer briefly.";
const COLOURS: [(&str, [u8; 3]); 3] = [("red", [220, 0, 0]), ("green", [0, 160, 0]), ("blue", [0, 0, 220])];

/// The error says how the model failed.
type Checked = Result<(), String>;

fn unexpected(completion: &Completion) -> String {
    format!("It answered {:?}.", shorten(&text::one_line(&completion.text), 100))
}

impl Models<'_> {
    /// Fails only if the model does not answer at all.
    pub async fn check(&self, chosen: &ChosenModel) -> Result<ModelReport, Fault> {
        let plain = Prompt { system: SYSTEM, user: "Say OK.", ..Prompt::default() };
        self.complete(chosen, Purpose::Test, plain).await?;
        let (json, tools, image) =
            (self.check_json(chosen).await, self.check_tools(chosen).await, self.check_image(chosen).await);
        let (roles, unfit): (Vec<_>, Vec<_>) = Purpose::ROLES.into_iter().partition(|role| match role {
            Purpose::Answer => true,
            // Its actions are verified with JSON answers.
            Purpose::Agent => tools.is_ok() && json.is_ok(),
            _ => json.is_ok(),
        });
        let has_role = |role: &Purpose| self.choose(*role, None).is_ok_and(|assigned| assigned.config == chosen.config);
        let mut notes = Vec::new();
        if image.is_ok() != chosen.config.takes_images() {
            let (now, name) =
                (if image.is_ok() { "no " } else { "" }, chosen.saved_as.as_ref().map_or("NAME", Name::as_str));
            notes.push(format!(
                "It is sent {now}screenshots. To change that, run `errand config models.{name}.images {}`.",
                image.is_ok()
            ));
        }
        let checks = [("JSON to a schema", json), ("tool calls", tools), ("images", image)];
        Ok(ModelReport {
            model: chosen.config.model.clone(),
            provider: chosen.config.provider(),
            checks: checks.map(|(name, outcome)| ModelCheck { name: name.into(), failure: outcome.err() }).into(),
            roles,
            unmet_roles: unfit.into_iter().filter(has_role).collect(),
            notes,
        })
    }

    async fn probe(&self, chosen: &ChosenModel, prompt: Prompt<'_>) -> Result<Completion, String> {
        self.complete(chosen, Purpose::Test, Prompt { system: SYSTEM, ..prompt }).await.map_err(|fault| fault.message)
    }

    /// A model whose provider refuses the schema passes if it writes the JSON anyway, since that is all errand needs.
    async fn check_json(&self, chosen: &ChosenModel) -> Checked {
        #[derive(Deserialize)]
        struct Sum {
            sum: i64,
        }
        let (user, schema) = (
            r#"What is 17 + 25? Answer with a JSON object: {"sum": NUMBER}"#,
            schema(json!({"sum": {"type": "integer"}})),
        );
        let completion = self.probe(chosen, Prompt { user, schema: Some(&schema), ..Prompt::default() }).await?;
        match parse::<Sum>(&completion.text) {
            Ok(Sum { sum: 42 }) => Ok(()),
            _ => Err(unexpected(&completion)),
        }
    }

    /// Two streamed turns, as the agent takes them.
    async fn check_tools(&self, chosen: &ChosenModel) -> Checked {
        let tools = [Tool {
            name: "locker_code".into(),
            about: "Look up the code of a locker".into(),
            schema: json!({"type": "object", "required": ["locker"], "properties": {
                "locker": {"type": "integer"}, "building": {"type": "string", "description": "Only if one is named"},
            }}),
            permission: Permission::Always,
            source: ToolSource::BuiltIn,
            pipeable: false,
            needs_workspace: false,
        }];
        let mut history = vec![Turn::User("Look up the code of locker 7 with the tool, and tell me the code.".into())];
        let prompt = Prompt { tools: &tools, reader: Some(&|_| ()), ..Prompt::default() };
        let first = self.probe(chosen, Prompt { history: &history, ..prompt }).await?;
        let is_right = |call: &ToolCall| call.tool == tools[0].name && call.args["locker"] == 7;
        match &first.calls[..] {
            [] => return Err(format!("It called no tool. {}", unexpected(&first))),
            [(_, call), ..] if !is_right(call) => {
                return Err(format!("It called {}.", shorten(&call.to_string(), 100)));
            }
            _ => {}
        }
        let code = fastrand::u32(1000..10_000).to_string();
        let output = |(id, call): &(String, ToolCall)| Turn::Output {
            id: id.clone(),
            tool: call.tool.clone(),
            text: code.clone(),
        };
        let outputs: Vec<_> = first.calls.iter().map(output).collect();
        history.push(Turn::Model { text: first.text, calls: first.calls, reasoning: first.reasoning });
        history.extend(outputs);
        let second = self.probe(chosen, Prompt { history: &history, ..prompt }).await?;
        if second.text.contains(&code) {
            Ok(())
        } else {
            Err(format!("It ignored the tool's output. {}", unexpected(&second)))
        }
    }

    async fn check_image(&self, chosen: &ChosenModel) -> Checked {
        let ((colour, rgb), mut jpeg) = (COLOURS[fastrand::usize(..COLOURS.len())], Vec::new());
        let square = RgbImage::from_pixel(64, 64, Rgb(rgb));
        JpegEncoder::new(&mut jpeg).encode_image(&square).map_err(|error| error.to_string())?;
        let seeing =
            ChosenModel { config: ModelConfig { images: Some(true), ..chosen.config.clone() }, ..chosen.clone() };
        let (user, image) = ("What colour is this image? Answer with one word.", BASE64_STANDARD.encode(jpeg));
        let completion = self.probe(&seeing, Prompt { user, images: &[&image], ..Prompt::default() }).await?;
        match &completion.refusal {
            Some(refusal) => Err(refusal.clone()),
            None if text::words(&completion.text).contains(colour) => Ok(()),
            None => Err(format!("The image is {colour}. {}", unexpected(&completion))),
        }
    }
}
