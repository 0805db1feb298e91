//! The library browser.

use std::path::{Path, PathBuf};

use akin::base::JobControl;
use akin::rules::{Library, RuleStatus};
use akin::workspace::{LibrarySource, Setup, Workspace};
use egui::{Key, Modifiers};
use tempfile::tempdir;

use crate::window::user::User;

pub fn sample(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn workspace(home: &Path) -> Workspace {
    Workspace::open(Setup {
        home: Some(home.into()),
        ..Setup::default()
    })
    .unwrap()
}

fn browsing_lessons(home: &Path, query: &str) -> User {
    let mut user = User::start(home);
    user.press("Browse Rules…");
    user.choose("Use lessons");
    user.fill("Search rules", query);
    user
}

#[test]
fn one_click_turns_the_lessons_on_for_every_later_run() {
    let home = tempdir().unwrap();
    assert!(workspace(home.path()).rule("one-shifter").is_err());
    let mut user = browsing_lessons(home.path(), "one-shifter");
    assert!(
        user.sees("one-shifter.before.v and one-shifter.after.v") && user.sees("in no run yet")
    );
    user.press("Verify");
    assert!(user.sees("proved in"));
    user.choose("Use adders");
    // The window stores its other settings without undoing the switches.
    user.press("Close");
    user.press("Light or Dark");
    let later = workspace(home.path());
    assert!(
        later.rule("one-shifter").is_ok()
            && later
                .grammar()
                .iter_rules()
                .all(|(_, rule)| rule.library != "adders")
    );
}

#[test]
fn the_search_box_has_the_keyboard_each_time_that_a_browser_opens() {
    let home = tempdir().unwrap();
    let mut user = User::start(home.path());
    for (typed, found) in [("kogge", "kogge-stone"), ("!", "No rule matches")] {
        user.press("Browse Rules…");
        user.write(typed);
        assert!(user.sees(found) && !user.sees("brent-kung"));
        user.key(Modifiers::NONE, Key::Escape);
        assert!(!user.sees("Libraries and rules"));
    }
}

#[test]
fn every_built_in_library_loads_under_its_name_and_a_broken_file_stays_off() {
    let home = tempdir().unwrap();
    let setup = workspace(home.path()).setup().clone();
    Library::iter_builtin_names()
        .for_each(|name| setup.switch(&LibrarySource::named(name), true).unwrap());
    std::fs::write(home.path().join("broken.ron"), "Library(").unwrap();
    assert!(
        setup
            .switch(&LibrarySource::File(home.path().join("broken.ron")), true)
            .is_err()
    );
    assert!(
        workspace(home.path())
            .grammar()
            .library_names()
            .iter()
            .eq(Library::iter_builtin_names())
    );
}

#[test]
fn a_rule_is_copied_renamed_retracted_and_restored() {
    let home = tempdir().unwrap();
    let mut user = browsing_lessons(home.path(), "common-factor");
    user.press("Copy To");
    user.press("personal");
    user.choose("Use lessons");
    user.press("Rename…");
    user.key(Modifiers::COMMAND, Key::A);
    user.enter("factor-out");
    let standing = || {
        workspace(home.path())
            .rule("factor-out")
            .unwrap()
            .1
            .status
            .clone()
    };
    user.press("Retract");
    assert_eq!(standing(), RuleStatus::Retracted);
    user.choose("Written");
    assert!(user.sees("No rule matches."));
    user.choose("Retracted");
    assert!(user.sees("1 rule"));
    user.press("Restore");
    assert_eq!(standing(), RuleStatus::Active);
}

#[test]
fn a_rule_is_copied_to_a_new_file_that_can_then_be_turned_on() {
    let home = tempdir().unwrap();
    let mut user = browsing_lessons(home.path(), "common-factor");
    user.press("Copy To");
    user.press("Another File…");
    user.enter_path(&home.path().join("team"));
    user.choose("Use lessons");
    assert!(workspace(home.path()).rule("common-factor").is_err());
    user.choose("Use team.ron");
    assert_eq!(
        workspace(home.path())
            .rule("common-factor")
            .unwrap()
            .1
            .library,
        "team"
    );
}

#[test]
fn a_match_is_found_and_selected_in_the_open_sheet() {
    let home = tempdir().unwrap();
    let mut user = browsing_lessons(home.path(), "one-shifter");
    user.press("Find in Sheet");
    assert!(user.sees("No match in"));
    user.press("Close");
    user.open(&sample("designs/lessons/one-shifter.target.v"));
    user.press("Browse Rules…");
    user.press("Find in Sheet");
    user.press("Show moved");
    let tab = user.tab();
    let selected: Vec<_> = tab
        .selection()
        .parts
        .iter()
        .map(|part| tab.sheet()[*part].form.type_name())
        .collect();
    assert_eq!(selected.len(), 3, "two shifters and a select: {selected:?}");
    assert!(tab.selection().parts.contains(&user.part("moved")));
}

#[test]
fn uses_and_area_saved_are_counted_and_shown() {
    let home = tempdir().unwrap();
    workspace(home.path())
        .setup()
        .switch(&LibrarySource::named("lessons"), true)
        .unwrap();
    let workspace = workspace(home.path());
    let before = workspace
        .read(
            &sample("designs/lessons/common-factor.before.v"),
            &Default::default(),
        )
        .unwrap();
    workspace
        .implement(&before.circuit, &Default::default(), &JobControl::default())
        .unwrap();
    let record = workspace.record(
        &workspace.usage().unwrap(),
        workspace.rule("common-factor").unwrap().1,
    );
    assert!(record.runs == 1 && record.area_saved > 0.0, "{record:?}");
    let mut user = User::start(home.path());
    user.press("Browse Rules…");
    user.fill("Search rules", "common-factor");
    assert!(user.sees(&record.to_string()));
}

#[test]
fn rules_over_gears_outlast_turning_the_gears_off_and_on() {
    let (home, control) = (tempdir().unwrap(), JobControl::default());
    let with_gears = |is_on| {
        workspace(home.path())
            .setup()
            .switch(&LibrarySource::named("gears"), is_on)
            .unwrap();
        workspace(home.path())
    };
    let (gears, path) = (
        with_gears(true),
        sample("designs/precedents/gears/reduce-once.ron"),
    );
    let precedent = gears
        .read_precedent(&path, &Default::default(), Default::default())
        .unwrap();
    gears.learn(&precedent, None, &control).unwrap();
    let without = with_gears(false);
    assert_eq!(
        without.rule("reduce-once").unwrap().1.status,
        RuleStatus::Unsupported
    );
    assert!(without.grammar().function_index().is_ok());
    assert_eq!(
        with_gears(true).rule("reduce-once").unwrap().1.status,
        RuleStatus::Active
    );
    with_gears(true)
        .copy_rules(&["idler".into()], None)
        .unwrap();
    assert_eq!(
        workspace(home.path()).rule("idler").unwrap().1.library,
        "personal"
    );
    assert_eq!(
        with_gears(false).rule("idler").unwrap().1.library,
        "personal"
    );
}

#[test]
fn the_shell_and_the_window_share_their_switches() {
    let home = tempdir().unwrap();
    let shell = |words: &str| {
        let mut akin = std::process::Command::new(env!("CARGO_BIN_EXE_akin"));
        String::from_utf8(
            akin.env("AKIN_HOME", home.path())
                .args(words.split(' '))
                .output()
                .unwrap()
                .stdout,
        )
        .unwrap()
    };
    assert!(shell("rules on lessons").contains("on   lessons"));
    assert!(shell("rules show distance").contains("Used in no run yet."));
    browsing_lessons(home.path(), "");
    assert!(shell("rules libraries").contains("off  lessons"));
}
