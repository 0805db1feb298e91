//! The tree of the blocks in a netlist.

use egui::{Key, Modifiers};

use crate::window::user::User;

#[test]
fn a_netlist_unfolds_from_its_adder_to_its_full_adders() {
    let home = tempfile::tempdir().unwrap();
    let body = r#"body: ["y = Add(a, b)", "z = And(And(a[0], b[1]), a[3])"]"#;
    let mut user = User::start_on(
        home.path(),
        &format!(r#"inputs: ["a: 4", "b: 4"], outputs: ["y: 4", "z"], {body}"#),
    );
    user.key(Modifiers::NONE, Key::F10);
    assert!(user.sees("Each position adds its operands") && !user.sees("Unfold FullAdder"));
    user.press("Unfold Add(width = 4)");
    assert!(user.sees("Unfold FullAdder"));
    user.press("Blocks");
    user.press("HalfAdder");
    assert!(user.sees("One net is the parity of its inputs"));
    user.press("Fold Add(width = 4)");
    user.press("Unexplained");
    assert!(
        user.sees("These gates are not proved to be any block") && !user.sees("Unfold FullAdder")
    );
    user.press("Open as Design");
    assert_eq!(user.tab().title(), "t as blocks");
}
