//! The promises of sheets and their edits.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use akin::base::JobControl;
use akin::elaboration::{BlockCatalog, Design, Point};
use akin::formats::{ron, vcd, vectors};
use akin::ir::Circuit;
use akin::passes::recognition::PROOF_SEARCH;
use akin::rules::Grammar;
use akin::schematic::svg;
use akin::schematic::{Bounds, Edit, InputPin, OutputPin, PartId, Project, Room, Selection, Site};
use akin::simulation::SimulationTrace;
use akin::verify::Prover;
use akin::workspace::EXAMPLES;

fn libraries() -> Arc<BlockCatalog> {
    Grammar::from_default_libraries(PROOF_SEARCH)
        .catalog()
        .clone()
}

fn project(fields: &str) -> Project {
    Project::open(
        &ron::parse(&format!("(version: 1, top: (name: \"t\", {fields}))")).unwrap(),
        &BlockCatalog::from_primitives(),
        &[],
    )
}

fn edited(project: &Project, edit: Edit) -> Project {
    project
        .edited(&Site::default(), &edit, &BlockCatalog::from_primitives())
        .unwrap()
        .0
}

fn circuit(project: &Project) -> Circuit {
    project
        .circuit(&Site::default(), &BlockCatalog::from_primitives())
        .unwrap()
}

fn part(project: &Project, name: &str) -> PartId {
    project
        .top()
        .parts()
        .find(|(_, part)| part.name() == name)
        .unwrap()
        .0
}

fn problems(project: &Project) -> Vec<String> {
    project
        .draw(&Site::default(), &BlockCatalog::from_primitives())
        .0
        .problems
        .into_iter()
        .map(|it| it.message)
        .collect()
}

fn assert_wires_are_legal(project: &Project, libraries: &Arc<BlockCatalog>) {
    let (scene, mut owners) = (project.draw(&Site::default(), libraries).1, HashMap::new());
    for net in &scene.nets {
        let paths = project
            .top()
            .inputs()
            .filter(|(_, input)| input.net() == Some(&net.name));
        for corner in paths.flat_map(|(_, input)| &input.route.path) {
            let through = net
                .segments
                .iter()
                .filter(|it| akin::schematic::Bounds::around(**it).contains((*corner).into()));
            let arms = through.flatten().filter(|end| *end != corner).count();
            assert_eq!(net.dots.contains(corner), arms > 2, "the dot at {corner}");
        }
    }
    for (net, [a, b]) in scene
        .nets
        .iter()
        .flat_map(|net| net.segments.iter().map(move |it| (net, *it)))
    {
        assert!(a.x == b.x || a.y == b.y);
        let step = a.get_unit_step(b);
        for point in (0..a.manhattan_distance(b)).map(|at| a + step * at) {
            assert_eq!(
                owners.insert((point, step), &net.name),
                None,
                "two nets share {point}"
            );
            assert!(
                scene.figures.iter().all(|it| !it
                    .placed
                    .bounds()
                    .grown(-0.5)
                    .contains(point.into()))
                    || point == a
            );
        }
    }
}

#[test]
fn a_wire_makes_way_for_a_tag() {
    let drawing = r#"drawing: (parts: ["a at 0,0", "y at 20,10", "y.out at 30,10"], wires: ["y pin 0: 5,1 19,1 19,11 20,11"])"#;
    let bend = |body: &str| {
        let drawn = project(&format!(
            r#"inputs: ["a: 2"], outputs: ["y: 2"], body: ["{body}"], {drawing}"#
        ));
        drawn
            .top()
            .input(InputPin(part(&drawn, "y"), 0))
            .unwrap()
            .route
            .path[1]
            .x
    };
    assert_eq!(bend("y = Not(a)"), 19);
    assert!(bend("y = Not[2](each a)") < 17);
}

#[test]
fn geometry_never_changes_the_circuit() {
    let (libraries, mut random) = (libraries(), fastrand::Rng::with_seed(1));
    for (name, text) in EXAMPLES {
        let mut project = Project::open(&ron::parse(text).unwrap(), &libraries, &[]);
        let (body, ids) = (project.design().top.body, project.top().ids());
        for _ in 0..12 {
            let parts: BTreeSet<PartId> = ids
                .iter()
                .copied()
                .filter(|_| random.u8(..4) == 0)
                .collect();
            let by = Point::new(random.i32(-9..9), random.i32(-9..9));
            let edit = random.choice([
                Edit::Move(parts.clone(), by),
                Edit::Rotate(parts.clone()),
                Edit::Flip(parts),
                Edit::LayOut,
            ]);
            project = project
                .edited(&Site::default(), &edit.unwrap(), &libraries)
                .unwrap()
                .0;
            assert_eq!(project.design().top.body, body, "{name}");
            assert_wires_are_legal(&project, &libraries);
        }
    }
}

