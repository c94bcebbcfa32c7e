//! The tools that take bytes as they come, in constant memory.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};

use base64::{
    alphabet,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig},
    read::DecoderReader,
    write::EncoderWriter,
};
use flate2::{Compression, read::MultiGzDecoder, write::GzEncoder};
use schemars::JsonSchema;
use serde::Deserialize;
use sha2::Digest;

use super::{
    call::{Call, Done, broken, not},
    reading::Source,
};
use crate::workspace::digest_of;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Base64 {
    path: Option<String>,
    decode: bool,
    /// With - and _ in place of + and /.
    url_safe: bool,
}

/// Passes on all but white space.
struct WithoutWhitespace<R>(R);

impl<R: Read> Read for WithoutWhitespace<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.0.read(buffer)?;
            let kept: Vec<u8> = buffer[..count].iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect();
            if count == 0 || !kept.is_empty() {
                buffer[..kept.len()].copy_from_slice(&kept);
                return Ok(kept.len());
            }
        }
    }
}

pub fn base64(call: &mut Call, Base64 { path, decode, url_safe }: Base64) -> Done {
    let config = GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent);
    let engine = GeneralPurpose::new(if url_safe { &alphabet::URL_SAFE } else { &alphabet::STANDARD }, config);
    if decode {
        let mut decoded = DecoderReader::new(WithoutWhitespace(call.reader(path.as_deref())?), &engine);
        return io::copy(&mut decoded, &mut call.output).map(drop).map_err(not("base64"));
    }
    let mut input = call.input(path.as_deref())?;
    let mut encoder = EncoderWriter::new(&mut call.output, &engine);
    io::copy(&mut input, &mut encoder).and_then(|_| encoder.finish()?.write_all(b"\n")).map_err(broken)
}

pub fn checksum<D: Digest>(call: &mut Call, Source { path }: Source) -> Done {
    let digest = digest_of::<D>(call.input(path.as_deref())?).map_err(broken)?;
    call.say(format!("{}  {}", hex::encode(digest), path.as_deref().unwrap_or("-")))
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct HexDump {
    path: Option<String>,
    /// Hex digits alone.
    plain: bool,
    /// From a dump back to bytes.
    reverse: bool,
    /// The byte to begin at.
    offset: u64,
    /// How many bytes.
    length: Option<u64>,
}

pub fn hex_dump(call: &mut Call, HexDump { path, plain, reverse, offset, length }: HexDump) -> Done {
    if reverse {
        return call.lines(path.as_deref())?.try_for_each(|line| {
            let line = String::from_utf8_lossy(&line?).into_owned();
            // A full dump has the place before the digits, and the characters after them.
            let digits = line.split_once(": ").and_then(|(_, rest)| rest.split("  ").next()).unwrap_or(&line);
            call.copy_to_output(
                &hex::decode(digits.split_whitespace().collect::<String>()).map_err(not("a hex dump"))?[..],
            )
        });
    }
    let mut input = call.input(path.as_deref())?;
    input.seek(SeekFrom::Start(offset)).map_err(broken)?;
    let (mut input, width) = (BufReader::new(input.take(length.unwrap_or(u64::MAX))), if plain { 30 } else { 16 });
    for place in (offset..).step_by(width) {
        if input.fill_buf().map_err(broken)?.is_empty() {
            break;
        }
        let mut row = Vec::new();
        input.by_ref().take(width as u64).read_to_end(&mut row).map_err(broken)?;
        let pairs = row.chunks(2).map(hex::encode).collect::<Vec<_>>();
        let shown = row.iter().map(|byte| if matches!(byte, b' '..=b'~') { char::from(*byte) } else { '.' });
        call.say(match plain {
            true => pairs.concat(),
            false => format!("{place:08x}: {:39}  {}", pairs.join(" "), shown.collect::<String>()),
        })?;
    }
    Ok(())
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Gzip {
    path: Option<String>,
    decompress: bool,
    #[schemars(range(min = 1, max = 9))]
    level: Option<u32>,
}

pub fn gzip(call: &mut Call, Gzip { path, decompress, level }: Gzip) -> Done {
    let mut input = call.input(path.as_deref())?;
    if decompress {
        return io::copy(&mut MultiGzDecoder::new(input), &mut call.output).map(drop).map_err(not("gzip"));
    }
    let mut encoder = GzEncoder::new(&mut call.output, level.map(Compression::new).unwrap_or_default());
    io::copy(&mut input, &mut encoder).and_then(|_| encoder.try_finish()).map_err(broken)
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Uuids {
    #[schemars(range(min = 1, max = 10_000))]
    count: Option<u32>,
    /// Version 7, which sorts by time, in place of version 4.
    ordered: bool,
}

pub fn uuid(call: &mut Call, Uuids { count, ordered }: Uuids) -> Done {
    let make = if ordered { uuid::Uuid::now_v7 } else { uuid::Uuid::new_v4 };
    (0..count.unwrap_or(1)).try_for_each(|_| call.say(make().to_string()))
}
