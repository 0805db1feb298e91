//! The precedent workbench.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use akin::gui::Action;
use akin::schematic::{Edit, Form};
use egui::{Event, Key, Modifiers};
use egui_kittest::kittest::Queryable;
use itertools::Itertools;
use tempfile::tempdir;

use crate::window::library::{sample, workspace};
use crate::window::user::User;

const FACTORED: &str = "(a & (b | c)) ^ d";

/// `y` as a function of some one-bit inputs.
fn module(folder: &Path, file: &str, inputs: &str, y: &str) -> PathBuf {
    std::fs::write(
        folder.join(file),
        format!("module m(input {inputs}, output y); assign y = {y}; endmodule"),
    )
    .unwrap();
    folder.join(file)
}

fn comparing(home: &Path, paths: [PathBuf; 2]) -> User {
    let mut user = User::start(home);
    user.press("Learn from a Pair…");
    user.fill("Before file", paths[0].to_str().unwrap());
    user.fill("After file", paths[1].to_str().unwrap());
    user.press("Compare");
    user
}

fn lesson(name: &str) -> [PathBuf; 2] {
    ["before", "after"].map(|side| sample(&format!("designs/lessons/{name}.{side}.v")))
}

fn name_rule(user: &mut User, name: &str) {
    user.fill("Name of rule 1", "");
    user.key(Modifiers::COMMAND, Key::A);
    user.write(name);
}

#[test]
fn a_rule_is_kept_only_once_accepted_and_then_explains_its_pair() {
    let home = tempdir().unwrap();
    let mut user = comparing(home.path(), lesson("one-shifter"));
    assert!(user.sees("Proved") && user.sees("Unexplained: one-shifter"));
    user.press("Discard rule 1");
    assert!(user.sees("Discarded") && !home.path().join("personal.ron").exists());
    user.press("Reconsider rule 1");
    let taken = workspace(home.path())
        .grammar()
        .iter_rules()
        .next()
        .unwrap()
        .1
        .name
        .clone();
    name_rule(&mut user, &taken);
    user.press("Accept rule 1");
    assert!(user.sees("is taken") && !home.path().join("personal.ron").exists());
    name_rule(&mut user, "my shifter!");
    user.press("Accept rule 1");
    assert!(user.sees("Accepted") && workspace(home.path()).rule("my shifter!").is_ok());
    user.press("Compare");
    assert!(user.sees("1. my shifter!") && user.sees("explain this pair fully"));
}

#[test]
fn each_precedent_of_a_folder_is_analyzed_with_the_rules_accepted_so_far() {
    let home = tempdir().unwrap();
    for (name, side) in ["first", "second"]
        .into_iter()
        .flat_map(|name| [(name, 0), (name, 1)])
    {
        let file = format!("{name}.{}.v", ["before", "after"][side]);
        std::fs::copy(&lesson("common-factor")[side], home.path().join(file)).unwrap();
    }
    let mut user = User::start(home.path());
    user.press("Learn from a Pair…");
    user.choose("Folder");
    user.press("Browse for folder or precedent");
    user.enter_path(home.path());
    user.press("Compare");
    user.press("second");
    assert!(user.sees("Unexplained: second"));
    user.press("first");
    user.press("Accept rule 1");
    user.press("second");
    assert!(user.sees("explain this pair fully"));
}

#[test]
fn a_user_without_files_can_try_the_examples() {
    let home = tempdir().unwrap();
    let mut user = User::start(home.path());
    user.press("Learn from a Pair…");
    user.press("Try the Examples");
    assert!(user.sees("6 PRECEDENTS") && user.sees("Unexplained: add-or-subtract"));
}

#[test]
fn ports_are_paired_by_name_by_position_or_by_hand() {
    let home = tempdir().unwrap();
    let before = module(home.path(), "before.v", "a, b, c", "(a & b) | c");
    let mut user = comparing(
        home.path(),
        [
            before,
            module(home.path(), "after.v", "p, q, r", "(r & q) | p"),
        ],
    );
    assert!(user.sees("The ports do not pair up"));
    user.choose("By Position");
    assert!(user.sees("Refuted"));
    user.choose("By Hand");
    user.choose("Partner of a");
    user.choose("r");
    user.press("Analyze");
    assert!(user.sees("2 matched pairs") && user.sees("match block for block"));
}

