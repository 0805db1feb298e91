//! Plans and macrorules in the window.

use akin::gui::{Action, Command};
use egui::{Key, Modifiers, Role};
use egui_kittest::kittest::Queryable;

use crate::window::user::User;

fn ask(user: &mut User, action: Action) {
    user.0.state_mut().act(action);
    user.wait();
}

#[test]
fn a_fact_problem_opens_with_a_choice_of_explanation_and_level() {
    let home = tempfile::tempdir().unwrap();
    let mut user = User::start(home.path());
    ask(
        &mut user,
        Action::Open(concat!(env!("CARGO_MANIFEST_DIR"), "/designs/safe-to-stack.ron").into()),
    );
    assert!(user.sees("2 MACRORULES AT LEVEL 0") && user.sees("Step R4"));
    user.0.get_by_label("CPG").click();
    user.wait();
    assert!(user.sees("14 MACRORULES AT LEVEL 0"));
    user.0
        .get_by_role_and_label(Role::Slider, "Abstraction level")
        .focus();
    user.wait();
    user.key(Modifiers::NONE, Key::ArrowRight);
    assert!(user.sees("7 MACRORULES AT LEVEL 1") && user.sees("Trimmed step R4"));
}

#[test]
fn a_remembered_plan_shows_in_the_next_result_and_in_the_browser() {
    let home = tempfile::tempdir().unwrap();
    let mut user = User::start(home.path());
    for (example, sign) in [
        ("priority_encoder", "solved afresh"),
        ("tcam", "from priority_encoder (macrorule"),
    ] {
        ask(&mut user, Action::OpenExample(example));
        ask(&mut user, Action::Command(Command::Implement));
        ask(&mut user, Action::Command(Command::Plan));
        assert!(user.sees(sign), "{example}");
        user.press(if example == "tcam" {
            "Close"
        } else {
            "Remember"
        });
        ask(&mut user, Action::CloseDialog);
    }
    ask(&mut user, Action::Command(Command::Macrorules));
    let lists_an_abstraction =
        (2..9).any(|number| user.sees(&format!("priority_encoder-{number}: ")));
    assert!(lists_an_abstraction);
    user.press("Retract");
    assert!(user.sees("Restore"));
    user.press("Rules…");
    user.0.get_by_label("Search rules").focus();
    user.wait();
    user.write("encode-by-pairs");
    assert!(user.sees("Retracting it takes along priority_encoder-"));
}

fn plan_shows(user: &mut User, texts: [&str; 2]) -> [bool; 2] {
    ask(user, Action::Command(Command::Implement));
    ask(user, Action::Command(Command::Plan));
    let seen = texts.map(|text| user.sees(text));
    ask(user, Action::CloseDialog);
    seen
}

#[test]
fn a_step_by_hand_is_in_the_plan_until_it_is_undone_and_its_style_carries_over() {
    let home = tempfile::tempdir().unwrap();
    let (mut user, steps) = (User::start(home.path()), home.path().join("steps.ron"));
    ask(&mut user, Action::OpenExample("adder"));
    user.click("sum");
    user.key(Modifiers::NONE, Key::F3);
    user.press("Apply sklansky");
    assert_eq!(
        plan_shows(&mut user, ["Step sklansky", "chosen by hand"]),
        [true; 2]
    );
    ask(&mut user, Action::Command(Command::ExportDerivation));
    user.enter_path(&steps);
    ask(&mut user, Action::Command(Command::Close));
    user.key(Modifiers::COMMAND, Key::Z);
    assert_eq!(
        plan_shows(&mut user, ["Step sklansky", "chosen by hand"]),
        [false; 2]
    );

    ask(&mut user, Action::OpenExample("alu"));
    user.choose("Design to follow");
    user.choose("Derivation file…");
    user.enter_path(&steps);
    assert_eq!(
        plan_shows(&mut user, ["Step sklansky", "replayed from adder"]),
        [true; 2]
    );
}
