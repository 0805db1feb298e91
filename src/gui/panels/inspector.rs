//! The settings of what is selected, or of the sheet when nothing is.

use egui::{Button, Role, ScrollArea, Ui};
use itertools::Itertools;

use crate::base::format_count;
use crate::elaboration::{Parameter, PortDecl, WireExpr};
use crate::expression::{Expr, SyntaxError};
use crate::gui::implement::derivation;
use crate::gui::theme::GAP;
use crate::gui::widgets::{self, field, paragraph_field, section};
use crate::gui::{Action, Command, Tab, icons};
use crate::schematic::{
    BlockUse, Edit, Feed, Form, Input, InputPin, OutputPin, Part, PartId, Selection,
};
use crate::simulation::parse_word;

const MAX_INPUTS: usize = 256;
/// A part or a net with more pins lists only the first.
const MAX_LISTED: usize = 40;

struct Inspector<'a> {
    tab: &'a Tab,
    actions: &'a mut Vec<Action>,
}

pub fn show(ui: &mut Ui, tab: &Tab, actions: &mut Vec<Action>) {
    let (mut inspector, selection) = (Inspector { tab, actions }, &tab.selection);
    ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        ui.add_space(GAP);
        ui.push_id(
            (tab.id, selection.parts.first(), selection.wires.first()),
            |ui| match (selection.only_part(), selection.wires.first()) {
                (Some(id), None) => inspector.part(ui, id, &tab.sheet()[id]),
                (None, Some(pin)) if selection.parts.is_empty() && selection.wires.len() == 1 => {
                    inspector.wire(ui, *pin)
                }
                _ if selection.is_empty() => inspector.sheet(ui),
                _ => {
                    ui.heading(format_count(
                        selection.parts.len() + selection.wires.len(),
                        "item",
                    ));
                    inspector.commands(
                        ui,
                        &[
                            Command::Fold,
                            Command::Lock,
                            Command::MakeBlock,
                            Command::TruthTable,
                            Command::Duplicate,
                            Command::Delete,
                        ],
                    );
                }
            },
        );
    });
}

/// Nothing, if the text is empty.
fn optional<T: std::str::FromStr>(text: &str) -> Result<Option<T>, T::Err> {
    Some(text.trim())
        .filter(|text| !text.is_empty())
        .map(str::parse)
        .transpose()
}

