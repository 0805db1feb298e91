//! A sheet with all that the window adds to it: the selection, problems, values and the gesture under way.

use egui::{Align2, FontId, Response, Shape, Stroke, pos2};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Brush, Canvas, Gesture, gesture};
use crate::base::{Name, format_count};
use crate::elaboration::{Placement, Point};
use crate::gui::implement::Marks;
use crate::gui::tab::View;
use crate::gui::theme::ICON_SIZE;
use crate::gui::{Tab, icons};
use crate::schematic::{
    Bounds, Form, Hit, Ink, InputPin, NetFigure, PartId, Placed, Room, Severity, spot,
};
use crate::simulation::{SimulationTrace, Voltage, format_word, format_word_truncated};

/// Below this many screen points to a grid step, pins and values are too small to mark.
const MIN_DETAIL_SCALE: f32 = 3.0;
/// A larger selection shows by its color alone.
const MAX_WASHED: usize = 500;
/// Enough for 32 bits. The tooltip has all of a wider value.
const MAX_VALUE_LETTERS: usize = 10;

pub(super) fn paint(
    brush: &mut Brush,
    canvas: &Canvas,
    tab: &Tab,
    hover: Option<Hit>,
    marks: Option<&Marks>,
) {
    let (view, tokens) = (
        canvas.preview.as_ref().map_or(&*tab.view, |(_, view)| view),
        brush.tokens,
    );
    let hover = hover.filter(|_| matches!(canvas.gesture, Gesture::Idle | Gesture::Wiring { .. }));
    let errors = tab
        .problems()
        .filter(|problem| problem.severity == Severity::Error);
    let faulty_parts: FxHashSet<PartId> = errors
        .clone()
        .flat_map(|problem| problem.parts.iter().copied())
        .collect();
    let mut colors: FxHashMap<&Name, _> = errors
        .clone()
        .flat_map(|it| &it.nets)
        .map(|net| (net, tokens.error))
        .collect();
    let lit = tab
        .selection
        .wires
        .iter()
        .filter_map(|pin| view.sheet.input(*pin)?.net())
        .chain(hover.and_then(|it| net_at(view, it)));
    let lit: FxHashSet<&Name> = lit.collect();
    colors.extend(
        marks
            .iter()
            .flat_map(|marks| &marks.nets)
            .map(|net| (net, tokens.warning)),
    );
    colors.extend(lit.iter().map(|net| (*net, tokens.accent)));
    let is_high = |net: &NetFigure| {
        !net.is_bus
            && tab
                .trace()
                .and_then(|it| it.get_value(&net.name))
                .is_some_and(|it| it.bit(0))
    };

    brush.paper();
    for figure in marks
        .iter()
        .filter(|it| it.parts.len() <= MAX_WASHED)
        .flat_map(|it| &it.parts)
        .filter_map(|id| view.scene.figure(*id))
    {
        brush.wash(figure.placed.bounds(), tokens.warning);
    }
    for id in tab
        .selection
        .parts
        .iter()
        .filter(|_| tab.selection.parts.len() <= MAX_WASHED)
    {
        view.scene
            .figure(*id)
            .iter()
            .for_each(|figure| brush.wash(figure.placed.bounds(), tokens.accent));
    }
    tab.selection
        .wires
        .iter()
        .for_each(|pin| trace_wire(brush, view, *pin, 0.7, tokens.accent_wash));
    brush.scene(
        &view.scene,
        |net| {
            colors
                .get(&net.name)
                .copied()
                .or_else(|| is_high(net).then_some(tokens.high))
        },
        |figure| match figure.part {
            id if faulty_parts.contains(&id) => Some(tokens.error),
            id if tab.selection.parts.contains(&id) || hover == Some(Hit::Part(id)) => {
                Some(tokens.accent)
            }
            id if tab
                .trace()
                .is_some_and(|trace| view.sheet[id].conducts(trace, &view.catalog)) =>
            {
                Some(tokens.high)
            }
            id => marks
                .is_some_and(|marks| marks.parts.contains(&id))
                .then_some(tokens.warning),
        },
    );
    errors
        .flat_map(|problem| &problem.pins)
        .for_each(|pin| trace_wire(brush, view, *pin, 0.25, tokens.error));
    brush.flush();
    if brush.lens.camera.scale >= MIN_DETAIL_SCALE {
        pins(brush, view, tab, hover, &lit);
        locks(brush, view);
        tab.trace()
            .iter()
            .for_each(|trace| values(brush, view, trace));
    }
    gesture_in_progress(brush, canvas, tab);
    if view.sheet.part_count() == 0 {
        let text = "Type a block's name, such as Input or Xor, or pick one on the left.";
        brush.painter.text(
            brush.lens.rect.center(),
            Align2::CENTER_CENTER,
            text,
            FontId::proportional(15.0),
            tokens.ink(Ink::Faint),
        );
    }
}

