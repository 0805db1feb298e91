//! What the pointer is in the middle of. Each gesture ends in at most one edit.

use std::sync::Arc;

use egui::text::{CCursor, CCursorRange};
use egui::{CursorIcon, Key, PointerButton, Rect, Response, TextEdit, Ui, vec2};

use super::{Camera, Canvas, selection_of};
use crate::elaboration::{BlockCatalog, Point};
use crate::gui::{Action, Command, Tab};
use crate::schematic::{
    Bounds, Edit, Feed, Form, Hit, InputPin, OutputPin, Part, PartId, Selection, Sheet, Spot,
    Symbol, Symbols, spot,
};

/// How near the pointer must come to a pin, in screen points.
const REACH: f32 = 7.0;

pub enum Gesture {
    Idle,
    Panning,
    Placing {
        form: Form,
        symbol: Arc<Symbol>,
    },
    Moving {
        from: Spot,
        by: Point,
    },
    Boxing {
        from: Spot,
    },
    /// From a pin: either dragged, or clicked and waiting for a second click.
    Wiring {
        from: Hit,
    },
    Sliding {
        wire: InputPin,
        segment: usize,
        to: Point,
    },
    Renaming {
        pin: OutputPin,
        text: String,
        is_new: bool,
    },
}

impl Gesture {
    pub fn placing(form: Form, catalog: &BlockCatalog) -> Self {
        Self::Placing {
            symbol: Symbols::new(catalog).of(&Part::sample(form.clone(), catalog)),
            form,
        }
    }

    pub fn renaming(pin: OutputPin, sheet: &Sheet) -> Self {
        Self::Renaming {
            pin,
            text: caption(&sheet[pin.0], pin.1),
            is_new: true,
        }
    }

    /// The edit that a drag has come to so far.
    pub(super) fn edit(&self, tab: &Tab) -> Option<Edit> {
        match *self {
            Self::Moving { by, .. } if by != Point::default() => {
                Some(Edit::Move(tab.selection.parts.clone(), by))
            }
            Self::Sliding { wire, segment, to } => Some(Edit::MoveSegment { wire, segment, to }),
            _ => None,
        }
    }

    /// What to do next, for the status bar.
    pub fn hint(&self) -> &'static str {
        match self {
            Self::Placing { .. } => "Click to place it. Hold Shift to place several. Esc cancels.",
            Self::Wiring { .. } => "End on a pin or a wire. Esc cancels.",
            Self::Renaming { .. } => "Enter confirms. Esc cancels.",
            Self::Idle => {
                "Type a block's name to add it. Drag from a pin to wire it. The wheel zooms; Space and drag pans."
            }
            _ => "Esc cancels.",
        }
    }
}

/// The top left corner of a symbol that is held by its middle.
pub(super) fn corner(symbol: &Symbol, pointer: Spot) -> Point {
    spot(
        pointer.x - symbol.size.x as f32 / 2.0,
        pointer.y - symbol.size.y as f32 / 2.0,
    )
    .nearest_point()
}

pub(super) fn hit(tab: &Tab, at: Spot, camera: Camera) -> Option<Hit> {
    tab.scene()
        .hit(tab.sheet(), at, (REACH / camera.scale).min(0.9))
}

