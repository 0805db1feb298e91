//! The speed of layout and of the window, each at one size and at ten times that: `cargo bench --bench schematic`.
//! It fails if a limit is missed.

#[path = "../tests/argo/synthetic_library.rs"]
mod synthetic_library;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/argo/verilog.rs"]
mod verilog;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use akin::gui::{Action, App, Command, Purpose, install_theme};
use akin::ir::{Circuit, CircuitBuilder, Gate, Signal};
use akin::rules::Library;
use akin::workspace::{Setup, Workspace};
use egui::{Context, Event, Modifiers, MouseWheelUnit, RawInput, Rect, TouchPhase, pos2, vec2};
use indexmap::IndexMap;

/// The program's own, or its times would not be the program's.
#[global_allocator]
static ALLOCATOR: akin::cli::Allocator = akin::cli::Allocator;

const RUNS: usize = 3;
const MAX_LAYOUT: Duration = Duration::from_secs(1);
const MAX_START: Duration = Duration::from_secs(1);
const MAX_MOVING_FRAME: Duration = Duration::from_millis(8);
const MAX_FRAME: Duration = Duration::from_millis(100);

/// Gates that each read two of the last few hundred signals.
fn random_logic(gates: usize) -> Circuit {
    let (mut builder, mut random) = (CircuitBuilder::new("random"), fastrand::Rng::with_seed(1));
    let mut signals: Vec<Signal> = (0..64)
        .map(|index| builder.add_input(format!("i{index}"), 1))
        .collect();
    for _ in 0..gates {
        let [a, b] = [(); 2]
            .map(|()| &signals[random.usize(signals.len().saturating_sub(300)..signals.len())]);
        signals.push(builder.create_gate(Gate::ALL[random.usize(2..8)], &[a, b]));
    }
    signals
        .iter()
        .rev()
        .take(64)
        .enumerate()
        .for_each(|(index, bits)| builder.add_output(format!("o{index}"), bits));
    builder.build_circuit().unwrap()
}

fn timed<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    let start = Instant::now();
    (work(), start.elapsed())
}

