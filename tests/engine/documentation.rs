//! The commands in the README, the tutorial and the help text behave as documented.

use crate::engine::shell::Shell;

/// Yields the arguments and the expected output of each command in the `console` blocks of `page`.
fn iter_commands(page: &str) -> impl Iterator<Item = (&str, &str)> {
    let sessions = page
        .split("```console\n")
        .skip(1)
        .map(|block| block.split("```").next().unwrap());
    sessions
        .flat_map(|session| session.split("$ akin ").skip(1))
        .map(|command| command.split_once('\n').unwrap())
}

#[test]
fn readme_commands_print_documented_output() {
    let shell = Shell::new();
    for (arguments, expected_output) in iter_commands(include_str!("../../README.md")) {
        let output = shell.run_command(arguments);
        assert!(
            output.status == 0 && output.stdout.starts_with(expected_output),
            "{arguments}:\n{}{}",
            output.stdout,
            output.stderr
        );
    }
}

#[test]
fn tutorial_commands_print_documented_output() {
    let mut shell = Shell::new();
    let page = include_str!("../../docs/tutorial.md");
    // A code block that starts with a comment is an input file; the comment is its file name.
    for file in page
        .split("```")
        .skip(1)
        .step_by(2)
        .filter_map(|block| Some(block.split_once('\n')?.1))
    {
        if let Some(comment) = file.strip_prefix("// ").or(file.strip_prefix("# ")) {
            shell = shell.with_file(comment.lines().next().unwrap(), file);
        }
    }
    assert!(iter_commands(page).count() > 10);
    for (arguments, expected_output) in iter_commands(page) {
        let output = shell.run_command(arguments);
        let expected_status = i32::from(expected_output.starts_with("Refuted"));
        assert_eq!(
            output.status, expected_status,
            "{arguments}:\n{}{}",
            output.stdout, output.stderr
        );
        // An ellipsis in the expected output matches any text.
        let mut remaining = output.stdout.as_str();
        for fragment in expected_output.split('…').map(str::trim) {
            remaining = remaining
                .split_once(fragment)
                .unwrap_or_else(|| panic!("{arguments}: no `{fragment}` in\n{}", output.stdout))
                .1;
        }
    }
}

#[test]
fn every_command_has_help_examples_and_completions() {
    let shell = Shell::new();
    let help = shell.run_command("--help").stdout;
    let completion_script = shell.run_command("completions bash").stdout;
    let command_lines = help
        .split("Commands:\n")
        .nth(1)
        .unwrap()
        .split("\n\n")
        .next()
        .unwrap()
        .lines();
    for command in command_lines
        .filter_map(|arguments| arguments.split_whitespace().next())
        .filter(|name| *name != "help")
    {
        let command_help = shell.run_command(&format!("{command} --help")).stdout;
        assert!(
            command_help.contains(&format!("\n  akin {command}"))
                && completion_script.contains(&format!(",{command})")),
            "{command}"
        );
    }
}

#[test]
fn examples_command_never_overwrites_files() {
    let shell = Shell::new().with_file("cam.ron", "mine");
    assert!(
        shell.run_json("examples .", 0)["files"].as_u64() > Some(30)
            && shell.has_file("lessons/distance.after.v")
    );
    assert_eq!(
        (
            shell.read_file("cam.ron").as_str(),
            shell.run_json("examples .", 0)["files"].as_u64()
        ),
        ("mine", Some(0))
    );
}