pub(super) fn follow(
    ui: &Ui,
    response: &Response,
    canvas: &mut Canvas,
    tab: &Tab,
    hover: Option<Hit>,
    actions: &mut Vec<Action>,
) {
    let (adds, pans) = ui.input(|input| (input.modifiers.shift, input.key_down(Key::Space)));
    if response.drag_started_by(PointerButton::Primary)
        && matches!(canvas.gesture, Gesture::Idle | Gesture::Wiring { .. })
        && let Some(origin) = ui.input(|input| input.pointer.press_origin())
    {
        let from = canvas.lens().sheet(origin);
        canvas.gesture = if pans {
            // The pointer has already come some way before a press counts as a drag.
            canvas
                .camera
                .pan(response.interact_pointer_pos().unwrap_or(origin) - origin);
            Gesture::Panning
        } else {
            begin_drag(from, hit(tab, from, canvas.camera), adds, tab, actions)
        };
    }
    let pointer = canvas.focus();
    let is_released = response.drag_stopped_by(PointerButton::Primary);
    match &mut canvas.gesture {
        Gesture::Moving { from, by } => {
            *by = spot(pointer.x - from.x, pointer.y - from.y).nearest_point()
        }
        Gesture::Sliding { to, .. } => *to = pointer.nearest_point(),
        _ => {}
    }
    let is_over = match &canvas.gesture {
        Gesture::Idle => {
            canvas.gesture = click(response, tab, hover, adds, actions);
            false
        }
        Gesture::Placing { form, symbol } => {
            // The release may end a drag that began in the palette.
            let is_dropped =
                canvas.pointer.is_some() && ui.input(|input| input.pointer.primary_released());
            let is_placed = is_dropped
                || !ui.ctx().text_edit_focused() && ui.input(|input| input.key_pressed(Key::Enter));
            actions.extend(
                is_placed.then(|| Action::Edit(Edit::Add(form.clone(), corner(symbol, pointer)))),
            );
            is_placed && !adds || response.secondary_clicked()
        }
        Gesture::Wiring { from } if is_released || response.clicked() => {
            actions.extend(
                hover
                    .and_then(|to| connection(*from, to, tab))
                    .map(Action::Edit),
            );
            true
        }
        Gesture::Boxing { from } if is_released => {
            let boxed = tab.scene().within(Bounds::around([*from, pointer]));
            actions.push(Action::Select(if adds {
                combined(&tab.selection, &boxed)
            } else {
                boxed
            }));
            true
        }
        Gesture::Renaming { .. } => false,
        gesture => {
            actions.extend(gesture.edit(tab).filter(|_| is_released).map(Action::Edit));
            is_released
        }
    };
    if is_over {
        canvas.gesture = Gesture::Idle;
    }
    if canvas.pointer.is_some() {
        ui.ctx().set_cursor_icon(match (&canvas.gesture, hover) {
            (Gesture::Panning | Gesture::Moving { .. } | Gesture::Sliding { .. }, _) => {
                CursorIcon::Grabbing
            }
            _ if pans => CursorIcon::Grab,
            (Gesture::Wiring { .. }, _) | (_, Some(Hit::Input(_) | Hit::Output(_))) => {
                CursorIcon::Crosshair
            }
            _ => CursorIcon::Default,
        });
    }
}

fn combined(old: &Selection, new: &Selection) -> Selection {
    Selection {
        parts: &old.parts | &new.parts,
        wires: &old.wires | &new.wires,
    }
}

fn begin_drag(
    from: Spot,
    hit: Option<Hit>,
    adds: bool,
    tab: &Tab,
    actions: &mut Vec<Action>,
) -> Gesture {
    match hit.filter(|_| tab.lock().is_none()) {
        Some(pin @ (Hit::Input(_) | Hit::Output(_))) => Gesture::Wiring { from: pin },
        Some(Hit::Wire(wire, segment)) => Gesture::Sliding {
            wire,
            segment,
            to: from.nearest_point(),
        },
        Some(Hit::Part(id)) => {
            if !tab.selection.parts.contains(&id) {
                let part = Selection::of([id]);
                actions.push(Action::Select(if adds {
                    combined(&tab.selection, &part)
                } else {
                    part
                }));
            }
            Gesture::Moving {
                from,
                by: Point::default(),
            }
        }
        None => Gesture::Boxing { from },
    }
}

fn click(
    response: &Response,
    tab: &Tab,
    hover: Option<Hit>,
    adds: bool,
    actions: &mut Vec<Action>,
) -> Gesture {
    let (clicked, old) = (selection_of(hover, tab), &tab.selection);
    if response.secondary_clicked() && (clicked.is_empty() || combined(old, &clicked) != *old) {
        actions.push(Action::Select(clicked));
        return Gesture::Idle;
    } else if !response.clicked() {
        return Gesture::Idle;
    }
    let toggled = Selection {
        parts: &old.parts ^ &clicked.parts,
        wires: &old.wires ^ &clicked.wires,
    };
    let is_second_click = response.double_clicked() && clicked == *old;
    actions.push(Action::Select(if adds { toggled } else { clicked }));
    match hover {
        _ if adds => {}
        Some(Hit::Part(id)) if let Some(poke) = poke(id, tab) => actions.push(poke),
        Some(Hit::Part(id)) if is_second_click && tab.has_inside(id) => {
            actions.push(Action::Enter(id))
        }
        Some(Hit::Part(_) | Hit::Wire(..)) if is_second_click => {
            actions.push(Action::Command(Command::Rename))
        }
        Some(from @ (Hit::Input(_) | Hit::Output(_))) if tab.lock().is_none() => {
            return Gesture::Wiring { from };
        }
        _ => {}
    }
    Gesture::Idle
}

/// While simulating, a click on an input counts it up by one, and so flips a single bit.
fn poke(id: PartId, tab: &Tab) -> Option<Action> {
    let name = Some(&tab.sheet()[id])
        .filter(|part| matches!(part.form, Form::Input(_)))?
        .name();
    let next = tab.trace()?.get_value(name)? + 1_u8;
    let fits = next.bits() <= tab.view.analysis.width(name)? as u64;
    Some(Action::SetInput(
        name.into(),
        if fits { next.to_string() } else { "0".into() },
    ))
}

