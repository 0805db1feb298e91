//! Layout and routing of transistor schematics.

use akin::elaboration::RouteStyle;
use akin::flow::SynthesisParams;
use akin::ir::{Channel, Device};
use akin::schematic::{Feed, Mark, Site};
use akin::workspace::for_viewing;
use itertools::Itertools;

use crate::engine::common::{DEFAULT_WORKSPACE, load_example};
use crate::transistors::{load_vhdl_cell, synthesize_transistors, synthesize_transistors_with};

#[test]
fn transistors_lie_between_rails_and_all_wires_are_routed() {
    let constrained_params = SynthesisParams {
        max_delay: Some(100.0),
        ..Default::default()
    };
    let adder = synthesize_transistors_with(
        &DEFAULT_WORKSPACE,
        &load_example("full_adder", &[]),
        &[],
        &constrained_params,
    );
    for netlist in [
        synthesize_transistors(&load_vhdl_cell("cam_cell"), &[]).circuit,
        adder.circuit,
    ] {
        let project = DEFAULT_WORKSPACE
            .circuit_document(for_viewing(&netlist).into_owned())
            .project;
        let catalog = &DEFAULT_WORKSPACE.context().catalog;
        let (analysis, scene) = project.draw(&Site::default(), catalog);
        let sheet = project.top();
        assert!(analysis.problems.is_empty());
        let texts = scene
            .figures
            .iter()
            .flat_map(|figure| &figure.marks)
            .filter_map(|mark| {
                if let Mark::Text(text) = mark {
                    Some(text)
                } else {
                    None
                }
            });
        let rails = texts
            .filter(|label| ["VDD", "GND"].contains(&label.text.as_str()))
            .sorted_by(|a, b| a.at.y.total_cmp(&b.at.y));
        let (supply, ground) = rails
            .collect_tuple()
            .expect("exactly one VDD label and one GND label");
        assert_eq!([&supply.text, &ground.text], ["VDD", "GND"]);
        let mut transistor_bounds = Vec::new();
        for figure in &scene.figures {
            let Some(Device::Transistor(channel, _)) = sheet[figure.part].device(catalog) else {
                continue;
            };
            let bounds = figure.placed.bounds();
            assert!(supply.at.y < bounds.min.y && bounds.max.y < ground.at.y);
            assert_eq!(bounds.max.y < 0.0, channel == Channel::P);
            transistor_bounds.push(bounds);
        }
        assert_eq!(transistor_bounds.len(), netlist.transistor_count());
        assert!(
            transistor_bounds
                .iter()
                .tuple_combinations()
                .all(|(a, b)| !a.intersects(*b))
        );
        let mut wired_inputs = sheet.inputs().filter(|(_, input)| {
            matches!(input.feed, Feed::Net(_)) && input.route.style != RouteStyle::Label
        });
        assert!(wired_inputs.all(|(_, input)| !input.route.path.is_empty()));
    }
}
