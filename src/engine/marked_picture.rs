//! Marks where two pictures of a page differ.

use std::path::Path;

use image::{ImageResult, Rgb, RgbImage, codecs::jpeg::JpegEncoder};

/// The name of a marked picture begins with this.
pub const FILE_PREFIX: &str = "errand-changed-since-";
/// In pixels. JPEG works in blocks of this size, so a change leaves the other blocks as they were.
const BLOCK: u32 = 16;
/// Out of 255. Less than this is the compression's noise.
const LEAST_DIFFERENCE: u8 = 32;
const MARK: Rgb<u8> = Rgb([230, 20, 60]);
const MARK_WIDTH: u32 = 3;

/// Writes `new` with a frame around each area that differs from `old`.
pub fn mark_changes(old: &Path, new: &Path, marked: &Path) -> ImageResult<()> {
    let (old, mut picture) = (image::open(old)?.into_rgb8(), image::open(new)?.into_rgb8());
    mark(&old, &mut picture);
    let mut bytes = Vec::new();
    JpegEncoder::new_with_quality(&mut bytes, 80).encode_image(&picture)?;
    Ok(std::fs::write(marked, bytes)?)
}

fn mark(old: &RgbImage, new: &mut RgbImage) {
    let (columns, rows) = (new.width().div_ceil(BLOCK), new.height().div_ceil(BLOCK));
    let mut is_changed = vec![false; (columns * rows) as usize];
    for (x, y, pixel) in new.enumerate_pixels() {
        let differs = |was: &Rgb<u8>| was.0.iter().zip(pixel.0).any(|(was, is)| was.abs_diff(is) >= LEAST_DIFFERENCE);
        if old.get_pixel_checked(x, y).is_none_or(differs) {
            // The blocks beside it count too, which joins the words of a line and keeps the frame off them.
            for column in (x / BLOCK).saturating_sub(1)..(x / BLOCK + 2).min(columns) {
                for row in y.saturating_sub(MARK_WIDTH) / BLOCK..((y + MARK_WIDTH) / BLOCK + 1).min(rows) {
                    is_changed[(row * columns + column) as usize] = true;
                }
            }
        }
    }
    let (width, height) = new.dimensions();
    let is_inside = |x: u32, y: u32| x < width && y < height && is_changed[(y / BLOCK * columns + x / BLOCK) as usize];
    for (x, y, pixel) in new.enumerate_pixels_mut().filter(|(x, y, _)| is_inside(*x, *y)) {
        let around = [
            (x.wrapping_sub(MARK_WIDTH), y),
            (x + MARK_WIDTH, y),
            (x, y.wrapping_sub(MARK_WIDTH)),
            (x, y + MARK_WIDTH),
        ];
        if !around.into_iter().all(|(x, y)| is_inside(x, y)) {
            *pixel = MARK;
        }
    }
}

#[cfg(test)]
#[test]
fn only_the_changed_area_is_framed() {
    let old = RgbImage::from_pixel(160, 96, Rgb([255; 3]));
    let mut new = old.clone();
    new.put_pixel(72, 40, Rgb([0; 3]));
    new.put_pixel(5, 5, Rgb([240; 3]));
    mark(&old, &mut new);
    let marked: Vec<_> = new.enumerate_pixels().filter(|(.., pixel)| **pixel == MARK).map(|(x, y, _)| (x, y)).collect();
    assert_eq!((marked[0], marked[marked.len() - 1], new[(72, 40)]), ((48, 32), (95, 47), Rgb([0; 3])));
}