#[test]
fn a_bus_is_paired_bit_by_bit_with_single_ports() {
    let home = tempdir().unwrap();
    let before = module(home.path(), "before.v", "[2:0] a", "(a[0] & a[1]) | a[2]");
    let mut user = comparing(
        home.path(),
        [
            before,
            module(home.path(), "after.v", "p, q, r", "(r & q) | p"),
        ],
    );
    user.choose("By Hand");
    user.press("Analyze");
    assert!(user.sees("Refuted"));
    user.choose("Partner of a[2]");
    user.choose("p");
    user.press("Analyze");
    assert!(user.sees("match block for block"));
}

/// A pair that teaches two rules.
fn two_lessons(folder: &Path) -> [PathBuf; 2] {
    let sides = [
        ("two.before.v", "a * b + a * c", "s ? d + e : d + f"),
        ("two.after.v", "a * (b + c)", "d + (s ? e : f)"),
    ];
    sides.map(|(file, y, z)| {
        let ports = "input [3:0] a, b, c, d, e, f, input s, output [3:0] y, z";
        std::fs::write(
            folder.join(file),
            format!("module m({ports}); assign y = {y}, z = {z}; endmodule"),
        )
        .unwrap();
        folder.join(file)
    })
}

fn learned(home: &Path) -> Vec<String> {
    let workspace = workspace(home);
    let rules = workspace
        .grammar()
        .iter_rules()
        .filter(|(_, rule)| rule.origin.is_some() && !rule.is_variant);
    rules
        .map(|(_, rule)| rule.name.to_string())
        .sorted()
        .collect()
}

#[test]
fn accept_all_keeps_every_rule_or_none() {
    let home = tempdir().unwrap();
    let mut user = comparing(home.path(), two_lessons(home.path()));
    name_rule(&mut user, "two-2");
    user.press("Accept All");
    assert!(user.sees("is taken") && learned(home.path()).is_empty());
    name_rule(&mut user, "mine");
    user.press("Accept All");
    assert!(user.sees("Kept 2 rules") && !user.sees("Accept All"));
    assert_eq!(learned(home.path()), ["mine", "two-2"]);
}

/// Clicks the foremost button of this name, and does not wait for jobs.
fn press_and_go_on(user: &mut User, button: &str) {
    user.0.get_all_by_label(button).last().unwrap().click();
    user.0.run_steps(3);
}

#[test]
fn stop_ends_the_reanalysis_and_keeps_the_rule() {
    let home = tempdir().unwrap();
    let hall = |number| sample(&format!("designs/precedents/hall/precedent-{number}.ron"));
    assert!([1, 2].iter().all(|number| {
        learner(home.path(), &[hall(*number)])
            .wait()
            .unwrap()
            .success()
    }));
    let mut user = User::start(home.path());
    user.press("Learn from a Pair…");
    user.choose("Folder");
    user.fill("Folder or precedent", hall(3).to_str().unwrap());
    user.press("Compare");
    let lock = workspace(home.path()).library_file(None).unwrap();
    press_and_go_on(&mut user, "Accept rule 1");
    press_and_go_on(&mut user, "Stop");
    assert!(user.sees("Stopping…"));
    drop(lock);
    user.wait();
    assert!(user.sees("Kept 1 rule") && !user.sees("Re-analysis replaced"));
    assert!(learned(home.path()).contains(&"precedent-3".into()));
}

fn learner(home: &Path, files: &[PathBuf]) -> Child {
    let mut akin = Command::new(env!("CARGO_BIN_EXE_akin"));
    akin.env("AKIN_HOME", home)
        .arg("learn")
        .args(files)
        .stdout(Stdio::null())
        .spawn()
        .unwrap()
}

#[test]
fn a_window_and_several_learners_lose_nothing_of_one_library() {
    let (home, names) = (
        tempdir().unwrap(),
        ["distance", "one-comparison", "shift-once"],
    );
    let mut user = comparing(home.path(), lesson("one-shifter"));
    // All wait for the lock, so none has seen what another writes.
    let lock = workspace(home.path()).library_file(None).unwrap();
    let learners = names.map(|name| learner(home.path(), &lesson(name)));
    press_and_go_on(&mut user, "Accept rule 1");
    drop(lock);
    user.wait();
    user.press("Close");
    user.press("Browse Rules…");
    user.write("kogge-stone");
    user.press("Retract");
    learners
        .into_iter()
        .for_each(|mut learner| assert!(learner.wait().unwrap().success()));
    let learned = learned(home.path());
    assert!(
        names
            .iter()
            .chain(&["one-shifter"])
            .all(|name| learned.contains(&name.to_string())),
        "{learned:?}"
    );
    assert!(
        !workspace(home.path())
            .rule("kogge-stone")
            .unwrap()
            .1
            .status
            .is_active()
    );
}