#[test]
fn every_library_block_and_example_survives_opening_and_saving() {
    let libraries = libraries();
    let blocks = libraries
        .list_definitions()
        .into_iter()
        .map(|block| Design::new(block.clone(), Vec::new()));
    for design in blocks.chain(EXAMPLES.iter().map(|(_, text)| ron::parse(text).unwrap())) {
        let saved: Design = ron::parse(&ron::print(
            &Project::open(&design, &libraries, &[]).design(),
        ))
        .unwrap();
        let contents = |design: &Design| {
            let mut top = design.top.clone();
            top.drawing = Default::default();
            top.cases
                .iter_mut()
                .map(|it| &mut it.body)
                .chain([&mut top.body])
                .for_each(|it| it.sort_by_key(ToString::to_string));
            top
        };
        assert_eq!(contents(&saved), contents(&design));
        assert_eq!(
            Project::open(&saved, &libraries, &[]).design().top.drawing,
            saved.top.drawing,
            "{}",
            design.top.name
        );
    }
}

#[test]
fn problems_name_both_widths_both_drivers_and_the_whole_loop() {
    let found = |body: &str| {
        problems(&project(&format!(
            r#"inputs: ["a: 4", "s"], outputs: ["y"], body: {body}"#
        )))
    };
    assert_eq!(
        found(r#"["y = And(s, a)"]"#),
        ["Input b of And `y` takes 1 bit, but `a` has 4 bits"]
    );
    assert_eq!(
        found(r#"["y = Not(s)", "y = Any(a)"]"#),
        ["`y` is driven by both Not and Any"]
    );
    assert_eq!(
        found(r#"["p = Or(y, s)", "y = Not(p)"]"#),
        ["A loop with no Delay runs through Or `p` and Not `y`"]
    );
    assert_eq!(found(r#"["p = Delay(y)", "y = Xor(p, s)"]"#), [""; 0]);
}

#[test]
fn buses_of_every_width_are_inferred_tapped_and_simulated() {
    for width in [1, 32, 33, 64, 65] {
        let ports = format!(r#"parameters: ["w = {width}"], inputs: ["a: w"], outputs: ["top"]"#);
        let drawn = project(&format!(
            r#"{ports}, body: ["b = Not(a)", "top = Buffer(b)"]"#
        ));
        assert_eq!(
            drawn
                .draw(&Site::default(), &BlockCatalog::from_primitives())
                .0
                .width("b"),
            Some(width)
        );
        let tapped = edited(
            &drawn,
            Edit::SetBits(
                InputPin(part(&drawn, "top"), 0),
                Some("[w - 1]".parse().unwrap()),
            ),
        );
        let mut trace = SimulationTrace::new(Arc::new(circuit(&tapped)));
        let mismatches = vectors::run(
            &format!("a top\n0 1\n{} 0\n0 0", 1_u128 << (width - 1)),
            &mut trace,
        )
        .unwrap();
        assert_eq!(mismatches.iter().map(|it| it.line).collect::<Vec<_>>(), [4]);
        assert!(
            String::from_utf8(vcd::print(&trace))
                .unwrap()
                .contains(&format!("$var wire {width} "))
        );
    }
}

const CHAIN: &str = r#"parameters: ["w = 4"], inputs: ["a: w", "b: w"], outputs: ["y: w"], body: ["p = Xor(a, b)", "q = Add(p, b)", "y = Not(q)"]"#;

#[test]
fn a_new_block_stays_generic_and_keeps_the_wires_of_surviving_ports() {
    let flat = project(CHAIN);
    let nested = edited(
        &flat,
        Edit::MakeBlock([part(&flat, "p"), part(&flat, "q")].into(), "Inner".into()),
    );
    assert!(
        Prover::new(PROOF_SEARCH)
            .prove_equivalence(&circuit(&flat), &circuit(&nested), &JobControl::default())
            .is_proved()
    );
    assert_eq!(nested.design().blocks[0].outputs[0].to_string(), "q: w");
    let inside = Site {
        sheet: nested.block("Inner").unwrap(),
        ..Site::default()
    };
    let first_port = nested
        .sheet(inside.sheet)
        .unwrap()
        .input_ports()
        .next()
        .unwrap()
        .0;
    let (cut, _) = nested
        .edited(
            &inside,
            &Edit::Delete(Selection::of([first_port])),
            &BlockCatalog::from_primitives(),
        )
        .unwrap();
    assert_eq!(cut.design().top.body[1].to_string(), "q = Inner(b, w = w)");
}

#[test]
fn a_dragged_segment_stays_put_when_its_block_moves() {
    let drawn = project(r#"inputs: ["a"], outputs: ["y"], body: ["y = Not(a)"]"#);
    let drawn = edited(
        &drawn,
        Edit::Move([part(&drawn, "a")].into(), Point::new(-10, 0)),
    );
    let wire = InputPin(part(&drawn, "y"), 0);
    let dragged = edited(
        &drawn,
        Edit::MoveSegment {
            wire,
            segment: 0,
            to: Point::new(0, -20),
        },
    );
    let moved = edited(
        &dragged,
        Edit::Move([part(&drawn, "a")].into(), Point::new(-3, 4)),
    );
    assert!(
        moved
            .top()
            .input(wire)
            .unwrap()
            .route
            .path
            .iter()
            .any(|corner| corner.y == -20)
    );
}

#[test]
fn a_local_rewrite_leaves_the_rest_in_place() {
    let before = project(CHAIN);
    let after = edited(
        &before,
        Edit::Rewrite(Arc::new(
            project(&CHAIN.replace("Add(p, b)", "Add(p, Not(b))")).design(),
        )),
    );
    assert_eq!(after.part_count(), before.part_count() + 1);
    for name in ["a", "b", "p", "q", "y"] {
        assert_eq!(
            after.top()[part(&after, name)].placement,
            before.top()[part(&before, name)].placement
        );
    }
}

#[test]
fn names_stay_text_in_svg() {
    let drawn = project(CHAIN);
    let renamed = edited(
        &drawn,
        Edit::Rename(OutputPin(part(&drawn, "a"), 0), "<b>&".into()),
    );
    let picture = svg::print(
        &renamed
            .draw(&Site::default(), &BlockCatalog::from_primitives())
            .1,
        "t",
    );
    assert!(picture.contains(">&lt;b&gt;&amp;</text>") && !picture.contains("<b>"));
}

#[test]
fn value_plates_keep_off_wires_and_each_other() {
    let wire = project(r#"inputs: ["a"], outputs: ["y"], body: ["y = Not(a)"]"#);
    let (_, scene) = wire.draw(&Site::default(), &BlockCatalog::from_primitives());
    let (mut room, wire) = (
        Room::new(&scene, scene.bounds),
        Bounds::around(scene.nets[0].segments[0]),
    );
    let [first, second] =
        ["1", "0"].map(|text| room.claim_plate(text, wire.center(), Point::default()));
    assert!(!first.intersects(wire) && !second.intersects(wire) && !first.intersects(second));
    assert!(first.center().distance(wire.center()) <= 2.0);
}

#[test]
fn reordered_ports_keep_their_uses_wired_unless_one_is_not_drawn() {
    let block =
        r#"(name: "Less", inputs: ["p", "q"], outputs: ["r"], body: ["r = And(Not(p), q)"])"#;
    let swapped = |cases: &str| {
        let top = r#"name: "t", parameters: ["n = 1"], inputs: ["a", "b"], outputs: ["y"], body: ["y = Less(a, b)"]"#;
        let design = ron::parse(&format!(
            "(version: 1, top: ({top}, cases: [{cases}]), blocks: [{block}])"
        ))
        .unwrap();
        let project = Project::open(&design, &BlockCatalog::from_primitives(), &[]);
        let site = Site {
            sheet: project.block("Less").unwrap(),
            ..Site::default()
        };
        let ids = project
            .sheet(site.sheet)
            .unwrap()
            .input_ports()
            .map(|(id, _)| id)
            .collect::<Vec<_>>();
        project
            .edited(
                &site,
                &Edit::SwapPorts(ids[0], ids[1]),
                &BlockCatalog::from_primitives(),
            )
            .map(|(it, _)| it.design())
    };
    let design = swapped("").unwrap();
    assert_eq!(design.blocks[0].inputs[0].name, "q");
    assert_eq!(design.top.body[0].to_string(), "y = Less(b, a)");
    assert!(
        swapped(r#"(when: "n == 2", body: ["y = Less(b, a)"])"#)
            .unwrap_err()
            .0
            .contains("not drawn")
    );
}
