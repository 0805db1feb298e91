//! Whole tasks, done through the window's own controls.

use akin::gui::Action;
use akin::schematic::spot;
use egui::{Key, Modifiers};
use tempfile::tempdir;

use super::user::User;

const CTRL: Modifiers = Modifiers::COMMAND;
const PLAIN: Modifiers = Modifiers::NONE;

fn on_full_adder(home: &std::path::Path) -> User {
    let mut user = User::start(home);
    user.0.state_mut().act(Action::OpenExample("full_adder"));
    user.wait();
    user
}

#[test]
fn a_full_adder_is_drawn_simulated_implemented_saved_and_reopened() {
    let home = tempdir().unwrap();
    let mut user = User::start(home.path());
    user.key(CTRL, Key::N);
    let parts = [
        ("Input", "a", -32, -24),
        ("Input", "b", -32, -16),
        ("Input", "cin", -32, -4),
        ("Xor", "half", -16, -22),
    ];
    let more = [
        ("Xor", "s", 2, -20),
        ("And", "both", -16, 4),
        ("And", "pass", 2, -6),
        ("Or", "c", 17, 0),
    ];
    for (block, name, x, y) in parts
        .into_iter()
        .chain(more)
        .chain([("Output", "sum", 31, -20), ("Output", "cout", 31, 0)])
    {
        user.place(block, name, spot(x as f32, y as f32));
    }
    assert!(user.sees("Xor `half` has nothing on pins a and b"));
    for line in [
        "half a b",
        "s half cin",
        "both a b",
        "pass half cin",
        "c pass both",
        "sum s",
        "cout c",
    ] {
        let (reader, drivers) = line.split_once(' ').unwrap();
        drivers
            .split(' ')
            .enumerate()
            .for_each(|(pin, driver)| user.wire(driver, reader, pin));
    }
    assert!(user.sees("No problems"));

    user.press("Simulate");
    user.click("a");
    user.click("cin");
    assert_eq!(
        ["sum", "cout"].map(|net| user.tab().trace().unwrap().get_value(net).unwrap().bit(0)),
        [false, true]
    );
    let (drawn, file) = (user.tab().project().design(), home.path().join("adder.ron"));
    user.key(CTRL, Key::S);
    user.enter_path(&file);
    user.key(CTRL, Key::W);
    user.key(CTRL, Key::O);
    user.enter_path(&file);
    assert_eq!(user.tab().project().design().top.body, drawn.top.body);
    assert_eq!(user.tab().project().design().top.drawing.parts.len(), 10);

    user.press("Implement");
    assert!(user.sees("Proved") && user.sees("Area "));
    user.press("Use in Design");
    assert_ne!(user.tab().project().design().top.body, drawn.top.body);
    user.key(CTRL, Key::Z);
    assert!(!user.tab().is_modified());
}

#[test]
fn each_gesture_is_one_exact_step() {
    let home = tempdir().unwrap();
    let mut user = on_full_adder(home.path());
    let mut states = vec![user.tab().project().clone()];
    user.drag(
        user.middle("both"),
        spot(user.middle("both").x, user.middle("both").y + 9.0),
    );
    for key in [Key::R, Key::C, Key::V, Key::D, Key::X, Key::L] {
        states.extend((key != Key::C).then(|| user.tab().project().clone()));
        user.key(CTRL, key);
    }
    let last = user.tab().project().clone();
    for state in states.iter().rev() {
        assert_ne!(user.tab().project(), state);
        user.key(CTRL, Key::Z);
        assert_eq!(user.tab().project(), state);
    }
    states
        .iter()
        .for_each(|_| user.key(CTRL | Modifiers::SHIFT, Key::Z));
    assert_eq!(*user.tab().project(), last);
}

#[test]
fn unsaved_work_is_asked_about_and_outlives_the_window() {
    let home = tempdir().unwrap();
    let mut user = User::start(home.path());
    user.key(CTRL, Key::N);
    user.place("Nand", "unfinished", spot(0.0, 0.0));
    user.key(CTRL, Key::W);
    user.press("Cancel");
    let work = user.tab().project().design();
    drop(user);
    let mut user = User::start(home.path());
    user.press("Restore");
    assert_eq!(user.tab().project().design(), work);
    assert!(user.tab().is_modified());
}

#[test]
fn a_file_changed_on_disk_is_not_overwritten_and_a_refuted_check_loads_its_inputs() {
    let home = tempdir().unwrap();
    let (mut user, file) = (on_full_adder(home.path()), home.path().join("adder.ron"));
    user.key(CTRL, Key::S);
    user.enter_path(&file);
    let theirs = std::fs::read_to_string(&file)
        .unwrap()
        .replace("Or(passed, both)", "Buffer(passed)");
    std::fs::write(&file, &theirs).unwrap();
    user.key(CTRL, Key::S);
    user.press("Cancel");
    assert_eq!(std::fs::read_to_string(&file).unwrap(), theirs);

    user.key(PLAIN, Key::F9);
    user.enter_path(&file);
    assert!(
        user.sees("Refuted")
            && user
                .tab()
                .trace()
                .unwrap()
                .get_value("both")
                .unwrap()
                .bit(0)
    );
}

#[test]
fn blocks_are_found_entered_and_left_and_cones_isolated() {
    let home = tempdir().unwrap();
    let mut user = User::start(home.path());
    user.key(CTRL, Key::F);
    user.enter("chosen");
    user.key(Modifiers::ALT, Key::ArrowDown);
    assert_eq!(user.tab().sheet().name(), "Decoder");
    user.key(CTRL, Key::K);
    user.enter("leave");
    user.click("chosen");
    user.key(CTRL, Key::I);
    assert_eq!(
        user.tab()
            .sheet()
            .signature()
            .inputs
            .iter()
            .map(|it| it.name.as_str())
            .collect::<Vec<_>>(),
        ["write", "address"]
    );
}

#[test]
fn a_boxed_selection_is_tabulated_and_replaced_with_its_wires_kept() {
    let home = tempdir().unwrap();
    let mut user = on_full_adder(home.path());
    let half = user.middle("half");
    user.drag(spot(half.x, half.y - 8.0), half);
    assert_eq!(user.tab().selection().only_part(), Some(user.part("half")));
    user.key(PLAIN, Key::F8);
    assert!(user.sees("Truth table"));
    user.key(PLAIN, Key::Escape);
    user.key(CTRL, Key::H);
    user.enter("nand");
    assert_eq!(
        user.tab().project().design().top.body[0].to_string(),
        "half = Nand(a, b)"
    );
    user.key(PLAIN, Key::F1);
    assert!(user.sees("Keys and mouse"));
}
