//! How circuits come into the window and leave it.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use akin::expression::Value;
use akin::formats::{ReadOptions, ron};
use akin::gui::{Action, Purpose};
use akin::schematic::svg;
use akin::schematic::{MAX_DRAWN_BLOCKS, spot};
use egui::{Key, Modifiers, ViewportCommand, ViewportEvent, ViewportId};
use tempfile::tempdir;

use super::user::User;

const CTRL: Modifiers = Modifiers::COMMAND;
const INVERTER: &str = r#"inputs: ["a"], outputs: ["y"], body: ["y = Not(a)"]"#;

fn written(folder: &Path, name: &str, text: &str) -> PathBuf {
    fs::write(folder.join(name), text).unwrap();
    folder.join(name)
}

/// Presses the window's close button, and says whether the app held it open.
fn refuses_to_close(user: &mut User) -> bool {
    user.0
        .input_mut()
        .viewports
        .entry(ViewportId::ROOT)
        .or_default()
        .events
        .push(ViewportEvent::Close);
    user.0.step();
    let refuses = user.0.output().viewport_output[&ViewportId::ROOT]
        .commands
        .contains(&ViewportCommand::CancelClose);
    user.wait();
    refuses
}

#[test]
fn quitting_asks_about_each_unsaved_tab() {
    let home = tempdir().unwrap();
    let mut user = User::start_on(home.path(), INVERTER);
    user.click("a");
    user.key(Modifiers::NONE, Key::F2);
    user.enter("renamed");
    user.key(CTRL, Key::N);
    user.place("Nand", "scrap", spot(0.0, 0.0));
    assert!(refuses_to_close(&mut user));
    user.press("Cancel");
    assert!(refuses_to_close(&mut user) && user.sees("Save the changes to design.ron?"));
    user.press("Save Changes");
    assert!(
        fs::read_to_string(home.path().join("design.ron"))
            .unwrap()
            .contains("Not(renamed)")
    );
    assert!(user.sees("Save the changes to Untitled?"));
    user.press("Don't Save");
    assert!(!refuses_to_close(&mut user));
}

#[test]
fn comments_outlast_saving_and_reopening() {
    let home = tempdir().unwrap();
    let mut user = User::start_on(
        home.path(),
        &format!("\n/* two\n   lines */ {INVERTER} // side\n"),
    );
    let path = home.path().join("design.ron");
    for _ in 0..2 {
        user.key(CTRL, Key::S);
        let design = ron::print(&user.tab().project().design());
        let commented = design.replacen(
            "inputs: [",
            "/* two\n   lines */\n        inputs: [ // side",
            1,
        );
        assert_eq!(fs::read_to_string(&path).unwrap(), commented);
        user = User::start_with(home.path(), Some((path.clone(), ReadOptions::default())));
    }
}

#[test]
fn the_window_opens_with_the_parameters_and_the_top_that_were_asked_for() {
    let (home, cam) = (
        tempdir().unwrap(),
        Path::new(env!("CARGO_MANIFEST_DIR")).join("designs/cam.ron"),
    );
    let set = |name: &str| ReadOptions {
        settings: vec![(name.into(), Value::Int(32))],
        ..ReadOptions::default()
    };
    let mut user = User::start_with(home.path(), Some((cam.clone(), set("depth"))));
    user.press("Simulate");
    assert_eq!(
        user.tab().sheet().header.parameters[1].to_string(),
        "depth = 32"
    );
    assert!(user.tab().trace().is_some() && !user.tab().is_modified());
    assert!(User::start_with(home.path(), Some((cam, set("dept")))).sees("dept"));

    let module = |name| format!("module {name}(input a, output y); assign y = ~a; endmodule\n");
    let path = written(
        home.path(),
        "two.v",
        &["first", "second"].map(module).concat(),
    );
    for top in ["first", "second"] {
        let options = ReadOptions {
            top: Some(top.into()),
            ..ReadOptions::default()
        };
        assert_eq!(
            User::start_with(home.path(), Some((path.clone(), options)))
                .tab()
                .sheet()
                .name(),
            top
        );
    }
}

#[derive(Debug)]
struct Dropped(PathBuf);

impl egui::DroppedFile for Dropped {
    fn path(&self) -> &Path {
        &self.0
    }

    fn bytes(&self) -> Result<Vec<u8>, String> {
        fs::read(&self.0).map_err(|error| error.to_string())
    }
}

#[test]
fn a_dropped_file_opens_or_says_why_not() {
    let home = tempdir().unwrap();
    let mut user = User::start(home.path());
    for (name, text) in [
        ("good.bench", "INPUT(a)\nOUTPUT(y)\ny = NOT(a)\n"),
        ("bad.ron", "("),
    ] {
        user.0
            .input_mut()
            .dropped_files
            .push(Arc::new(Dropped(written(home.path(), name, text))));
        user.wait();
        assert_eq!(user.tab().title(), "good.bench");
    }
    assert!(user.sees("bad.ron"));
}