#[test]
fn coming_back_to_the_window_loads_what_a_learner_has_written() {
    let home = tempdir().unwrap();
    let mut user = User::start(home.path());
    user.press("Browse Rules…");
    user.write("one-shifter");
    assert!(
        learner(home.path(), &lesson("one-shifter"))
            .wait()
            .unwrap()
            .success()
            && user.sees("No rule matches")
    );
    user.0.event(Event::WindowFocused(true));
    user.wait();
    user.press("one-shifter");
    assert!(user.sees("one-shifter.before.v"));
}

#[test]
fn pointing_at_a_part_of_two_open_sheets_names_its_counterpart() {
    let home = tempdir().unwrap();
    let mut user = User::start(home.path());
    user.open(&module(
        home.path(),
        "before.v",
        "a, b, c, d",
        "((a & b) | (a & c)) ^ d",
    ));
    user.open(&module(home.path(), "after.v", "a, b, c, d", FACTORED));
    user.press("Learn from a Pair…");
    user.choose("Sheets");
    user.press("Compare");
    assert!(user.sees("Before: before.v") && user.sees("1 matched pair"));
    let pane = user.0.get_by_label("After circuit").rect();
    let mut seen = [false; 2];
    for (x, y) in (2..18).flat_map(|x| (3..8).map(move |y| (x as f32 / 20.0, y as f32 / 10.0))) {
        user.0
            .event(Event::PointerMoved(pane.lerp_inside(egui::vec2(x, y))));
        user.0.step();
        seen = [
            seen[0] || user.sees("Xor `y` matches Xor `y`"),
            seen[1] || user.sees("Difference 1: And"),
        ];
    }
    assert_eq!(seen, [true; 2]);
}

#[test]
fn edits_to_a_sheet_are_a_precedent() {
    let home = tempdir().unwrap();
    let mut user = User::start(home.path());
    // Where the two never hold together, an Xor does the job of an Or.
    user.open(&module(
        home.path(),
        "mine.v",
        "a, b, c, d",
        "(a & b & d) ^ (~a & c)",
    ));
    let edit = Edit::Replace([user.part("y")].into(), Form::block("Or"));
    user.0.state_mut().act(Action::Edit(edit));
    user.press("Learn from a Pair…");
    user.choose("My Edits");
    user.press("Compare");
    assert!(user.sees("Before: mine.v before editing") && user.sees("Proved"));
    user.press("Accept rule 1");
    assert_eq!(
        workspace(home.path())
            .rule("m")
            .unwrap()
            .1
            .origin
            .as_ref()
            .unwrap()
            .after,
        "mine.v after editing"
    );
}

#[test]
fn what_reanalysis_replaces_is_reported_and_can_be_browsed() {
    let home = tempdir().unwrap();
    let mut user = User::start(home.path());
    user.press("Learn from a Pair…");
    user.choose("Folder");
    for number in 1..=3 {
        user.press("Browse for folder or precedent");
        user.enter_path(&sample(&format!(
            "designs/precedents/hall/precedent-{number}.ron"
        )));
        user.press("Compare");
        assert!(user.sees("Assumed from the precedent"));
        user.press("Accept rule 1");
    }
    assert!(
        user.sees("1. precedent-1") && user.sees("Re-analysis replaced precedent-2 by precedent-3")
    );
    user.press("Close");
    user.press("Browse Rules…");
    user.choose("Replaced");
    assert!(user.sees("2 rules") && user.sees("Replaced by"));
    user.choose("precedent-1-2");
    assert!(user.sees("Replaces") && user.sees("Came out of"));
}

#[test]
fn a_network_of_transistors_is_accepted_as_a_rule() {
    let home = tempdir().unwrap();
    let body = r#"["y = Junction(Pmos(b, 1), Pmos(a, 1), Nmos(b, Nmos(a, 0)))"]"#;
    let design = format!(
        r#"Design(version: 1, top: (name: "m", inputs: ["a", "b"], outputs: ["y"], body: {body}))"#
    );
    std::fs::write(home.path().join("mine.ron"), design).unwrap();
    let mut user = comparing(
        home.path(),
        [
            module(home.path(), "mine.v", "a, b", "~(a & b)"),
            home.path().join("mine.ron"),
        ],
    );
    assert!(user.sees("Unexplained: mine"));
    user.press("Accept rule 1");
    assert!(
        workspace(home.path())
            .grammar()
            .iter_transistor_rules()
            .any(|(_, rule)| rule.name == "mine")
    );
}