/// A wire may end on a pin, on another wire, or anywhere on a part, which then offers its likeliest pin.
fn connection(from: Hit, to: Hit, tab: &Tab) -> Option<Edit> {
    let sheet = tab.sheet();
    let driver = |pin: InputPin| {
        tab.view
            .analysis
            .nets
            .get(sheet.input(pin)?.net()?)?
            .drivers
            .first()
            .copied()
    };
    // All pins of a junction are on one dot, so a drain that is led there takes a free input.
    let joining = |drain: OutputPin, id: PartId| {
        let free = sheet[id]
            .inputs
            .iter()
            .position(|input| input.feed == Feed::Open)?;
        sheet[id]
            .is_junction(&tab.view.catalog)
            .then_some(Edit::Connect(drain, InputPin(id, free)))
    };
    Some(match (from, to) {
        (Hit::Output(from), Hit::Input(to)) | (Hit::Input(to), Hit::Output(from)) => {
            Edit::Connect(from, to)
        }
        (Hit::Output(a), Hit::Output(b))
            if a != b
                && let Some(edit) = joining(a, b.0).or_else(|| joining(b, a.0)) =>
        {
            edit
        }
        (Hit::Output(a), Hit::Output(b)) if a != b => Edit::Merge(a, b),
        (Hit::Output(b), Hit::Wire(pin, _)) => Edit::Merge(driver(pin).filter(|a| *a != b)?, b),
        (Hit::Output(from), Hit::Part(id)) if id != from.0 => Edit::Connect(
            from,
            InputPin(
                id,
                sheet[id]
                    .inputs
                    .iter()
                    .position(|input| input.feed == Feed::Open)?,
            ),
        ),
        (Hit::Input(a), Hit::Input(b) | Hit::Wire(b, _)) if a != b => driver(b)
            .map(|from| Edit::Connect(from, a))
            .or_else(|| driver(a).map(|from| Edit::Connect(from, b)))?,
        (Hit::Input(to), Hit::Part(id)) if id != to.0 && !sheet[id].outputs.is_empty() => {
            Edit::Connect(OutputPin(id, 0), to)
        }
        _ => return None,
    })
}

/// The text of a part that can be typed over in place.
fn caption(part: &Part, output: usize) -> String {
    match &part.form {
        Form::Note(text) => text.clone(),
        Form::Tap if let Some(bits) = &part.inputs[0].bits => bits.to_string(),
        _ => part
            .outputs
            .get(output)
            .map_or(part.name(), |output| &output.net)
            .into(),
    }
}

fn recaptioned(part: &Part, pin: OutputPin, text: &str) -> Action {
    Action::edit_or_refuse(match &part.form {
        Form::Note(_) => Ok(Edit::SetForm(pin.0, Form::Note(text.into()))),
        Form::Tap if part.inputs[0].bits.is_some() => text
            .parse()
            .map(|bits| Edit::SetBits(InputPin(pin.0, 0), Some(bits))),
        _ => Ok(Edit::Rename(pin, text.trim().into())),
    })
}

pub(super) fn rename_box(ui: &mut Ui, canvas: &mut Canvas, tab: &Tab, actions: &mut Vec<Action>) {
    let lens = canvas.lens();
    let Gesture::Renaming { pin, text, is_new } = &mut canvas.gesture else {
        return;
    };
    let (Some(part), Some(figure)) = (tab.sheet().part(pin.0), tab.scene().figure(pin.0)) else {
        return;
    };
    let over = lens.screen_rect(figure.placed.bounds());
    let rect = Rect::from_center_size(over.center(), vec2(over.width().max(130.0), 24.0));
    let edit = if text.contains('\n') {
        TextEdit::multiline(text)
    } else {
        TextEdit::singleline(text)
    };
    let response = ui.place(rect, edit.id_salt("rename"));
    ui.ctx()
        .accesskit_node_builder(response.id, |node| node.set_label("New name"));
    if std::mem::take(is_new) {
        response.request_focus();
        let mut state = TextEdit::load_state(ui.ctx(), response.id).unwrap_or_default();
        state.cursor.set_char_range(Some(CCursorRange::two(
            CCursor::new(0),
            CCursor::new(text.chars().count()),
        )));
        state.store(ui.ctx(), response.id);
    } else if !response.has_focus() {
        let is_cancelled = ui.input(|input| input.key_pressed(Key::Escape));
        actions.extend(
            (!is_cancelled && *text != caption(part, pin.1)).then(|| recaptioned(part, *pin, text)),
        );
        canvas.gesture = Gesture::Idle;
    }
}