#[test]
fn a_picture_a_netlist_and_waveforms_are_exported() {
    let home = tempdir().unwrap();
    let mut user = User::start_on(home.path(), INVERTER);
    user.press("Simulate");
    let picture = svg::print(user.tab().scene(), "t");
    for (name, expected) in [
        ("t.svg", picture.as_str()),
        ("t.v", "module t"),
        ("t.vcd", "$enddefinitions"),
    ] {
        user.key(CTRL, Key::E);
        user.enter_path(&home.path().join(name));
        assert!(
            fs::read_to_string(home.path().join(name))
                .unwrap()
                .contains(expected),
            "{name}"
        );
    }
}

#[test]
fn export_and_save_as_keep_inputs_and_libraries() {
    let home = tempdir().unwrap();
    let source = "module t(input a, output y); assign y = ~a; endmodule // source";
    let library = "Library(version: 1, name: \"personal\")";
    let source_path = written(home.path(), "t.v", source);
    let library_path = written(home.path(), "personal.ron", library);
    let mut user = User::start_with(home.path(), Some((source_path.clone(), Default::default())));
    let assert_refused = |user: &mut User, purpose, path: &std::path::Path, expected: &str| {
        user.0
            .state_mut()
            .act(Action::UsePath(purpose, path.into()));
        user.wait();
        assert!(user.0.state().refusal().unwrap().contains("would replace"));
        assert_eq!(fs::read_to_string(path).unwrap(), expected);
    };
    assert_refused(&mut user, Purpose::Export("v"), &source_path, source);
    let save_as = Purpose::SaveAs { then: Vec::new() };
    assert_refused(&mut user, save_as, &library_path, library);
    user.key(Modifiers::NONE, Key::F5);
    assert_refused(&mut user, Purpose::Export("v"), &source_path, source);
    assert_refused(&mut user, Purpose::ExportDerivation, &library_path, library);
}

#[test]
fn a_large_netlist_opens_closed_and_is_searched_for_cones() {
    let home = tempdir().unwrap();
    let last = MAX_DRAWN_BLOCKS + 1;
    let gates: String = (1..=last)
        .map(|index| format!("g{index} = NAND(g{}, b)\n", index - 1))
        .collect();
    let path = written(
        home.path(),
        "chain.bench",
        &format!("INPUT(big3)\nINPUT(g0)\nINPUT(b)\nOUTPUT(g{last})\n{gates}"),
    );
    let mut user = User::start_with(home.path(), Some((path, ReadOptions::default())));
    assert_eq!(user.tab().sheet().part_count(), 5);
    user.key(CTRL, Key::F);
    user.enter("g3");
    assert_eq!(user.tab().title(), "Cone of g3");
    assert_eq!(
        user.tab()
            .sheet()
            .parts()
            .filter(|(_, part)| part.form.type_name() == "Nand")
            .count(),
        3
    );
    user.key(CTRL, Key::W);
    user.click("g0");
    user.key(CTRL | Modifiers::SHIFT, Key::I);
    assert_eq!(
        user.tab()
            .sheet()
            .parts()
            .filter(|(_, part)| part.form.type_name() == "Nand")
            .count(),
        250
    );
    assert!(user.sees("The cone stops at 250 blocks"));
}

#[test]
fn imported_repetition_shows_its_values_and_unfolds() {
    let home = tempfile::tempdir().unwrap();
    let path = home.path().join("ripple.v");
    std::fs::write(&path, crate::window::rows::RIPPLE).unwrap();
    let mut user = User::start_with(home.path(), Some((path, Default::default())));
    let adders = |user: &User| {
        user.tab()
            .sheet()
            .parts()
            .filter(|(_, part)| part.form.type_name() == "fa")
            .count()
    };
    user.key(Modifiers::NONE, Key::F6);
    [("a", "7"), ("cin", "1")]
        .into_iter()
        .for_each(|(name, value)| {
            user.0
                .state_mut()
                .act(akin::gui::Action::SetInput(name.into(), value.into()));
        });
    user.wait();
    let row = user
        .tab()
        .sheet()
        .parts()
        .find(|(_, part)| part.form.type_name() == "fa")
        .unwrap()
        .1;
    assert_eq!(
        (
            adders(&user),
            user.tab().trace().unwrap().get_value(&row.outputs[1].net)
        ),
        (1, Some(7_u8.into()))
    );
    user.key(Modifiers::COMMAND, Key::U);
    assert_eq!(
        (adders(&user), user.tab().trace().unwrap().get_value("s")),
        (4, Some(8_u8.into()))
    );
    user.key(Modifiers::COMMAND, Key::U);
    assert!(adders(&user) == 1 && !user.tab().is_modified());
}

#[test]
fn a_wide_value_is_typed_whole_and_shown_by_its_ends() {
    let home = tempfile::tempdir().unwrap();
    let mut user = User::start_on(
        home.path(),
        r#"inputs: ["a: 128"], outputs: ["y: 128"], body: ["y = Not(a)"]"#,
    );
    user.key(Modifiers::NONE, Key::F6);
    for (typed, shown) in [
        ("0xfedcba9876543210fedcba9876543210", "0x1234567…89abcdef"),
        ("0x1f", "0xfffffff…ffffffe0"),
    ] {
        user.fill("Value of a", "");
        user.key(Modifiers::COMMAND, Key::A);
        user.enter(typed);
        assert!(user.sees(shown), "{typed}");
    }
}
