//! The built-in tools: each one's name, what it takes, and what does its work.

use std::sync::LazyLock;

use md5::Md5;
use schemars::{JsonSchema, Schema, generate::SchemaSettings, transform::RecursiveTransform};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use sha2::{Sha256, Sha512};

use super::{
    bytes,
    call::{Call, Done, broken},
    comparing, edit, folders, formats,
    gate::parse_arguments,
    journal, lines, pipe, programs, reading, skills, sql, tables, translate, writing,
};
use crate::domain::{Fault, Permission, Tool, ToolSource};

/// The argument that stands in for a file or a pipe.
const INPUT: &str = "input";

type Work = Box<dyn Fn(&mut Call, Value) -> Done + Send + Sync>;

pub struct BuiltIn {
    pub tool: Tool,
    pub work: Work,
}

/// In the small part of JSON Schema that every provider takes, and without what only costs tokens.
fn schema_of<A: JsonSchema>() -> Value {
    let simplify = RecursiveTransform(|schema: &mut Schema| {
        ["title", "format", "default"].into_iter().for_each(|key| drop(schema.remove(key)));
        for key in ["type", "enum"] {
            let Some(Value::Array(choices)) = schema.get_mut(key) else { continue };
            choices.retain(|choice| !choice.is_null() && choice != "null");
        }
        if let Some(Value::Array(kinds)) = schema.get("type").cloned()
            && let [only] = &kinds[..]
        {
            schema.insert("type".into(), only.clone());
        }
    });
    let settings = SchemaSettings::draft2020_12().with_transform(simplify).with(|settings| {
        (settings.inline_subschemas, settings.meta_schema) = (true, None);
    });
    settings.into_generator().into_root_schema_for::<A>().into()
}

/// A tool that runs at once, by itself and anywhere.
pub fn described<A: JsonSchema>(name: &str, about: &str) -> Tool {
    let (permission, schema, source) = (Permission::Always, schema_of::<A>(), ToolSource::BuiltIn);
    Tool { name: name.into(), about: about.into(), permission, schema, source, pipeable: false, needs_workspace: false }
}

/// One that works on the workspace. The arguments' type gives the schema.
fn tool<A: DeserializeOwned + JsonSchema + 'static>(
    name: &'static str,
    work: fn(&mut Call, A) -> Done,
    about: &str,
) -> BuiltIn {
    let tool = Tool { pipeable: true, needs_workspace: true, ..described::<A>(name, about) };
    BuiltIn { tool, work: Box::new(move |call, args| work(call, parse_arguments(args)?)) }
}

/// One that reads a file, what is piped in, or the text that it is given.
fn filter<A: DeserializeOwned + JsonSchema + 'static>(
    name: &'static str,
    work: fn(&mut Call, A) -> Done,
    about: &str,
) -> BuiltIn {
    let BuiltIn { mut tool, work } = self::tool(name, work, about).anywhere();
    tool.schema["properties"][INPUT] = json!({"type": "string", "description": "Text, in place of a path"});
    let work = move |call: &mut Call, mut args: Value| {
        if let Some(Value::String(text)) = args.as_object_mut().and_then(|args| args.remove(INPUT)) {
            if args["path"].is_string() {
                return Err(Fault::usage(format!("{name} takes a path or input, and not both.")));
            }
            call.pipe_in(text.as_bytes())?;
        }
        work(call, args)
    };
    BuiltIn { tool, work: Box::new(work) }
}

impl BuiltIn {
    fn changing(self) -> Self {
        let Self { tool, work } = self;
        let work = move |call: &mut Call, args| call.journal.begin().map_err(broken).and_then(|()| work(call, args));
        Self { tool: Tool { permission: Permission::Ask, ..tool }, work: Box::new(work) }
    }

    fn alone(mut self) -> Self {
        self.tool.pipeable = false;
        self
    }

    fn anywhere(mut self) -> Self {
        self.tool.needs_workspace = false;
        self
    }
}

