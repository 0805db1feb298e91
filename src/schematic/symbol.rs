//! The symbol of each part: its size, pins and marks, with inputs on the left and outputs on the right.

use std::f32::consts::PI;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Symbol;
use super::marks::{LABEL_SIZE, TITLE_SIZE, text_width};
use super::{Anchor, BlockUse, Form, Ink, Mark, Part, Spot, spot};
use crate::aig::truth_table::VARIABLE_TABLES;
use crate::base::Name;
use crate::elaboration::{BlockCatalog, Point, PortDecl, WireExpr};
use crate::expression::{Expr, QuotedName};
use crate::ir::{BlockType, DONT_TOUCH_PARAMETER, Gate, StorageKind};

/// Longer text is cut short. The inspector shows all of it.
const MAX_LETTERS: usize = 40;
const BUBBLE: f32 = 0.33;

/// Makes symbols, and each distinct block's only once.
pub struct Symbols<'a> {
    catalog: &'a BlockCatalog,
    blocks: FxHashMap<(BlockUse, usize, usize), Arc<Symbol>>,
}

impl<'a> Symbols<'a> {
    pub fn new(catalog: &'a BlockCatalog) -> Self {
        Self {
            catalog,
            blocks: FxHashMap::default(),
        }
    }

    pub fn of(&mut self, part: &Part) -> Arc<Symbol> {
        let mut symbol = match &part.form {
            Form::Block(block) => {
                let key = (block.clone(), part.inputs.len(), part.outputs.len());
                return self
                    .blocks
                    .entry(key)
                    .or_insert_with(|| Arc::new(of_block(block, part, self.catalog)))
                    .clone();
            }
            Form::Input(_) | Form::Output(_) => port(part),
            Form::Tap => pill(
                &part.inputs[0]
                    .bits
                    .as_ref()
                    .map_or("=".into(), ToString::to_string),
                1,
            ),
            Form::Join => join(part.inputs.len()),
            Form::Formula { wire, pins } if pins.len() < 2 => pill(&wiring_text(wire), pins.len()),
            Form::Formula { wire, pins } => {
                boxed(&wiring_text(wire), "", pins, &[Name::default()], Ink::Gate)
            }
            Form::Note(text) => note(text),
        };
        // A faulty line may name more outputs than its value has.
        symbol.outputs.resize(
            part.outputs.len(),
            symbol.outputs.first().copied().unwrap_or_default(),
        );
        Arc::new(symbol)
    }
}

impl Part {
    pub fn input_names(&self, catalog: &BlockCatalog) -> Vec<Name> {
        match &self.form {
            Form::Formula { pins, .. } => pins.clone(),
            Form::Block(block) => pin_names(
                catalog.get_definition(&block.name).map(|it| &it.inputs),
                self.inputs.len(),
            ),
            _ => pin_names(None, self.inputs.len()),
        }
    }

    pub fn output_names(&self, catalog: &BlockCatalog) -> Vec<Name> {
        match &self.form {
            Form::Block(block) => pin_names(
                catalog.get_definition(&block.name).map(|it| &it.outputs),
                self.outputs.len(),
            ),
            _ => vec!["y".into(); self.outputs.len()],
        }
    }
}

fn pin_names(ports: Option<&Vec<PortDecl>>, count: usize) -> Vec<Name> {
    let lettered = BlockType::from_gate(Gate::And, count)
        .get_input_pins()
        .into_iter()
        .enumerate();
    lettered
        .map(|(at, pin)| {
            ports
                .and_then(|ports| ports.get(at))
                .map_or(pin.name, |port| port.name.clone())
        })
        .collect()
}