/// The best of all runs of each row at each size: its whole time, and its longest frame.
#[derive(Default)]
struct Table(IndexMap<&'static str, IndexMap<usize, [Duration; 2]>>);

impl Table {
    fn note(&mut self, row: &'static str, size: usize, times: [Duration; 2]) {
        let best = self.0.entry(row).or_default().entry(size).or_insert(times);
        *best = [0, 1].map(|column| best[column].min(times[column]));
    }

    fn all(&self, row: &str) -> impl Iterator<Item = Duration> {
        self.0[row].values().map(|[whole, _]| *whole)
    }
}

struct Window {
    context: Context,
    app: App,
}

impl Window {
    /// Loads the libraries, and draws the first frame.
    fn start(home: Option<&Path>) -> Self {
        let workspace = Workspace::open(Setup {
            home: home.map(Into::into),
            ..Setup::default()
        })
        .unwrap();
        let mut window = Self {
            context: Context::default(),
            app: App::new(workspace, None),
        };
        install_theme(&window.context);
        window.frame(Vec::new());
        window
    }

    /// One frame at 1920 x 1080, up to the triangles that the graphics driver gets.
    fn frame(&mut self, events: Vec<Event>) -> Duration {
        let screen_rect = Some(Rect::from_min_max(pos2(0.0, 0.0), pos2(1920.0, 1080.0)));
        let draw = || {
            let input = RawInput {
                screen_rect,
                events,
                ..RawInput::default()
            };
            let mut output = self.context.run_ui(input, |ui| self.app.show(ui));
            self.context
                .tessellate(std::mem::take(&mut output.shapes), 1.0);
            output.drop_without_applying_deltas();
        };
        timed(draw).1
    }

    /// The time until `is_done`, and the longest frame up to the one that shows it.
    fn until(&mut self, is_done: impl Fn(&App) -> bool) -> [Duration; 2] {
        let (start, mut longest) = (Instant::now(), self.frame(Vec::new()));
        while !is_done(&self.app) {
            assert_eq!(self.app.refusal(), None);
            std::thread::sleep(Duration::from_millis(5));
            longest = longest.max(self.frame(Vec::new()));
        }
        assert_eq!(self.app.refusal(), None);
        longest = longest.max(self.frame(Vec::new()));
        [start.elapsed(), longest]
    }

    fn act(&mut self, action: Action) -> [Duration; 2] {
        self.app.act(action);
        self.until(App::is_idle)
    }

    fn run(&mut self, command: Command) -> [Duration; 2] {
        self.act(Action::Command(command))
    }

    fn type_in(&mut self, text: &str) -> [Duration; 2] {
        let first = self.frame(vec![Event::Text(text.into())]);
        let [whole, longest] = self.until(App::is_idle);
        [first + whole, first.max(longest)]
    }

    fn parts(&self) -> usize {
        self.app.tab().unwrap().sheet().part_count()
    }

    fn settled(mut self) -> Self {
        self.act(Action::CloseDialog);
        self
    }
}

fn written(workspace: &Workspace, circuit: &Circuit, path: PathBuf) -> PathBuf {
    workspace
        .write(circuit, &path, &Default::default())
        .unwrap();
    path
}

const LAYOUT: &str = "gates: look for rows, lay out and route";
const START: &str = "entries: load the libraries and draw the first frame";

/// Random logic has no repetition, so every gate is drawn.
fn gates(table: &mut Table, workspace: &Workspace, folder: &Path) {
    for size in [2_000, 20_000] {
        let circuit = random_logic(size);
        table.note(
            LAYOUT,
            size,
            [
                timed(|| workspace.circuit_document(circuit)).1,
                Duration::ZERO,
            ],
        );
    }
    for size in [1_000, 10_000] {
        let path = written(workspace, &random_logic(size), folder.join("random.bench"));
        let mut window = Window::start(None).settled();
        table.note("gates: open", size, window.act(Action::Open(path)));
        let export = Action::UsePath(Purpose::Export("svg"), folder.join("out.svg"));
        table.note("gates: export as SVG", size, window.act(export));
        let edits = [
            Command::SelectAll,
            Command::Flip,
            Command::Undo,
            Command::Copy,
            Command::LayOut,
        ];
        let slowest = edits
            .map(|it| window.run(it))
            .into_iter()
            .reduce(|a, b| [0, 1].map(|it| a[it].max(b[it])));
        table.note(
            "gates: the slowest edit of them all",
            size,
            slowest.unwrap(),
        );
    }
    for size in [30_000, 300_000] {
        let path = written(workspace, &random_logic(size), folder.join("random.bench"));
        table.note(
            "gates: open, drawn closed",
            size,
            Window::start(None).settled().act(Action::Open(path)),
        );
    }
}

/// A CAM in Verilog and its cells, both of which fold into rows.
fn memories(table: &mut Table, folder: &Path) {
    for (width, depth) in [(24, 16), (60, 64)] {
        let (size, path, cells) = (
            width * depth,
            folder.join("cam.v"),
            folder.join("cells.blif"),
        );
        std::fs::write(&path, verilog::generate_cam(width, depth, false)).unwrap();
        let mut window = Window::start(None).settled();
        table.note(
            "CAM bits: open the Verilog",
            size,
            window.act(Action::Open(path)),
        );
        assert!(
            window.parts() < 3 * depth,
            "{} parts for {depth} rows",
            window.parts()
        );
        window.app.act(Action::Command(Command::Implement));
        let shown = window.until(|app| {
            app.tab()
                .is_some_and(|tab| tab.title().ends_with("(cells)"))
        });
        table.note("CAM bits: implement, and show the result", size, shown);
        table.note("CAM bits: list its steps", size, window.until(App::is_idle));
        table.note(
            "CAM bits: unfold the result",
            size,
            window.run(Command::Unfold),
        );
        let unfolded = window.parts();
        table.note(
            "CAM bits: fold and show it",
            size,
            window.run(Command::Unfold),
        );
        assert!(
            2 * window.parts() < unfolded,
            "{} parts for {unfolded}",
            window.parts()
        );
        let export = |path: &Path| Action::UsePath(Purpose::Export("v"), path.into());
        table.note(
            "CAM bits: export its Verilog",
            size,
            window.act(export(&folder.join("out.v"))),
        );
        window.act(export(&cells));
        table.note(
            "CAM bits: open and fold its cells",
            size,
            window.act(Action::Open(cells)),
        );
        assert!(
            2 * window.parts() < unfolded,
            "{} parts for {unfolded}",
            window.parts()
        );
        table.note(
            "CAM bits: explain its cells",
            size,
            window.run(Command::Explain),
        );
    }
}

fn libraries(table: &mut Table, homes: &[(usize, PathBuf)]) {
    for (size, home) in homes {
        let (mut window, start) = timed(|| Window::start(Some(home)));
        table.note(START, *size, [start, Duration::ZERO]);
        table.note(
            "entries: open the first example",
            *size,
            window.act(Action::CloseDialog),
        );
        let edit = [Command::SelectAll, Command::Flip].map(|command| window.run(command));
        table.note("entries: edit it", *size, edit[1]);
        window.run(Command::Place);
        table.note("entries: search for a block", *size, window.type_in("e"));
        table.note(
            "entries: open the rule browser",
            *size,
            window.run(Command::Rules),
        );
        table.note("entries: search it", *size, window.type_in("lesson1"));
        table.note(
            "entries: open the macrorule browser",
            *size,
            window.run(Command::Macrorules),
        );
    }
}

/// The median frame and the worst.
fn pan_and_zoom(path: PathBuf) -> [Duration; 2] {
    let wheel = |unit, delta| Event::MouseWheel {
        unit,
        delta,
        phase: TouchPhase::Move,
        source: egui::MouseWheelSource::Unknown,
        modifiers: Modifiers::NONE,
    };
    let moves = [
        wheel(MouseWheelUnit::Line, vec2(0.0, 1.0)),
        wheel(MouseWheelUnit::Point, vec2(9.0, 5.0)),
    ];
    let (mut window, mut frames) = (Window::start(None).settled(), [Duration::MAX; 50]);
    window.act(Action::Open(path));
    for _ in 0..RUNS {
        window.run(Command::Fit);
        for (best, event) in frames.iter_mut().zip(moves.iter().cycle()) {
            *best = window
                .frame(vec![Event::PointerMoved(pos2(930.0, 570.0)), event.clone()])
                .min(*best);
        }
    }
    frames.sort();
    [frames[25], frames[49]]
}

fn main() -> ExitCode {
    let (folder, workspace) = (
        tempfile::tempdir().unwrap(),
        Workspace::open(Setup::default()).unwrap(),
    );
    let homes = [0, 1_000, 10_000].map(|entries| {
        let (home, mut library) = (
            folder.path().join(entries.to_string()),
            Library::new("clutter"),
        );
        synthetic_library::add_random_entries(
            &mut library,
            entries,
            &mut fastrand::Rng::with_seed(1),
        );
        std::fs::create_dir(&home).unwrap();
        synthetic_library::write_library(&library, &home.join("personal.ron"));
        (entries, home)
    });
    let mut table = Table::default();
    for _ in 0..RUNS {
        gates(&mut table, &workspace, folder.path());
        memories(&mut table, folder.path());
        libraries(&mut table, &homes);
    }
    println!("size: whole time (longest frame)");
    for (row, sizes) in &table.0 {
        let cells = Vec::from_iter(
            sizes
                .iter()
                .map(|(size, [whole, frame])| format!("{size}: {whole:.0?} ({frame:.0?})")),
        );
        println!("{row:54}{}", cells.join(",  "));
    }
    let [median, worst] = pan_and_zoom(written(
        &workspace,
        &random_logic(10_000),
        folder.path().join("pan.bench"),
    ));
    println!(
        "a frame while panning and zooming 10,000 gates: median {median:.1?}, worst {worst:.1?}"
    );
    let mut frames = table
        .0
        .values()
        .flat_map(IndexMap::values)
        .map(|[_, frame]| *frame);
    let limits = [
        (
            "laying out 2,000 gates",
            table.all(LAYOUT).next() <= Some(MAX_LAYOUT),
        ),
        (
            "the first frame",
            table.all(START).all(|time| time <= MAX_START),
        ),
        ("a frame while moving", worst <= MAX_MOVING_FRAME),
        ("any frame", frames.all(|frame| frame <= MAX_FRAME)),
    ];
    limits
        .iter()
        .filter(|(_, is_met)| !is_met)
        .for_each(|(limit, _)| println!("Too slow: {limit}"));
    if limits.iter().all(|(_, is_met)| *is_met) {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}