#[rustfmt::skip]
pub static TOOLS: LazyLock<Vec<BuiltIn>> = LazyLock::new(|| vec![
    tool("cat", reading::cat, "Give a file's content"),
    tool("open_file", reading::cat, "The same as cat"),
    tool("read_file_content", reading::cat, "The same as cat"),
    tool("list_files", folders::list, "List a folder and all that is below it"),
    tool("get_file_metadata", reading::metadata, "The same as stat"),
    filter("head_file", lines::head, "The same as head"),
    filter("tail_file", lines::tail, "The same as tail"),
    filter("grep", lines::grep, "Give the lines that match a regular expression"),
    filter("wc", lines::count, "Count lines, words and bytes"),
    filter("sort", lines::sort, "Sort lines"),
    filter("uniq", lines::uniq, "Drop or count lines that repeat the one before"),
    tool("create_file", writing::create, "Make a new file").changing(),
    tool("write_file", writing::write, "Make a file, or replace its content").changing(),
    tool("edit_file", edit::edit, "Make several edits to a text file, all or none, and give the diff").changing(),
    tool("rename_file", writing::relocate, "The same as move_file").changing(),
    tool("move_file", writing::relocate, "Move a file or a folder to a path that is free").changing(),
    tool("cp", writing::copy, "Copy a file to a path that is free").changing(),
    tool("delete_file", writing::delete, "Delete a file or an empty folder").changing(),
    tool("mkdir", writing::make_folder, "Make a folder, and those above it").changing(),
    tool("undo", journal::undo, "Take back the last call that changed this workspace").changing().alone(),
    tool(pipe::NAME, pipe::run, "Give each tool the output of the one before, in place of a path or of content; end with write_file to keep it").alone().anywhere(),

    filter("head", lines::head, "Give the first lines"),
    filter("tail", lines::tail, "Give the last lines"),
    filter("cut", lines::cut, "Give some fields or characters of each line"),
    filter("tr", translate::translate, "Replace, delete or squeeze characters"),
    filter("fzf", lines::fuzzy, "Give the lines that match a query fuzzily, the best first"),
    filter("sed", programs::sed, "Run a sed script; it changes no file"),
    filter("awk", programs::awk, "Run an awk program; it changes no file"),
    filter("diff", comparing::diff, "Give the unified diff from one text to another"),
    tool("patch", comparing::patch, "Apply a unified diff to one file").changing(),

    filter("base64", bytes::base64, "Encode or decode base64"),
    filter("md5sum", bytes::checksum::<Md5>, "Give the MD5 digest"),
    filter("sha256sum", bytes::checksum::<Sha256>, "Give the SHA-256 digest"),
    filter("sha512sum", bytes::checksum::<Sha512>, "Give the SHA-512 digest"),
    filter("xxd", bytes::hex_dump, "Give a hex dump, or turn one back"),
    filter("gzip", bytes::gzip, "Compress or decompress; it changes no file"),
    tool("uuid", bytes::uuid, "Make UUIDs").anywhere(),

    filter("csvtool", tables::csv, "Pick a CSV's columns, convert it, or describe it"),
    tool("sqlite3", sql::run, "Run SQL in memory or on a database file; CSV files can be tables").changing().anywhere(),
    filter("yq", formats::query, "Run a jq filter on YAML, JSON, TOML or XML, and convert between them"),
    filter("toml2json", formats::toml_to_json, "Convert TOML to JSON"),
    filter("xmllint", formats::xml, "Check and indent XML, or query XML or HTML with XPath 1.0"),
    filter("markdown", formats::markdown, "Convert Markdown to HTML"),
    filter("jwt", formats::token, "Decode and verify a JSON Web Token, or sign one"),
    filter("shfmt", programs::shfmt, "Format a shell script"),
    filter("minify", formats::minify, "Minify JavaScript, CSS, HTML or JSON"),
    filter("terser", formats::minify_script, "Minify JavaScript"),
    filter("csso", formats::minify_style, "Minify CSS"),
    filter("html-minifier", formats::minify_page, "Minify HTML"),
    tool("ffmpeg", programs::ffmpeg, "Convert sound, video or pictures; without `to`, describe them").changing().alone(),

    filter("file", reading::identify, "Tell a file's format by its content"),
    tool("stat", reading::metadata, "Give a file's kind, size, mode and time of change, as JSON"),
    tool("du", folders::usage, "Give the bytes in a folder, and in the folders below it"),
    tool("tree", folders::tree, "Draw a folder as a tree"),
    tool("touch", writing::touch, "Make an empty file, or set a file's time of change to now").changing(),
    tool("truncate", writing::truncate, "Cut a file to a size, or fill it up with zeros").changing(),

    tool(skills::LOAD, skills::load, "Give a skill's instructions, or another of its files").anywhere(),
    tool("write_skill", skills::write, "Save instructions for a kind of job as a skill of the workspace").changing(),
]);

pub fn find(name: &str) -> Option<&'static BuiltIn> {
    TOOLS.iter().find(|each| each.tool.name == name)
}
