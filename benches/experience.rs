//! Measures what experience saves and what it costs: reuse of a small CAM's plan, and 10,000 entries that do not apply.
//!
//! `cargo bench --no-default-features --bench experience [AKIN]`, where `AKIN` is another build to measure.

#[path = "../tests/argo/synthetic_library.rs"]
mod synthetic_library;
#[path = "../tests/argo/verilog.rs"]
mod verilog;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::Instant;

use akin::rules::Library;
use serde_json::Value;
use tempfile::TempDir;

const RUNS: usize = 15;
const ENTRIES: usize = 10_000;
const MAX_SLOWDOWN: f64 = 1.5;

const LIKE_A_CAM: [&str; 5] = [
    "cam.ron --set width=32 --set depth=64",
    "tcam.ron --set width=32 --set depth=64",
    "tlb.ron --set width=32 --set depth=64",
    "cache_lookup.ron --set width=32 --set depth=64",
    "cache_tags.v",
];
const OTHERS: [&str; 7] = [
    "cam.ron --set width=32 --set depth=64",
    "cam.ron",
    "alu.ron --set width=32",
    "multiplier.ron --set width=16",
    "register_file.ron --set width=32 --set depth=32",
    "adder.ron --set width=32",
    "full_adder.ron",
];

struct Akin(PathBuf);

impl Akin {
    /// The report, and the seconds that the whole command took.
    fn design(&self, home: &TempDir, arguments: &str) -> (Value, f64) {
        let (mut command, start) = (Command::new(&self.0), Instant::now());
        command
            .current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("designs"))
            .env("AKIN_HOME", home.path());
        let output = command
            .args(["design", "--json"])
            .args(arguments.split(' '))
            .output()
            .unwrap();
        assert!(output.status.success(), "{arguments}: {output:?}");
        (
            serde_json::from_slice(&output.stdout).unwrap(),
            start.elapsed().as_secs_f64(),
        )
    }

    /// The fastest run with each home folder. They take turns, so that other load on the machine hits both.
    fn compare(&self, homes: [&TempDir; 2], arguments: &str) -> [(Value, f64); 2] {
        let runs: Vec<_> = (0..RUNS)
            .map(|_| homes.map(|home| self.design(home, arguments)))
            .collect();
        [0, 1].map(|home| {
            runs.iter()
                .map(|run| run[home].clone())
                .min_by(|a, b| a.1.total_cmp(&b.1))
                .unwrap()
        })
    }
}

/// Says whether every result had the area of the cold one.
fn reuse(akin: &Akin, cold: &TempDir) -> bool {
    let warm = TempDir::new().unwrap();
    let (report, seconds) = akin.design(&warm, "cam.ron --remember");
    println!(
        "Remembering an 8 x 4 CAM: {seconds:.3} s, {} candidates costed",
        report["candidates_costed_to_remember"]
    );
    println!(
        "design: area cold, warm; candidates cold, warm; seconds cold, warm; macrorules used; retrieval"
    );
    let texts = [
        ("cam.v", verilog::generate_cam(32, 64, false)),
        ("tcam.v", verilog::generate_cam(32, 64, true)),
        ("tlb.v", verilog::generate_tlb(32, 64)),
    ];
    let in_verilog = texts.map(|(name, text)| {
        let path = warm.path().join(name);
        std::fs::write(&path, text).unwrap();
        path.display().to_string()
    });
    let compared = LIKE_A_CAM
        .into_iter()
        .chain(in_verilog.iter().map(String::as_str))
        .map(|design| {
            let [(cold, cold_time), (warm, warm_time)] = akin.compare([cold, &warm], design);
            let both = |key: &str| format!("{}, {}", cold[key], warm[key]);
            let (used, work) = (&warm["macrorules_used"], &warm["retrieval"]);
            println!(
                "{design}: {}; {}; {cold_time:.4}, {warm_time:.4}; {used}; {work}",
                both("area"),
                both("candidates_costed")
            );
            cold["area"] == warm["area"]
        });
    compared.filter(|is_equal| !is_equal).count() == 0
}

/// Says whether every design stayed within the limit.
fn slowdown(akin: &Akin, cold: &TempDir) -> bool {
    let (home, mut library) = (TempDir::new().unwrap(), Library::new("clutter"));
    synthetic_library::add_random_entries(&mut library, ENTRIES, &mut fastrand::Rng::with_seed(1));
    let path = home.path().join("personal.ron");
    synthetic_library::write_library(&library, &path);
    let (kilobytes, first) = (
        path.metadata().unwrap().len() / 1000,
        akin.design(&home, "cam.ron").1,
    );
    println!("\n{ENTRIES} entries, {kilobytes} kB. The run that indexes them: {first:.3} s");
    let ratios = OTHERS.map(|design| {
        let [(_, without), (_, with)] = akin.compare([cold, &home], design);
        println!(
            "{design}: {without:.4} s without, {with:.4} s with, {:.2} times",
            with / without
        );
        with / without
    });
    ratios.iter().all(|ratio| *ratio <= MAX_SLOWDOWN)
}

fn main() -> ExitCode {
    let chosen = std::env::args()
        .skip(1)
        .find(|argument| !argument.starts_with('-'));
    let akin =
        Akin(std::fs::canonicalize(chosen.unwrap_or(env!("CARGO_BIN_EXE_akin").into())).unwrap());
    let cold = TempDir::new().unwrap();
    if reuse(&akin, &cold) & slowdown(&akin, &cold) {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}
