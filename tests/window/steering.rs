//! Steering a design in the window.

use akin::gui::Action;
use akin::schematic::Form;
use egui::{Event, Key, Modifiers, PointerButton, Role, vec2};
use egui_kittest::kittest::Queryable;
use tempfile::tempdir;

use crate::window::user::User;

fn on(example: &'static str, home: &std::path::Path) -> User {
    let mut user = User::start(home);
    user.0.state_mut().act(Action::OpenExample(example));
    user.wait();
    user
}

fn body(user: &User) -> String {
    user.tab()
        .project()
        .design()
        .top
        .body
        .iter()
        .map(|line| format!("{line}\n"))
        .collect()
}

#[test]
fn a_block_is_refined_folded_and_locked_by_hand() {
    let home = tempdir().unwrap();
    let mut user = on("adder", home.path());
    let drawn = body(&user);
    user.click("sum");
    user.key(Modifiers::NONE, Key::F3);
    assert!(user.sees("kogge-stone") && user.sees("Fast: area"));
    user.press("Apply sklansky");
    assert!(body(&user).contains("SklanskyCarries") && user.sees("No problems"));
    user.key(Modifiers::COMMAND, Key::Z);
    assert!(!user.tab().is_modified());

    user.click("sum");
    user.key(Modifiers::NONE, Key::F3);
    user.press("Apply brent-kung");
    user.key(Modifiers::NONE, Key::F4);
    user.press("Fold into Adder");
    assert_eq!(body(&user), drawn);

    user.key(Modifiers::COMMAND | Modifiers::SHIFT, Key::L);
    assert!(body(&user).contains("Adder(a, b, cin, locked = 1)") && user.sees("No problems"));
    user.key(Modifiers::NONE, Key::F3);
    assert!(user.sees("is locked; unlock it first"));
}

#[test]
fn a_result_shows_its_critical_path_its_origins_and_its_steps() {
    let home = tempdir().unwrap();
    let mut user = on("adder", home.path());
    let adder = user.part("sum");
    user.key(Modifiers::COMMAND, Key::F5);
    user.fill("Longest delay", "soon");
    user.press("Run");
    assert!(user.sees("must be a number"));
    user.0.get_by_label("Longest delay").focus();
    user.wait();
    user.key(Modifiers::COMMAND, Key::A);
    user.write("0.01");
    user.press("Low");
    user.press("Run");
    assert!(user.sees("Proved") && user.sees("misses 0.01"));
    let rows = user.tab().sheet().part_count();
    user.key(Modifiers::COMMAND, Key::U);
    assert!(user.tab().sheet().part_count() != rows && user.sees("Proved"));
    let path = user.tab().highlighted().unwrap().clone();
    assert!(path.len() > 2 && user.sees(&format!("Critical path, {} cells", path.len())));
    assert!(
        path.iter()
            .all(|id| matches!(user.tab().sheet()[*id].form, Form::Block(_)))
    );

    user.press("Next");
    assert!(
        user.tab().title() == "adder (step 1)" && !user.tab().highlighted().unwrap().is_empty()
    );
    user.press("Next");
    assert!(user.tab().title() == "adder (step 2)" && !user.sees("adder (step 1)"));
    user.press("Back to Result");
    user.0
        .state_mut()
        .act(Action::Select(akin::schematic::Selection::of(
            path.first().copied(),
        )));
    user.wait();
    user.press("Adder `sum`");
    assert_eq!(
        (
            user.tab().title().as_str(),
            user.tab().selection().only_part()
        ),
        ("adder", Some(adder))
    );
}

#[test]
fn a_click_in_the_plot_opens_a_result_in_the_chosen_cells() {
    let home = tempdir().unwrap();
    let mut user = on("adder", home.path());
    let cells = home.path().join("tiny.genlib");
    let pin = "PIN * INV 1 999 1 0 1 0";
    std::fs::write(
        &cells,
        format!("GATE tiny_not 1 y=!a; {pin}\nGATE tiny_nand 2 y=!(a*b); {pin}\n"),
    )
    .unwrap();
    user.key(Modifiers::COMMAND, Key::F5);
    user.press("Low");
    user.press("cmos");
    user.enter_path(&cells);
    user.press("Explore");
    assert!(user.sees("Least area") && user.tab().title() == "adder");
    // The smallest result is the slowest, so its point is in from the lower right corner by the plot's margins.
    let plot = user
        .0
        .get_by_role_and_label(Role::Canvas, "Area against delay")
        .rect();
    let pos = plot.max - plot.size() * vec2(0.12 / 1.24, 0.15 / 1.3);
    let button = |pressed| Event::PointerButton {
        pos,
        button: PointerButton::Primary,
        pressed,
        modifiers: Modifiers::NONE,
    };
    [Event::PointerMoved(pos), button(true), button(false)]
        .into_iter()
        .for_each(|event| user.0.event(event));
    user.wait();
    assert!(user.tab().title() == "adder (cells)" && body(&user).contains("tiny_nand"));
}

#[test]
fn each_result_has_a_title_of_its_own_and_exports_as_verilog() {
    let home = tempdir().unwrap();
    let mut user = on("full_adder", home.path());
    for title in ["full_adder (cells)", "full_adder (cells 2)"] {
        user.key(Modifiers::NONE, Key::F5);
        assert_eq!(user.tab().title(), title);
    }
    user.press("Export Result…");
    assert!(
        user.0
            .get_by_label("Path")
            .value()
            .unwrap()
            .ends_with("full_adder-cells.v")
    );
    user.enter_path(&home.path().join("mine"));
    assert!(
        std::fs::read_to_string(home.path().join("mine.v"))
            .unwrap()
            .contains("module full_adder")
    );
}

#[test]
fn a_cancelled_run_leaves_nothing() {
    let home = tempdir().unwrap();
    let mut user = on("alu", home.path());
    user.key(Modifiers::COMMAND, Key::F5);
    user.press("High");
    user.0
        .state_mut()
        .act(Action::Command(akin::gui::Command::Explore));
    user.0.run_steps(2);
    user.press("Cancel");
    assert!(user.sees("Run") && !user.sees("Least area") && user.tab().title() == "alu");
}
