//! Transistors in the window.

use akin::gui::Action;
use akin::schematic::{Edit, InputPin, OutputPin, spot};
use akin::simulation::Voltage;
use egui::{Key, Modifiers};
use tempfile::tempdir;

use crate::window::user::User;

#[test]
fn the_cam_cell_is_implemented_in_transistors_and_exported() {
    let home = tempdir().unwrap();
    let mut user = User::start(home.path());
    user.open(&std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("designs/cam_cell.vhd"));
    user.key(Modifiers::COMMAND, Key::F5);
    user.press("Transistors");
    user.fill("Inputs in both polarities", "write, key");
    user.press("Run");
    assert!(user.sees("13 transistors") && user.sees("wire transistors"));
    user.press("Export Result…");
    user.enter_path(&home.path().join("cell.sp"));
    assert!(
        std::fs::read_to_string(home.path().join("cell.sp"))
            .unwrap()
            .contains(".subckt xor_pass_network")
    );
    user.press("Plan…");
    assert!(user.sees("xor-pass-network"));
}

#[test]
fn an_inverter_is_drawn_and_simulated() {
    let home = tempdir().unwrap();
    let mut user = User::start(home.path());
    user.key(Modifiers::COMMAND, Key::N);
    let parts = [
        ("Input", "a", -20, 0),
        ("Pmos", "up", 0, -8),
        ("Nmos", "down", 0, 8),
        ("Junction", "dot", 2, 0),
        ("Output", "y", 20, 0),
    ];
    parts
        .into_iter()
        .for_each(|(block, name, x, y)| user.place(block, name, spot(x as f32, y as f32)));
    for (transistor, rail) in [("up", "1"), ("down", "0")] {
        user.wire("a", transistor, 0);
        let (id, scene) = (user.part(transistor), user.tab().scene());
        let [drain, dot] =
            [id, user.part("dot")].map(|id| scene.output_at(OutputPin(id, 0)).unwrap());
        user.drag(drain.into(), dot.into());
        user.0.state_mut().act(Action::Edit(Edit::SetInput(
            InputPin(id, 1),
            rail.parse().unwrap(),
        )));
        user.wait();
    }
    user.wire("dot", "y", 0);
    assert!(user.sees("No problems"));
    user.key(Modifiers::NONE, Key::F6);
    assert_eq!(
        user.tab().trace().unwrap().get_voltage("y"),
        Some(Voltage::Full(true))
    );
    user.click("a");
    assert_eq!(
        user.tab().trace().unwrap().get_voltage("y"),
        Some(Voltage::Full(false))
    );
}

#[test]
fn spice_of_gates_is_refused_with_the_way_to_transistors() {
    let home = tempdir().unwrap();
    let mut user = User::start_on(
        home.path(),
        r#"inputs: ["a"], outputs: ["y"], body: ["y = Not(a)"]"#,
    );
    user.key(Modifiers::COMMAND, Key::E);
    user.enter_path(&home.path().join("gates.sp"));
    assert!(user.sees("set Target to Transistors") && !home.path().join("gates.sp").exists());
}
