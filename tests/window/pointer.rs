//! Single gestures on a sheet.

use akin::schematic::{Bounds, InputPin, spot};
use egui::{Event, Key, Modifiers, PointerButton, Role};
use egui_kittest::kittest::Queryable;
use tempfile::tempdir;

use super::user::User;

const CTRL: Modifiers = Modifiers::COMMAND;
const PLAIN: Modifiers = Modifiers::NONE;
const GATES: &str = r#"inputs: ["a", "b"], outputs: ["y", "z"], body: ["p = Not(a)", "y = And(p, a)", "z = Not(b)"]"#;

#[test]
fn a_click_on_a_problem_selects_its_parts_and_brings_them_into_view() {
    let home = tempdir().unwrap();
    let mut user = User::start_on(
        home.path(),
        r#"inputs: ["a: 8", "b: 4", "c"], outputs: ["y: 8", "z", "w"],
        body: ["s = Add(a, b)", "y = Not(s)", "z = Not(c)", "z = Buffer(c)", "w = And(c, v)", "v = Not(w)"]"#,
    );
    for (problem, parts) in [
        (
            "Input b of Add `s` takes 8 bits, but `b` has 4 bits",
            &["s"][..],
        ),
        ("`z` is driven by both Not and Buffer", &["z", "z"]),
        (
            "A loop with no Delay runs through And `w` and Not `v`",
            &["w", "v"],
        ),
    ] {
        user.press(problem);
        assert_eq!(user.selected(), parts);
        let middle = user
            .tab()
            .scene()
            .bounds_of(user.tab().selection().parts.iter().copied())
            .center();
        let canvas = user.0.get_by_label("Canvas").rect();
        assert!(
            user.0
                .state()
                .screen_from_sheet(middle)
                .unwrap()
                .distance(canvas.center())
                < 2.0
        );
    }
}

