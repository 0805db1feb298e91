//! The designs that are built in, so that the program runs from anywhere.

use std::path::Path;

use super::{PROBLEMS, save};
use crate::base::FileError;

macro_rules! examples {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!("../../designs/", $name, ".ron")))),*]
    };
}

/// The name and the text of each example design, the simplest first.
pub const EXAMPLES: &[(&str, &str)] = examples![
    "full_adder",
    "adder",
    "comparator",
    "counter",
    "cam",
    "tcam",
    "tlb",
    "register_file",
    "alu",
    "multiplier",
    "popcount",
    "barrel_shifter",
    "priority_encoder"
];

macro_rules! lessons {
    ($($name:literal),*) => {
        &[$(lessons!($name ".before.v"), lessons!($name ".after.v"), lessons!($name ".target.v")),*]
    };
    ($name:literal $ending:literal) => {
        (concat!($name, $ending), include_str!(concat!("../../designs/lessons/", $name, $ending)))
    };
}

/// The files of each lesson: a small pair, and a larger design that can use its idea.
const LESSONS: &[(&str, &str)] = lessons![
    "add-or-subtract",
    "common-factor",
    "distance",
    "one-comparison",
    "one-shifter",
    "shift-once"
];

const CAM_CELLS: &[(&str, &str)] = &[
    ("cam_cell", include_str!("../../designs/cam_cell.vhd")),
    (
        "ternary_cam_cell",
        include_str!("../../designs/ternary_cam_cell.vhd"),
    ),
    (
        "two_port_cam_cell",
        include_str!("../../designs/two_port_cam_cell.vhd"),
    ),
];

/// Writes the examples that a folder lacks, and says how many that were.
pub fn write_examples(folder: &Path) -> Result<usize, FileError> {
    let mut count = 0;
    for (subfolder, files, ending) in [
        ("", EXAMPLES, ".ron"),
        ("", CAM_CELLS, ".vhd"),
        ("lessons", LESSONS, ""),
        ("problems", PROBLEMS, ".ron"),
    ] {
        let folder = folder.join(subfolder);
        std::fs::create_dir_all(&folder).map_err(|error| FileError::new(&folder, error))?;
        for (name, text) in files {
            let path = folder.join(format!("{name}{ending}"));
            if !path.exists() {
                save(&path, text.as_bytes())?;
                count += 1;
            }
        }
    }
    Ok(count)
}
