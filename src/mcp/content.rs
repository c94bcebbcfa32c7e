//! A tool's answer as text, and its pictures in the one format that every provider takes.

use std::io::Cursor;

use base64::{Engine, prelude::BASE64_STANDARD};
use image::{ImageReader, Limits, Rgb, RgbImage, Rgba, codecs::jpeg::JpegEncoder};
use serde_json::Value;

use crate::domain::ToolOutput;

/// Providers scale a larger picture down, or refuse it.
const LONGEST_SIDE: u32 = 1568;
const MOST_DECODED_BYTES: u64 = 128 << 20;
const MOST_PICTURES: usize = 16;

/// It decodes pictures, so keep it off the async thread.
pub fn output_of(result: &Value) -> ToolOutput {
    let Some(blocks) = result["content"].as_array().filter(|blocks| !blocks.is_empty()) else {
        return result.get("structuredContent").map(Value::to_string).unwrap_or_default().into();
    };
    let (mut lines, mut pictures) = (Vec::new(), Vec::new());
    for block in blocks {
        let (kind, about) = (block["type"].as_str().unwrap_or_default(), block.get("resource").unwrap_or(block));
        let media_type = about["mimeType"].as_str().unwrap_or_default();
        let mut note = "";
        if let Some(data) =
            about["data"].as_str().or(about["blob"].as_str()).filter(|_| media_type.starts_with("image/"))
        {
            match (pictures.len() < MOST_PICTURES).then(|| as_jpeg(data)).flatten() {
                Some(picture) => pictures.push(picture),
                None => note = ", which is not shown",
            }
        }
        let name = about["uri"].as_str().unwrap_or(media_type);
        lines.push(about["text"].as_str().map_or_else(|| format!("[{kind}: {name}{note}]"), str::to_owned));
    }
    ToolOutput { text: lines.join("\n"), pictures }
}

/// From PNG or JPEG. Both sides are base64.
fn as_jpeg(data: &str) -> Option<String> {
    let mut reader = ImageReader::new(Cursor::new(BASE64_STANDARD.decode(data).ok()?)).with_guessed_format().ok()?;
    let mut limits = Limits::default();
    limits.max_alloc = Some(MOST_DECODED_BYTES);
    reader.limits(limits);
    let mut picture = reader.decode().ok()?.into_rgba8();
    let (width, height) = picture.dimensions();
    let longest = width.max(height);
    if longest > LONGEST_SIDE {
        let scaled = |side: u32| (u64::from(side) * u64::from(LONGEST_SIDE) / u64::from(longest)).max(1) as u32;
        picture = image::imageops::thumbnail(&picture, scaled(width), scaled(height));
    }
    // A chart's black lines on a transparent ground would vanish on black.
    let on_white = RgbImage::from_fn(picture.width(), picture.height(), |x, y| {
        let Rgba([red, green, blue, alpha]) = *picture.get_pixel(x, y);
        Rgb([red, green, blue].map(|channel| 255 - (u16::from(255 - channel) * u16::from(alpha) / 255) as u8))
    });
    let mut jpeg = Vec::new();
    JpegEncoder::new_with_quality(&mut jpeg, 85).encode_image(&on_white).ok()?;
    Some(BASE64_STANDARD.encode(jpeg))
}

#[cfg(test)]
#[test]
fn a_transparent_picture_is_scaled_onto_white_and_a_broken_one_is_named() {
    let mut png = Cursor::new(Vec::new());
    image::RgbaImage::new(3136, 20).write_to(&mut png, image::ImageFormat::Png).unwrap();
    let block = |data| serde_json::json!({"type": "image", "mimeType": "image/png", "data": data});
    let output = output_of(
        &serde_json::json!({"content": [block(BASE64_STANDARD.encode(png.get_ref())), block("AAAA".into())]}),
    );
    assert_eq!(output.text, "[image: image/png]\n[image: image/png, which is not shown]");
    let picture = image::load_from_memory(&BASE64_STANDARD.decode(&output.pictures[0]).unwrap()).unwrap().into_rgb8();
    assert_eq!((output.pictures.len(), picture.dimensions(), picture.get_pixel(0, 0).0), (1, (1568, 10), [255; 3]));
}