pub(super) fn shortened(text: &str) -> String {
    match text.char_indices().nth(MAX_LETTERS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}

pub(super) fn wiring_text(wire: &WireExpr) -> String {
    match wire {
        WireExpr::Number { value, .. } => value.to_string(),
        WireExpr::Reverse(inner) | WireExpr::Reshape(_, inner, _)
            if matches!(**inner, WireExpr::Net(_)) =>
        {
            wire.to_string()
                .replacen(&format!("({inner}, "), "(", 1)
                .replacen(&format!("({inner})"), "", 1)
        }
        // The wire to its one pin already says which net it is.
        WireExpr::Comprehension(item, _) if let WireExpr::Slice { net, .. } = &**item => wire
            .to_string()
            .replacen(&QuotedName(net).to_string(), "", 1)
            .replace(" * ", "*")
            .replace(" + ", "+"),
        _ => wire.to_string(),
    }
}

fn of_block(block: &BlockUse, part: &Part, catalog: &BlockCatalog) -> Symbol {
    if let Some(symbol) = super::device_symbols::symbol(part, catalog) {
        return symbol;
    }
    let (inputs, is_primitive) = (part.inputs.len(), catalog.is_primitive(&block.name));
    let is_plain = block.count.is_none() && part.outputs.len() == 1 && inputs > 0;
    let operator = OPERATOR_SIGNS
        .iter()
        .find(|(name, _)| is_primitive && *name == block.name && inputs == 2);
    match (gate_of(&block.name, inputs, catalog), operator) {
        (Some(kind), _) if is_plain => gate(kind, inputs),
        (Some(kind), _)
            if let (Some(Expr::Int(count)), [_], 1..) =
                (&block.count, &part.outputs[..], inputs) =>
        {
            row_of_gates(gate(kind, inputs), *count)
        }
        (_, Some((_, sign))) if is_plain => round_operator(sign),
        _ if is_plain && is_primitive && block.name == "Mux" && inputs == 3 => multiplexer(),
        _ => {
            let count = block.count.iter().map(|count| format!("× {count}"));
            let mut details = count.chain(
                block
                    .parameters
                    .iter()
                    .filter(|(name, _)| name != DONT_TOUCH_PARAMETER)
                    .map(|(name, value)| format!("{name} = {value}")),
            );
            let (inputs, outputs) = (part.input_names(catalog), part.output_names(catalog));
            let mut symbol = boxed(
                &block.name,
                &details.join(", "),
                &inputs,
                &outputs,
                Ink::Block,
            );
            let Spot {
                x: width,
                y: height,
            } = symbol.size.into();
            if block.count.is_some() {
                let behind = |by: f32| {
                    Mark::rectangle(
                        spot(1.0 + by, by),
                        spot(width - 1.0 + by, height + by),
                        Ink::Block,
                    )
                };
                symbol.marks.splice(0..0, [behind(0.6), behind(0.3)]);
            }
            let register_form = catalog.get_register_form(&block.name);
            if register_form.is_some_and(|form| form.kind != StorageKind::Latch) {
                let middle = width / 2.0;
                let clock = [
                    spot(middle - 0.6, height),
                    spot(middle, height - 0.8),
                    spot(middle + 0.6, height),
                ];
                symbol.marks.push(Mark::line(clock));
            }
            symbol
        }
    }
}

const OPERATOR_SIGNS: [(&str, &str); 3] = [("Add", "+"), ("Multiply", "×"), ("Equal", "=")];

/// The gate that a primitive is, or that a cell computes.
fn gate_of(name: &str, inputs: usize, catalog: &BlockCatalog) -> Option<Gate> {
    if catalog.is_primitive(name) {
        return Gate::ALL.into_iter().find(|gate| gate.get_name() == name);
    }
    let cell = catalog.is_cell(name).then(|| {
        catalog
            .resolve_block_type(name, &[], &vec![None; inputs])
            .ok()
    })??;
    let table = |kind: &BlockType| {
        let aig = kind.to_aig();
        aig.outputs[0].get_word(&aig.simulate_words(&VARIABLE_TABLES))
    };
    let gates = if inputs == 1 {
        &Gate::ALL[..2]
    } else {
        &Gate::ALL[2..]
    };
    gates
        .iter()
        .copied()
        .find(|gate| inputs > 0 && table(&BlockType::from_gate(*gate, inputs)) == table(&cell))
}

/// Pins two steps apart on the column `x`, from `top` down.
fn pin_column(x: i32, top: i32, count: usize) -> Vec<Point> {
    (0..count as i32)
        .map(|index| Point::new(x, top + 2 * index))
        .collect()
}

fn stub(pin: Point, to_x: f32) -> Mark {
    Mark::line([pin.into(), spot(to_x, pin.y as f32)])
}

fn curve(from: Spot, control: Spot, to: Spot) -> impl Iterator<Item = Spot> {
    (0..10).map(move |step| {
        let t = step as f32 / 10.0;
        let mix = |a: f32, b: f32, c: f32| {
            (1.0 - t) * (1.0 - t) * a + 2.0 * t * (1.0 - t) * b + t * t * c
        };
        spot(mix(from.x, control.x, to.x), mix(from.y, control.y, to.y))
    })
}

/// The distinctive shapes of IEEE 91. A gate with many inputs keeps its size and grows a bar to hold them.
fn gate(gate: Gate, count: usize) -> Symbol {
    let is_triangle = matches!(gate, Gate::Buffer | Gate::Not);
    let size = Point::new(if is_triangle { 5 } else { 7 }, 2 * count as i32);
    let (middle, inputs) = (count as f32, pin_column(0, 1, count));
    let half = if count > 2 { 2.5 } else { 1.75 };
    let (top, bottom, tip) = (
        middle - half,
        middle + half,
        spot(size.x as f32 - 1.6, middle),
    );
    let back = if matches!(gate, Gate::Xor | Gate::Xnor) {
        1.5
    } else {
        1.0
    };
    let hollow = |x: f32| curve(spot(x, bottom), spot(x + 1.5, middle), spot(x, top));
    let is_flat = is_triangle || matches!(gate, Gate::And | Gate::Nand);
    let points: Vec<Spot> = if is_triangle {
        vec![tip, spot(1.0, middle + 1.2), spot(1.0, middle - 1.2)]
    } else if is_flat {
        let arc = (0..=16).map(|step| PI * step as f32 / 16.0);
        let arc =
            arc.map(|angle| spot(tip.x - 2.0 + 2.0 * angle.sin(), middle - half * angle.cos()));
        arc.chain([spot(1.0, bottom), spot(1.0, top)]).collect()
    } else {
        let lower = curve(tip, spot(tip.x - 1.3, bottom), spot(back, bottom));
        lower
            .chain(hollow(back))
            .chain(curve(spot(back, top), spot(tip.x - 1.3, top), tip))
            .collect()
    };
    let depth = |pin: &Point| {
        if is_flat {
            0.0
        } else {
            0.75 * (1.0 - ((pin.y as f32 - middle) / half).powi(2)).max(0.0)
        }
    };
    let mut marks: Vec<Mark> = inputs
        .iter()
        .map(|pin| stub(*pin, 1.0 + depth(pin)))
        .collect();
    let output = Point::new(size.x, count as i32);
    marks.push(stub(output, tip.x));
    if count > 3 {
        marks.push(Mark::line([spot(1.0, 1.0), spot(1.0, top)]));
        marks.push(Mark::line([
            spot(1.0, bottom),
            spot(1.0, 2.0 * middle - 1.0),
        ]));
    }
    marks.push(Mark::Area {
        points,
        fill: Ink::Gate,
    });
    if back > 1.0 {
        marks.push(Mark::line(
            hollow(1.0).chain([spot(1.0, top)]).collect_vec(),
        ));
    }
    if gate.is_inverting() {
        let center = spot(tip.x + BUBBLE, middle);
        marks.push(Mark::Circle {
            center,
            radius: BUBBLE,
            fill: Ink::Gate,
            outline: Ink::Outline,
        });
    }
    Symbol {
        size,
        inputs,
        outputs: vec![output],
        marks,
    }
}

/// A gate with its count below it, and the outlines of others behind it.
fn row_of_gates(mut symbol: Symbol, count: i64) -> Symbol {
    let Some(Mark::Area { points, fill }) = symbol
        .marks
        .iter()
        .find(|mark| matches!(mark, Mark::Area { .. }))
        .cloned()
    else {
        return symbol;
    };
    let behind = |by: f32| Mark::Area {
        points: points.iter().map(|it| spot(it.x + by, it.y + by)).collect(),
        fill,
    };
    symbol.marks.splice(0..0, [behind(0.5), behind(0.25)]);
    let bottom = points.iter().map(|point| point.y).fold(0.0, f32::max);
    symbol.marks.push(Mark::text(
        format!("× {count}"),
        spot(1.5, bottom + 1.2),
        Anchor::Start,
        LABEL_SIZE,
        Ink::Label,
    ));
    symbol.size.y = symbol.size.y.max((bottom + 1.5).ceil() as i32);
    symbol
}

fn round_operator(sign: &str) -> Symbol {
    let (inputs, output, center) = (pin_column(0, 1, 2), Point::new(6, 2), spot(3.0, 2.0));
    let mut marks: Vec<Mark> = inputs
        .iter()
        .chain([&output])
        .map(|pin| stub(*pin, center.x))
        .collect();
    marks.push(Mark::Circle {
        center,
        radius: 1.8,
        fill: Ink::Block,
        outline: Ink::Outline,
    });
    marks.push(Mark::text(sign, center, Anchor::Middle, 2.2, Ink::Text));
    Symbol {
        size: Point::new(6, 4),
        inputs,
        outputs: vec![output],
        marks,
    }
}

fn multiplexer() -> Symbol {
    let (inputs, output) = (
        vec![Point::new(0, 2), Point::new(0, 4), Point::new(0, 7)],
        Point::new(5, 3),
    );
    let marks = vec![
        stub(inputs[0], 1.0),
        stub(inputs[1], 1.0),
        stub(output, 4.0),
        Mark::line([inputs[2].into(), spot(2.5, 7.0), spot(2.5, 5.0)]),
        Mark::Area {
            points: vec![
                spot(1.0, 0.2),
                spot(4.0, 1.6),
                spot(4.0, 4.4),
                spot(1.0, 5.8),
            ],
            fill: Ink::Block,
        },
        Mark::text("0", spot(1.4, 2.0), Anchor::Start, LABEL_SIZE, Ink::Faint),
        Mark::text("1", spot(1.4, 4.0), Anchor::Start, LABEL_SIZE, Ink::Faint),
    ];
    Symbol {
        size: Point::new(5, 7),
        inputs,
        outputs: vec![output],
        marks,
    }
}

fn boxed(title: &str, details: &str, inputs: &[Name], outputs: &[Name], fill: Ink) -> Symbol {
    let (title, details) = (shortened(title), shortened(details));
    let widest = |names: &[Name]| {
        names
            .iter()
            .map(|it| text_width(&shortened(it), LABEL_SIZE))
            .fold(0.0, f32::max)
    };
    let inner = (widest(inputs) + widest(outputs) + 1.0).max(text_width(&title, TITLE_SIZE));
    let top = if details.is_empty() { 3 } else { 4 };
    let rows = inputs.len().max(outputs.len()).max(1) as i32;
    let size = Point::new(
        (inner.max(text_width(&details, LABEL_SIZE)) + 3.2).ceil() as i32,
        top + 2 * rows - 1,
    );
    let Spot {
        x: width,
        y: height,
    } = size.into();
    let mut symbol = Symbol {
        size,
        inputs: pin_column(0, top, inputs.len()),
        outputs: pin_column(size.x, top, outputs.len()),
        marks: vec![Mark::rectangle(
            spot(1.0, 0.0),
            spot(width - 1.0, height),
            fill,
        )],
    };
    symbol.marks.push(Mark::text(
        title,
        spot(width / 2.0, 1.1),
        Anchor::Middle,
        TITLE_SIZE,
        Ink::Text,
    ));
    if !details.is_empty() {
        symbol.marks.push(Mark::text(
            details,
            spot(width / 2.0, 2.4),
            Anchor::Middle,
            LABEL_SIZE,
            Ink::Label,
        ));
    }
    let sides = [
        (&symbol.inputs, inputs, 1.0, 0.4, Anchor::Start),
        (&symbol.outputs, outputs, width - 1.0, -0.4, Anchor::End),
    ];
    for (pins, names, edge, inset, anchor) in sides {
        for (pin, name) in pins.iter().zip(names) {
            let at = spot(edge + inset, pin.y as f32);
            symbol.marks.extend([
                stub(*pin, edge),
                Mark::text(shortened(name), at, anchor, LABEL_SIZE, Ink::Faint),
            ]);
        }
    }
    symbol
}

fn port(part: &Part) -> Symbol {
    let (name, is_input) = (shortened(part.name()), matches!(part.form, Form::Input(_)));
    let width = (text_width(&name, TITLE_SIZE) + 2.9).ceil().max(5.0);
    let (left, right) = if is_input {
        (0.0, width - 1.0)
    } else {
        (1.0, width)
    };
    let pin = Point::new(if is_input { width as i32 } else { 0 }, 1);
    let points = vec![
        spot(right, 1.0),
        spot(right - 0.9, 1.9),
        spot(left, 1.9),
        spot(left, 0.1),
        spot(right - 0.9, 0.1),
    ];
    let marks = vec![
        stub(pin, if is_input { right } else { left }),
        Mark::Area {
            points,
            fill: Ink::Port,
        },
        Mark::text(
            name,
            spot((left + right - 0.6) / 2.0, 1.0),
            Anchor::Middle,
            TITLE_SIZE,
            Ink::Text,
        ),
    ];
    let (inputs, outputs) = if is_input {
        (Vec::new(), vec![pin])
    } else {
        (vec![pin], Vec::new())
    };
    Symbol {
        size: Point::new(width as i32, 2),
        inputs,
        outputs,
        marks,
    }
}

/// A small plate with text, one output and at most one input.
fn pill(text: &str, inputs: usize) -> Symbol {
    let (text, left) = (shortened(text), inputs as f32);
    let width = (text_width(&text, LABEL_SIZE) + left + 2.0).ceil();
    let (inputs, output) = (pin_column(0, 1, inputs), Point::new(width as i32, 1));
    let mut marks: Vec<Mark> = inputs
        .iter()
        .chain([&output])
        .map(|pin| stub(*pin, 1.5))
        .collect();
    marks.push(Mark::rectangle(
        spot(left, 0.2),
        spot(width - 1.0, 1.8),
        Ink::Gate,
    ));
    marks.push(Mark::text(
        text,
        spot((left + width - 1.0) / 2.0, 1.0),
        Anchor::Middle,
        LABEL_SIZE,
        Ink::Text,
    ));
    Symbol {
        size: Point::new(output.x, 2),
        inputs,
        outputs: vec![output],
        marks,
    }
}

fn join(count: usize) -> Symbol {
    let rows = count.max(1) as i32;
    let (inputs, output) = (pin_column(0, 1, count), Point::new(4, rows));
    let mut marks: Vec<Mark> = inputs
        .iter()
        .chain([&output])
        .map(|pin| stub(*pin, 1.5))
        .collect();
    marks.push(Mark::rectangle(
        spot(1.3, 0.4),
        spot(1.7, 2.0 * rows as f32 - 0.4),
        Ink::Bus,
    ));
    marks.push(Mark::text(
        "msb",
        spot(2.0, 0.6),
        Anchor::Start,
        0.8,
        Ink::Faint,
    ));
    Symbol {
        size: Point::new(4, 2 * rows),
        inputs,
        outputs: vec![output],
        marks,
    }
}

fn note(text: &str) -> Symbol {
    let width = text
        .lines()
        .map(|line| text_width(line, TITLE_SIZE))
        .fold(2.0, f32::max)
        + 1.2;
    let size = Point::new(
        width.ceil() as i32,
        (text.lines().count().max(1) as f32 * 1.6 + 0.8).ceil() as i32,
    );
    let top = (size.y as f32 - 1.6 * (text.lines().count() as f32 - 1.0)) / 2.0;
    let line = |(row, line): (usize, &str)| {
        Mark::text(
            line,
            spot(0.6, top + 1.6 * row as f32),
            Anchor::Start,
            TITLE_SIZE,
            Ink::Text,
        )
    };
    let paper = Mark::rectangle(Spot::default(), size.into(), Ink::Note);
    Symbol {
        size,
        marks: [paper]
            .into_iter()
            .chain(text.lines().enumerate().map(line))
            .collect(),
        ..Symbol::default()
    }
}