#[test]
fn a_new_tap_takes_a_typed_range() {
    let home = tempdir().unwrap();
    let mut user = User::start_on(home.path(), r#"inputs: ["a: 8"]"#);
    let at = spot(user.middle("a").x + 12.0, user.middle("a").y);
    user.enter("Tap");
    user.drag(at, at);
    user.enter("[7:4]");
    user.wire("a", "n1", 0);
    assert_eq!(
        user.tab().project().design().top.body[0].to_string(),
        "n1 = a[7:4]"
    );
}

#[test]
fn a_new_note_is_typed_into_and_saved() {
    let home = tempdir().unwrap();
    let mut user = User::start_on(home.path(), GATES);
    let at = spot(user.middle("p").x, user.tab().scene().bounds.min.y - 4.0);
    user.enter("Note");
    user.drag(at, at);
    user.enter("Slow at 3,4");
    assert!(!user.sees("Isolate Fan-in Cone"));
    user.key(CTRL, Key::S);
    assert!(
        std::fs::read_to_string(home.path().join("design.ron"))
            .unwrap()
            .contains("Slow at 3,4 at ")
    );
}

#[test]
fn a_dragged_segment_stays_when_its_block_moves() {
    let home = tempdir().unwrap();
    let mut user = User::start_on(
        home.path(),
        r#"inputs: ["a"], outputs: ["y"], body: ["y = Not(a)"],
        drawing: (parts: ["a at 0,0", "y at 20,0", "y.out at 30,0"])"#,
    );
    let pin = user
        .tab()
        .sheet()
        .inputs()
        .find(|(_, input)| input.net().unwrap() == "a")
        .unwrap()
        .0;
    let path = |user: &User| user.tab().sheet().input(pin).unwrap().route.path.clone();
    let from = Bounds::around(path(&user)[..2].to_vec()).center();
    let level = from.y as i32 + 6;
    user.drag(from, spot(from.x, level as f32));
    assert!(path(&user).iter().any(|corner| corner.y == level));
    let port = user.middle("a");
    user.drag(port, spot(port.x, port.y - 3.0));
    assert_ne!(user.middle("a"), port);
    assert!(path(&user).iter().any(|corner| corner.y == level));
}

#[test]
fn shift_adds_to_the_selection_and_takes_away() {
    let home = tempdir().unwrap();
    let mut user = User::start_on(home.path(), GATES);
    user.click("a");
    user.0.event(Event::ModifiersChanged(Modifiers::SHIFT));
    user.click("p");
    assert_eq!(user.selected(), ["a", "p"]);
    user.click("a");
    assert_eq!(user.selected(), ["p"]);
}

#[test]
fn escape_cancels_a_move_and_a_wire() {
    let home = tempdir().unwrap();
    let mut user = User::start_on(home.path(), GATES);
    let pin = user
        .tab()
        .scene()
        .input_at(InputPin(user.part("p"), 0))
        .unwrap()
        .into();
    for from in [user.middle("p"), pin] {
        let to = user.middle("b");
        user.drag_with(PointerButton::Primary, from, to, |user| {
            user.key(PLAIN, Key::Escape)
        });
        assert!(!user.tab().is_modified());
        user.drag(from, to);
        assert!(user.tab().is_modified());
        user.key(CTRL, Key::Z);
    }
}

#[test]
fn the_middle_button_and_space_pan_even_over_a_part() {
    let home = tempdir().unwrap();
    let mut user = User::start_on(home.path(), GATES);
    let from = user.middle("p");
    let to = spot(from.x + 4.0, from.y + 3.0);
    for button in [PointerButton::Middle, PointerButton::Primary] {
        let pressed = button == PointerButton::Primary;
        user.0.event(Event::Key {
            key: Key::Space,
            physical_key: None,
            pressed,
            repeat: false,
            modifiers: PLAIN,
        });
        let target = user.0.state().screen_from_sheet(to).unwrap();
        user.drag_with(button, from, to, |_| {});
        let miss = user
            .0
            .state()
            .screen_from_sheet(from)
            .unwrap()
            .distance(target);
        assert!(
            miss < 1.0 && !user.tab().is_modified(),
            "{button:?} is off by {miss}"
        );
    }
}

#[test]
fn a_net_is_followed_to_its_driver_and_through_its_readers() {
    let home = tempdir().unwrap();
    let mut user = User::start_on(home.path(), GATES);
    user.click("p");
    user.key(CTRL, Key::J);
    assert_eq!(user.selected(), ["a"]);
    user.key(CTRL | Modifiers::SHIFT, Key::I);
    assert_eq!(user.tab().title(), "Cone of a");
    assert_eq!(
        user.tab()
            .sheet()
            .output_ports()
            .map(|(_, port)| port.name)
            .collect::<Vec<_>>(),
        ["y"]
    );
}

#[test]
fn a_breadcrumb_leads_back_to_the_same_view() {
    let home = tempdir().unwrap();
    let mut user = User::start(home.path());
    user.click("chosen");
    let before = user.0.state().screen_from_sheet(spot(0.0, 0.0)).unwrap();
    user.key(Modifiers::ALT, Key::ArrowDown);
    assert_eq!(user.tab().sheet().name(), "Decoder");
    user.0.get_by_role_and_label(Role::Link, "cam").click();
    user.wait();
    assert_eq!(user.tab().sheet().name(), "cam");
    let after = user.0.state().screen_from_sheet(spot(0.0, 0.0)).unwrap();
    assert!(before.distance(after) < 1.0, "{before} became {after}");
}

#[test]
fn a_port_is_moved_up_in_the_inspector() {
    let home = tempdir().unwrap();
    let mut user = User::start_on(home.path(), GATES);
    let (before, place) = (user.tab().project().design(), user.middle("b"));
    user.press("Move b up");
    user.press("Move z up");
    let after = user.tab().project().design().top;
    assert_eq!([&after.inputs[0].name, &after.outputs[0].name], ["b", "z"]);
    assert_eq!((after.body, user.middle("b")), (before.top.body, place));
}

#[test]
fn a_symbol_in_the_palette_places_its_block() {
    let home = tempdir().unwrap();
    let mut user = User::start(home.path());
    user.key(CTRL, Key::N);
    user.0.get_by_label("Symbol of Nor").click();
    user.wait();
    user.drag(spot(0.0, 0.0), spot(0.0, 0.0));
    assert_eq!(user.tab().sheet()[user.part("n1")].form.type_name(), "Nor");
}
