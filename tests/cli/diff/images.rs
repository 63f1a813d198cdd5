//! Images, from `tests/fixtures/diff/images`.

use super::{all_equivalent, all_refused_when_cut, judged, patch, refused, write};
use crate::harness::Sandbox;
use serde_json::json;

fn images() -> Sandbox {
    Sandbox::with(&["diff/images"])
}

/// With `changed.ppm`, whose pixel at x 3, y 1 has 6 levels more of green.
fn with_one_change() -> Sandbox {
    let sandbox = images();
    sandbox.write("changed.ppm", &sandbox.text("colour.ppm").replace("\n75 80 7", "\n75 86 7"));
    sandbox
}

#[test]
fn the_same_pixels_in_any_format_or_depth_are_equivalent() {
    all_equivalent(&images(), "colour.ppm", "image");
    all_equivalent(&images(), "ink.pbm", "image");
    all_equivalent(&images(), "glass.png", "image");
}

#[test]
fn pnm_may_have_comments_any_maxval_and_several_images() {
    let sandbox = images();
    sandbox.write("a", "P2 # grey\n2 1\n15\n3 15\n");
    write(&sandbox, "b", b"P5\n# grey\n2 1 255\n\x33\xff");
    judged(&sandbox, "a b", "equivalent");
    write(&sandbox, "c", b"P5 1 1 255 aP5 1 1 255 b");
    write(&sandbox, "d", b"P5 1 1 255 aP5 1 1 255 c");
    assert_eq!(judged(&sandbox, "c d", "different")["first_difference"]["page"], 2);
}

#[test]
fn one_changed_pixel_is_located_and_measured() {
    let report = judged(&with_one_change(), "colour-palette.tif changed.ppm", "different");
    let first = json!({"page": 1, "x": 3, "y": 1, "reference": "(75, 80, 7)", "candidate": "(75, 86, 7)"});
    assert_eq!(report["first_difference"], first);
    let metric = |name: &str| report["metrics"][name].as_f64().unwrap();
    assert_eq!(["pixels", "differing_pixels", "max_level_difference"].map(metric), [40.0, 1.0, 6.0]);
    assert!((metric("psnr") - 10.0 * (255.0 * 255.0 * 120.0 / 36f64).log10()).abs() < 1e-9);
}

#[test]
fn every_bound_that_is_given_must_hold() {
    let sandbox = with_one_change();
    for flags in ["--abs 6", "--psnr 53", "--rel 0.03", "--abs 1 --rel 0.03"] {
        judged(&sandbox, &format!("colour.png changed.ppm {flags}"), "equivalent");
    }
    for flags in ["--abs 5", "--psnr 54", "--abs 6 --psnr 54"] {
        judged(&sandbox, &format!("colour.png changed.ppm {flags}"), "different");
    }
    judged(&sandbox, "colour.png lossy.jpg --psnr 45", "equivalent");
}

#[test]
fn no_tolerance_excuses_another_size_or_another_page() {
    let sandbox = images();
    assert_eq!(
        judged(&sandbox, "colour.png ink.png --abs 255", "different")["first_difference"]["candidate"],
        "10 by 3 pixels"
    );
    assert_eq!(
        judged(&sandbox, "two-pages.tif colour.tif --abs 255", "different")["first_difference"]["candidate"],
        "1 page"
    );
}

#[test]
fn the_picture_marks_just_the_changed_pixel() {
    let sandbox = with_one_change();
    judged(&sandbox, "colour.png changed.ppm --picture where.png", "different");
    let picture = image::load_from_memory(&sandbox.read("where.png")).unwrap().into_rgb8();
    let marked = picture.enumerate_pixels().filter(|(_, _, colour)| colour[0] != colour[1]);
    assert_eq!(marked.map(|(x, y, colour)| (x, y, colour.0)).collect::<Vec<_>>(), [(3, 1, [255, 0, 0])]);
    refused(&sandbox, "colour.png ink.png --picture where.png", "one size");
}

#[test]
fn a_truncated_image_is_refused_unless_read_as_bytes() {
    let sandbox = images();
    all_refused_when_cut(&sandbox, &["colour.png", "colour.bmp", "colour-16.ppm", "colour.tif", "lossy.jpg"]);
    judged(&sandbox, "lossy.jpg cut --as bytes", "different");
}

#[test]
fn a_header_that_claims_a_huge_image_is_refused() {
    let sandbox = images();
    let find = |name, bytes: &[u8]| memchr::memmem::find(&sandbox.read(name), bytes).unwrap();
    for (name, offset, claim) in [
        ("colour.bmp", 18, &b"\x30\x75\0\0\x30\x75\0\0"[..]),
        ("lossy.jpg", find("lossy.jpg", b"\xff\xc0") + 5, b"\x30\x00\x30\x00"),
        ("colour.tif", find("colour.tif", b"\0\x01\x03\0\x01") + 2, b"\x04\0\x01\0\0\0\0\0\0\x10"),
        ("colour-16.ppm", 3, b"99999 9999 255 "),
    ] {
        patch(&sandbox, name, offset, claim);
        refused(&sandbox, &format!("{name} changed"), "header claims");
    }
}

#[test]
fn another_kind_of_file_is_different_or_with_as_image_refused() {
    let sandbox = images();
    sandbox.run("errflow diff colour.png lossy.h").exits(1).prints("a PNG image and the candidate text");
    refused(&sandbox, "colour.png lossy.h --as image", "lossy.h is text, and not a TIFF");
}