fn shown(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

impl Inspector<'_> {
    /// A field whose text, once changed, makes an edit.
    fn setting(
        &mut self,
        ui: &mut Ui,
        label: &str,
        current: &str,
        hint: &str,
        edit: impl FnOnce(&str) -> Result<Edit, SyntaxError>,
    ) {
        let typed = ui
            .add_enabled_ui(self.tab.lock().is_none(), |ui| {
                field(ui, label, current, hint)
            })
            .inner;
        self.actions.extend(typed.map(|text| {
            Action::edit_or_refuse(edit(&text).map_err(|error| format!("{label}: {error}")))
        }));
    }

    fn commands(&mut self, ui: &mut Ui, commands: &[Command]) {
        ui.add_space(GAP);
        for command in commands
            .iter()
            .filter(|command| command.applies(Some(self.tab)))
        {
            let text = format!("{}  {}", command.entry().icon, command.entry().name);
            self.actions.extend(
                widgets::row(ui, false, &text, &command.keys(ui.ctx()))
                    .clicked()
                    .then_some(Action::Command(*command)),
            );
        }
    }

    fn link(&mut self, ui: &mut Ui, id: PartId, text: &str, detail: &str) {
        let response = ui
            .push_id(id, |ui| widgets::row(ui, false, text, detail))
            .inner;
        self.actions.extend(
            response
                .clicked()
                .then(|| Action::Reveal(Selection::of([id]))),
        );
    }

    fn sheet(&mut self, ui: &mut Ui) {
        let (sheet, header) = (self.tab.sheet(), &self.tab.sheet().header);
        let changed = |name: &str, about: &str, parameters: Vec<Parameter>| Edit::SetHeader {
            name: name.trim().into(),
            about: about.into(),
            parameters,
        };
        ui.heading("Sheet");
        self.setting(ui, "Name", &header.name, "", |name| {
            Ok(changed(name, &header.about, header.parameters.clone()))
        });
        ui.add_enabled_ui(self.tab.lock().is_none(), |ui| {
            let about = paragraph_field(ui, "About", &header.about, "What it does");
            self.actions.extend(about.map(|about| {
                Action::Edit(changed(&header.name, &about, header.parameters.clone()))
            }));
            if let Some(text) = paragraph_field(
                ui,
                "Parameters",
                &header.parameters.iter().join("\n"),
                "One to a line, like width = 8",
            ) {
                let parameters = text
                    .lines()
                    .filter_map(|line| optional(line).transpose())
                    .collect::<Result<_, SyntaxError>>();
                self.actions.push(Action::edit_or_refuse(
                    parameters.map(|it| changed(&header.name, &header.about, it)),
                ));
            }
        });
        let rules = header
            .guard
            .iter()
            .map(|it| format!("needs {it}"))
            .chain(sheet.lets.iter().map(ToString::to_string));
        rules
            .chain(
                header
                    .cases
                    .iter()
                    .map(|case| format!("has a case for {}", case.when)),
            )
            .for_each(|line| _ = ui.weak(line));
        ui.spacing_mut().item_spacing.y = 0.0;
        let ports = [
            ("Inputs", sheet.input_ports().collect_vec()),
            ("Outputs", sheet.output_ports().collect_vec()),
        ];
        for (title, ports) in ports.into_iter().filter(|(_, ports)| !ports.is_empty()) {
            section(ui, title);
            for (index, (id, port)) in ports.iter().enumerate().take(MAX_LISTED) {
                self.port(
                    ui,
                    *id,
                    port,
                    index.checked_sub(1).map(|above| ports[above].0),
                );
            }
            if ports.len() > MAX_LISTED {
                ui.weak(format!("and {} more", ports.len() - MAX_LISTED));
            }
        }
    }

    fn port(&mut self, ui: &mut Ui, id: PartId, port: &PortDecl, above: Option<PartId>) {
        ui.horizontal(|ui| {
            ui.spacing_mut().item_spacing.x = 0.0;
            let (above, name) = (
                above.filter(|_| self.tab.lock().is_none()),
                format!("Move {} up", port.name),
            );
            let response =
                ui.add_enabled(above.is_some(), Button::selectable(false, icons::ARROW_UP));
            if widgets::named(response, Role::Button, &name)
                .on_hover_text(&name)
                .clicked()
            {
                self.actions
                    .extend(above.map(|above| Action::Edit(Edit::SwapPorts(above, id))));
            }
            self.link(ui, id, &port.name, &port.width.to_string());
        });
    }

    fn part(&mut self, ui: &mut Ui, id: PartId, part: &Part) {
        ui.add(egui::Label::new(egui::RichText::new(part.form.type_name()).heading()).truncate());
        let about = self
            .tab
            .view
            .stock
            .iter()
            .find(|stock| stock.name == part.form.type_name());
        about
            .iter()
            .filter(|stock| !stock.about.is_empty())
            .for_each(|stock| _ = ui.weak(&stock.about));
        ui.add_space(GAP / 2.0);
        if part.form.is_port() {
            self.setting(ui, "Name", part.name(), "", |name| {
                Ok(Edit::Rename(OutputPin(id, 0), name.trim().into()))
            });
        }
        derivation::origin(ui, self.tab, id, self.actions);
        self.form(ui, id, part);
        if part.form.is_variadic(&self.tab.view.catalog) {
            self.setting(ui, "Inputs", &part.inputs.len().to_string(), "", |text| {
                let count = text
                    .trim()
                    .parse()
                    .ok()
                    .filter(|count| (1..=MAX_INPUTS).contains(count));
                count
                    .map(|count| Edit::SetInputCount(id, count))
                    .ok_or_else(|| SyntaxError(format!("expected 1 to {MAX_INPUTS}")))
            });
        }
        if matches!(part.form, Form::Note(_)) {
            return;
        }
        self.pins(ui, id, part);
        if matches!(part.form, Form::Block(_)) {
            self.commands(ui, &[Command::Alternatives, Command::Lock]);
        }
        if matches!(&part.form, Form::Block(block) if block.count.is_some()) {
            self.commands(ui, &[Command::Unfold]);
        }
        let commands = [
            Command::Enter,
            Command::Replace,
            Command::FanIn,
            Command::FanOut,
        ];
        self.commands(ui, &commands[usize::from(!self.tab.has_inside(id))..]);
    }

    fn form(&mut self, ui: &mut Ui, id: PartId, part: &Part) {
        let set = |form| Edit::SetForm(id, form);
        match &part.form {
            Form::Input(width) => self.setting(ui, "Width", &width.to_string(), "", |text| {
                Ok(set(Form::Input(text.parse()?)))
            }),
            Form::Output(port) => self.setting(ui, "Width", &port.width.to_string(), "", |text| {
                Ok(set(Form::Output(PortDecl {
                    width: text.parse()?,
                    ..port.clone()
                })))
            }),
            Form::Block(block) => self.block(ui, id, part, block),
            Form::Tap => self.bits(ui, InputPin(id, 0), &part.inputs[0]),
            Form::Join => {}
            Form::Formula {
                wire: wire @ (WireExpr::Constant(_) | WireExpr::Number { .. }),
                ..
            } => {
                let (value, width) = match wire.clone() {
                    WireExpr::Number { value, width } => (value, width),
                    other => (
                        Expr::Int((other == WireExpr::Constant(true)).into()),
                        Expr::Int(1),
                    ),
                };
                let number = |value, width| set(Form::formula(WireExpr::Number { value, width }));
                self.setting(ui, "Value", &value.to_string(), "", |text| {
                    // A number that is typed gets the bits that it needs.
                    let needed = parse_word(text).map_or(0, |word| word.bits() as i64);
                    let width = if let Expr::Int(width) = width {
                        Expr::Int(width.max(needed))
                    } else {
                        width.clone()
                    };
                    Ok(number(text.parse()?, width))
                });
                self.setting(ui, "Width", &width.to_string(), "", |text| {
                    Ok(number(value, text.parse()?))
                });
            }
            Form::Formula { wire, .. } => {
                self.setting(ui, "Wiring", &wire.to_string(), "", |text| {
                    Ok(set(Form::formula(text.parse()?)))
                })
            }
            Form::Note(text) => self.actions.extend(
                paragraph_field(ui, "Text", text, "")
                    .map(|text| Action::Edit(set(Form::Note(text)))),
            ),
        }
    }

    fn block(&mut self, ui: &mut Ui, id: PartId, part: &Part, block: &BlockUse) {
        let view = &self.tab.view;
        self.setting(ui, "Copies", &shown(block.count.as_ref()), "1", |text| {
            Ok(Edit::SetForm(
                id,
                Form::Block(BlockUse {
                    count: optional(text)?,
                    ..block.clone()
                }),
            ))
        });
        let values = view
            .analysis
            .block_settings(part, &view.catalog)
            .unwrap_or_default();
        let declared = view
            .catalog
            .get_definition(&block.name)
            .into_iter()
            .flat_map(|it| &it.parameters)
            .map(|it| &it.name);
        for name in declared
            .chain(block.parameters.iter().map(|(name, _)| name))
            .unique()
        {
            let given = shown(
                block
                    .parameters
                    .iter()
                    .find(|(known, _)| known == name)
                    .map(|(_, value)| value),
            );
            let inferred = shown(
                values
                    .iter()
                    .find(|(known, _)| known == name)
                    .map(|(_, value)| format!("{value} (automatic)")),
            );
            self.setting(ui, name, &given, &inferred, |text| {
                let mut block = block.clone();
                block.parameters.retain(|(known, _)| known != name);
                block
                    .parameters
                    .extend(optional(text)?.map(|value| (name.clone(), value)));
                Ok(Edit::SetForm(id, Form::Block(block)))
            });
        }
    }

    fn pins(&mut self, ui: &mut Ui, id: PartId, part: &Part) {
        let catalog = &self.tab.view.catalog;
        if !part.inputs.is_empty() {
            section(ui, "Reads");
        }
        for (index, (input, name)) in part
            .inputs
            .iter()
            .zip(part.input_names(catalog))
            .enumerate()
            .take(MAX_LISTED)
        {
            let name = if part.form.is_port() { "Net" } else { &name };
            ui.push_id(("input", index), |ui| {
                self.input(ui, InputPin(id, index), input, name)
            });
        }
        if !part.form.is_port() && !part.outputs.is_empty() {
            section(ui, "Drives");
            for (index, (output, name)) in part
                .outputs
                .iter()
                .zip(part.output_names(catalog))
                .enumerate()
                .take(MAX_LISTED)
            {
                let rename =
                    |text: &str| Ok(Edit::Rename(OutputPin(id, index), text.trim().into()));
                ui.push_id(("output", index), |ui| {
                    self.setting(ui, &name, &output.net, "", rename)
                });
            }
        }
    }

    /// An input may be typed as a net, some bits of one, or a constant.
    fn input(&mut self, ui: &mut Ui, pin: InputPin, input: &Input, name: &str) {
        let current = shown((input.feed != Feed::Open).then(|| input.wire()));
        self.setting(ui, name, &current, "net, net[3:0], 0 or 1", |text| {
            Ok(Edit::SetInput(
                pin,
                optional(text)?.unwrap_or(WireExpr::Unconnected),
            ))
        });
        let mut each = input.each;
        if matches!(&self.tab.sheet()[pin.0].form, Form::Block(block) if block.count.is_some())
            && widgets::labeled(ui, "", |ui| ui.checkbox(&mut each, "one share each")).changed()
        {
            self.actions.push(Action::Edit(Edit::SetEach(pin, each)));
        }
    }

    fn bits(&mut self, ui: &mut Ui, pin: InputPin, input: &Input) {
        self.setting(
            ui,
            "Bits",
            &shown(input.bits.as_ref()),
            "all, or like [7:4]",
            |text| Ok(Edit::SetBits(pin, optional(text)?)),
        );
    }

    fn wire(&mut self, ui: &mut Ui, pin: InputPin) {
        let (sheet, analysis) = (self.tab.sheet(), &self.tab.view.analysis);
        let input = &sheet[pin.0].inputs[pin.1];
        ui.heading("Wire");
        let Some((net, pins)) = input.net().and_then(|net| analysis.nets.get_key_value(net)) else {
            return self.input(ui, pin, input, "Value");
        };
        ui.weak(
            analysis
                .width(net)
                .map_or("The net's width is not known yet.".into(), |width| {
                    format!("The net has {}.", format_count(width, "bit"))
                }),
        );
        if let Some(driver) = pins.drivers.first() {
            self.setting(ui, "Net", net, "", |name| {
                Ok(Edit::Rename(*driver, name.trim().into()))
            });
        }
        self.bits(ui, pin, input);
        self.commands(
            ui,
            &[Command::ToggleLabel, Command::GoToDriver, Command::FanIn],
        );
        let ends = [
            (
                "Driven by",
                pins.drivers.iter().map(|pin| pin.0).collect_vec(),
            ),
            (
                "Read by",
                pins.readers.iter().map(|pin| pin.0).dedup().collect(),
            ),
        ];
        for (title, parts) in ends {
            section(ui, title);
            parts
                .iter()
                .take(MAX_LISTED)
                .for_each(|id| self.link(ui, *id, sheet[*id].name(), sheet[*id].form.type_name()));
        }
    }
}