fn net_at(view: &View, hit: Hit) -> Option<&Name> {
    match hit {
        Hit::Input(pin) | Hit::Wire(pin, _) => view.sheet.input(pin)?.net(),
        Hit::Output(pin) => view.sheet.output(pin).map(|output| &output.net),
        Hit::Part(_) => None,
    }
}

fn pin_at(view: &View, hit: Hit) -> Option<Point> {
    match hit {
        Hit::Input(pin) => view.scene.input_at(pin),
        Hit::Output(pin) => view.scene.output_at(pin),
        Hit::Part(_) | Hit::Wire(..) => None,
    }
}

fn trace_wire(brush: &mut Brush, view: &View, pin: InputPin, weight: f32, color: egui::Color32) {
    let segments = view
        .sheet
        .input(pin)
        .into_iter()
        .flat_map(|input| input.route.path.array_windows());
    segments.for_each(|segment| brush.segment(*segment, weight, color));
}

/// Rings on the pins that have a problem, on the one under the pointer, and on all of a lit net, labels included.
fn pins(brush: &Brush, view: &View, tab: &Tab, hover: Option<Hit>, lit: &FxHashSet<&Name>) {
    let ring = |hit: Hit, radius: f32, color| {
        let visible = pin_at(view, hit).filter(|at| brush.lens.visible().contains((*at).into()));
        visible.iter().for_each(|at| brush.ring(*at, radius, color));
    };
    for problem in tab.problems() {
        let color = if problem.severity == Severity::Error {
            brush.tokens.error
        } else {
            brush.tokens.warning
        };
        problem
            .pins
            .iter()
            .for_each(|pin| ring(Hit::Input(*pin), 0.3, color));
    }
    for net in lit.iter().filter_map(|net| view.analysis.nets.get(*net)) {
        let all = net
            .drivers
            .iter()
            .copied()
            .map(Hit::Output)
            .chain(net.readers.iter().copied().map(Hit::Input));
        all.for_each(|pin| ring(pin, 0.25, brush.tokens.accent));
    }
    hover
        .iter()
        .for_each(|hit| ring(*hit, 0.45, brush.tokens.accent));
}

fn locks(brush: &Brush, view: &View) {
    let visible = brush.lens.visible();
    for figure in view
        .scene
        .figures
        .iter()
        .filter(|it| it.bounds.intersects(visible) && view.sheet[it.part].is_locked())
    {
        let Bounds { min, max } = figure.placed.bounds();
        let (corner, font) = (
            brush.lens.screen(spot(max.x - 1.0, min.y)),
            FontId::proportional(ICON_SIZE),
        );
        brush
            .painter
            .circle_filled(corner, 0.65 * ICON_SIZE, brush.tokens.warning);
        brush.painter.text(
            corner,
            Align2::CENTER_CENTER,
            icons::LOCK,
            font,
            brush.tokens.on_accent,
        );
    }
}

/// Ports show their values on their outer side, and other buses theirs where they are driven.
fn values(brush: &Brush, view: &View, trace: &SimulationTrace) {
    let visible = brush.lens.visible();
    let mut room = Room::new(&view.scene, visible);
    let is_port = |pin: &InputPin| {
        view.sheet[pin.0].form.is_port() && view.sheet[pin.0].inputs[pin.1].bits.is_none()
    };
    let is_shown_by_port = |net: &Name| {
        view.analysis
            .nets
            .get(net)
            .is_some_and(|pins| pins.readers.iter().any(is_port))
    };
    for figure in view
        .scene
        .figures
        .iter()
        .filter(|figure| figure.bounds.intersects(visible))
    {
        let (part, placed) = (&view.sheet[figure.part], &figure.placed);
        let mut chip = |net: &str, in_symbol: crate::schematic::Spot, outward: i32| {
            let Some(value) = trace.get_value(net) else {
                return;
            };
            let (text, fill) = match trace.get_voltage(net) {
                Some(voltage @ Voltage::Conflict) => (voltage.to_string(), brush.tokens.error),
                Some(voltage @ (Voltage::Floating | Voltage::Degraded(_))) => {
                    (voltage.to_string(), brush.tokens.warning)
                }
                _ if value.bits() > 0 => (
                    format_word_truncated(&value, MAX_VALUE_LETTERS),
                    brush.tokens.good,
                ),
                _ => ("0".into(), brush.tokens.ink(Ink::Faint)),
            };
            let plate = room.claim_plate(
                &text,
                placed.sheet_from_symbol(in_symbol),
                placed.flow() * outward,
            );
            brush.chip(plate, text, fill);
        };
        match part.form {
            Form::Input(_) => chip(part.name(), spot(-0.4, 1.0), -1),
            Form::Output(_) => chip(part.name(), spot(placed.symbol.size.x as f32 + 0.4, 1.0), 1),
            _ if part.is_junction(&view.catalog) => {
                // Junctions within a network float in the ordinary course of things.
                let readers = &view.analysis.nets[&part.outputs[0].net].readers;
                let is_gate =
                    |pin: &InputPin| pin.1 == 0 && !view.sheet[pin.0].is_junction(&view.catalog);
                if part.outputs[0].has_own_name() || readers.iter().any(is_gate) {
                    chip(part.name(), spot(1.6, 2.1), 1);
                }
            }
            _ => {
                let buses = part
                    .outputs
                    .iter()
                    .zip(&placed.symbol.outputs)
                    .filter(|(it, _)| {
                        view.analysis.width(&it.net) != Some(1) && !is_shown_by_port(&it.net)
                    });
                buses.for_each(|(output, pin)| {
                    chip(&output.net, spot(pin.x as f32 + 1.4, pin.y as f32 + 1.0), 1)
                });
            }
        }
    }
}

fn gesture_in_progress(brush: &Brush, canvas: &Canvas, tab: &Tab) {
    let (pointer, accent) = (canvas.focus(), brush.tokens.accent);
    match &canvas.gesture {
        Gesture::Placing { symbol, .. } => {
            let placement = Placement {
                position: gesture::corner(symbol, pointer),
                ..Placement::default()
            };
            let placed = Placed {
                symbol: symbol.clone(),
                placement,
            };
            symbol
                .marks
                .iter()
                .for_each(|mark| brush.mark(&placed.mark(mark.clone()), Some(accent)));
        }
        Gesture::Boxing { from } => brush.wash(Bounds::around([*from, pointer]), accent),
        Gesture::Wiring { from } if let Some(start) = pin_at(&tab.view, *from) => {
            let (start, end) = (brush.lens.screen(start), brush.lens.screen(pointer));
            let middle = (start.x + end.x) / 2.0;
            brush.painter.add(Shape::line(
                vec![start, pos2(middle, start.y), pos2(middle, end.y), end],
                Stroke::new(1.5, accent),
            ));
        }
        Gesture::Moving { by, .. } if canvas.preview.is_none() => {
            for figure in tab
                .selection
                .parts
                .iter()
                .take(MAX_WASHED)
                .filter_map(|id| tab.scene().figure(*id))
            {
                let corner = figure.placed.placement.position + *by;
                brush.wash(
                    Bounds::around([corner, corner + figure.placed.size()]),
                    accent,
                );
            }
        }
        _ => {}
    }
}

/// A tooltip with the problem of what is under the pointer, or else with its net.
pub(super) fn explain(response: &Response, tab: &Tab, hover: Option<Hit>) {
    let Some(hit) = hover else { return };
    let port = tab.trace().and(if let Hit::Part(id) = hit {
        tab.sheet().part(id)
    } else {
        None
    });
    let port = port
        .filter(|part| part.form.is_port())
        .map(|part| Name::new(part.name()));
    let net = net_at(&tab.view, hit);
    let problem = tab.problems().find(|problem| match hit {
        Hit::Part(id) => problem.parts.contains(&id),
        Hit::Input(pin) | Hit::Wire(pin, _) if problem.pins.contains(&pin) => true,
        _ => net.is_some_and(|net| problem.nets.contains(net)),
    });
    let describe = |net: &Name| {
        let width = tab
            .view
            .analysis
            .width(net)
            .map(|width| format!(", {}", format_count(width, "bit")));
        let in_words = |trace: &SimulationTrace| {
            trace
                .get_voltage(net)
                .map(|it| it.to_string())
                .or_else(|| trace.get_value(net).map(|it| format_word(&it)))
        };
        let value = tab
            .trace()
            .and_then(in_words)
            .map(|value| format!(" = {value}"));
        format!(
            "{net}{}{}",
            value.unwrap_or_default(),
            width.unwrap_or_default()
        )
    };
    if let Some(text) = problem
        .map(|it| format!("{}.\n{}", it.message, it.remedy))
        .or_else(|| net.or(port.as_ref()).map(describe))
    {
        response.clone().on_hover_text_at_pointer(text);
    }
}
