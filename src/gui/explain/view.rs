//! The dialog: the tree and the justification on the left, and the outlined schematic on the right.

use egui::{
    Align, Align2, Color32, FontId, Label, Layout, RichText, Role, ScrollArea, Stroke, StrokeKind,
    Ui, vec2,
};
use itertools::Itertools;

use super::drawing::Owner;
use super::{ExplainAction, Reading};
use crate::base::format_count;
use crate::gui::canvas::Brush;
use crate::gui::dialogs::Dialog;
use crate::gui::theme::{GAP, RADIUS, Tokens};
use crate::gui::widgets;
use crate::gui::{Action, icons};
use crate::passes::recognition::format_concatenation;
use crate::schematic::{Figure, Ink};

const SIDE_WIDTH: f32 = 340.0;
const DETAIL_HEIGHT: f32 = 230.0;
const INDENT: f32 = 16.0;
/// More outlines than this would hide the gates, which then show their blocks by color alone.
const MAX_OUTLINES: usize = 48;
const MAX_WASHED: usize = 3000;
const MAX_RUNS: usize = 8;
const LABEL_SIZE: f32 = 12.0;
const UNEXPLAINED: &str = "Unexplained";

impl Reading {
    pub fn show(&mut self, ui: &mut Ui, actions: &mut Vec<Action>) {
        let mut own = Vec::new();
        ui.horizontal(|ui| {
            ui.heading(format!(
                "The blocks in {}",
                self.tree.explanation.netlist.name()
            ));
            ui.weak(self.tree.explanation.format_summary());
        });
        let height = Dialog::tall_body(ui);
        ui.horizontal_top(|ui| {
            ui.allocate_ui_with_layout(
                vec2(SIDE_WIDTH, height),
                Layout::top_down(Align::Min),
                |ui| {
                    ui.set_min_size(vec2(SIDE_WIDTH, height));
                    self.list(ui, height - DETAIL_HEIGHT, &mut own);
                    ui.separator();
                    ScrollArea::vertical()
                        .id_salt("detail")
                        .max_height(DETAIL_HEIGHT - 3.0 * GAP)
                        .show(ui, |ui| self.detail(ui));
                },
            );
            self.picture(ui, height, &mut own);
        });
        ui.horizontal(|ui| {
            for (text, shows_blocks) in [("Gates", false), ("Blocks", true)] {
                let button = ui.selectable_label(self.shows_blocks == shows_blocks, text);
                own.extend(
                    widgets::named(button, Role::Button, text)
                        .clicked()
                        .then_some(ExplainAction::ShowBlocks(shows_blocks)),
                );
            }
            ui.weak(match self.drawing().picture.is_closed {
                true => "A circuit this large is drawn as one block.",
                false => "Click a part for its justification. Drag to pan, scroll to zoom, double-click to fit.",
            });
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                let opens = widgets::primary_button(ui, "Open as Design").clicked();
                own.extend(opens.then_some(ExplainAction::OpenAsDesign));
                actions.extend((ui.button("Close").clicked() || opens).then_some(Action::CloseDialog));
            });
        });
        actions.extend(own.into_iter().map(Action::Explain));
    }

    fn color(&self, owner: Owner, tokens: &Tokens) -> Color32 {
        let Owner::Row(row) = owner else {
            return tokens.warning;
        };
        tokens.pairs[self
            .tree
            .lineage(row)
            .map(|it| self.tree.rows[it].index + 1)
            .sum::<usize>()
            % tokens.pairs.len()]
    }

    fn list(&self, ui: &mut Ui, height: f32, actions: &mut Vec<ExplainAction>) {
        let (tokens, unexplained) = (Tokens::of(ui), self.tree.explanation.unexplained_gate_count);
        let rows = (unexplained > 0).then_some(Owner::Unexplained).into_iter();
        let rows = rows
            .chain(self.visible_rows().into_iter().map(Owner::Row))
            .collect_vec();
        let area = ScrollArea::vertical()
            .id_salt("tree")
            .max_height(height)
            .min_scrolled_height(height)
            .auto_shrink(false);
        area.show_rows(ui, ui.spacing().interact_size.y, rows.len(), |ui, range| {
            for owner in rows[range].iter().copied() {
                ui.horizontal(|ui| {
                    ui.spacing_mut().item_spacing.x = 2.0;
                    let color = self.color(owner, &tokens);
                    let (title, gates) = match owner {
                        Owner::Unexplained => {
                            ui.add_sized(
                                [1.5 * INDENT, INDENT],
                                Label::new(RichText::new(icons::WARNING).color(color)),
                            );
                            (UNEXPLAINED.into(), unexplained)
                        }
                        Owner::Row(row) => {
                            let block = self.tree.finding(row);
                            ui.add_space(INDENT * (self.tree.lineage(row).count() - 1) as f32);
                            let (icon, verb) = if self.is_unfolded[row] {
                                (icons::CARET_DOWN, "Fold")
                            } else {
                                (icons::CARET_RIGHT, "Unfold")
                            };
                            let caret =
                                egui::Button::new(RichText::new(icon).color(color)).frame(false);
                            let caret = ui.add_sized([1.5 * INDENT, INDENT], caret);
                            let caret = widgets::named(
                                caret,
                                Role::Button,
                                &format!("{verb} {}", block.format_title()),
                            );
                            actions.extend(caret.clicked().then_some(ExplainAction::Toggle(row)));
                            (block.format_title(), block.gates.len())
                        }
                    };
                    let line = widgets::row(
                        ui,
                        self.selected == Some(owner),
                        &title,
                        &format_count(gates, "gate"),
                    );
                    actions.extend(line.clicked().then_some(ExplainAction::Select {
                        owner,
                        reveals: true,
                    }));
                });
            }
        });
    }

    fn detail(&self, ui: &mut Ui) {
        let explanation = &self.tree.explanation;
        match self.selected {
            None => _ = ui.weak("No block was found."),
            Some(Owner::Unexplained) => {
                ui.label("These gates are not proved to be any block that the libraries have.");
                widgets::fact(
                    ui,
                    "They drive",
                    &explanation
                        .list_unexplained_nets()
                        .iter()
                        .take(4 * MAX_RUNS)
                        .join(", "),
                );
            }
            Some(Owner::Row(row)) => {
                let block = self.tree.finding(row);
                widgets::badge(
                    ui,
                    icons::CHECK_CIRCLE,
                    &block.format_title(),
                    Tokens::of(ui).good,
                );
                ui.label(block.format_justification());
                for (pin, nets) in explanation.list_connections(block).into_iter().flatten() {
                    widgets::fact(ui, &pin, &format_concatenation(&nets, MAX_RUNS));
                }
                widgets::fact(ui, "Within it", &block.format_child_counts());
            }
        }
    }

    fn picture(&mut self, ui: &mut Ui, height: f32, actions: &mut Vec<ExplainAction>) {
        let (size, drawing) = (vec2(ui.available_width(), height), self.drawing());
        let (response, mut brush) = drawing.canvas.viewer(
            ui,
            size,
            "Explained circuit",
            drawing.picture.scene.bounds.grown(2.0),
        );
        let (drawing, tokens) = (
            if self.shows_blocks {
                &self.blocks
            } else {
                &self.gates
            },
            brush.tokens,
        );
        let (scene, visible) = (&drawing.picture.scene, brush.lens.visible());
        let owner = |figure: &Figure| match *drawing.owners.get(&figure.part)? {
            Owner::Row(row) => Some(Owner::Row(self.shown_as(row))),
            Owner::Unexplained => Some(Owner::Unexplained),
        };
        let is_selected = |figure: &&Figure| match (drawing.owners.get(&figure.part), self.selected)
        {
            (Some(Owner::Row(row)), Some(Owner::Row(selected))) => {
                self.tree.lineage(*row).contains(&selected)
            }
            (Some(Owner::Unexplained), _) => true,
            _ => false,
        };
        for figure in scene
            .figures
            .iter()
            .filter(|it| it.bounds.intersects(visible))
            .filter(is_selected)
            .take(MAX_WASHED)
        {
            owner(figure)
                .into_iter()
                .for_each(|owner| brush.wash(figure.placed.bounds(), self.color(owner, &tokens)));
        }
        brush.scene(
            scene,
            |_| None,
            |figure| owner(figure).map(|owner| self.color(owner, &tokens)),
        );
        brush.flush();
        // A folded block that is drawn as one needs no outline.
        let rows = self
            .visible_rows()
            .into_iter()
            .filter(|row| !self.shows_blocks || self.is_unfolded[*row]);
        let rows = rows
            .filter(|row| drawing.region(Owner::Row(*row)).intersects(visible))
            .collect_vec();
        let is_crowded = rows.len() > MAX_OUTLINES;
        let is_outlined = |row: &usize| {
            !is_crowded
                || self.tree.finding(*row).is_word_level
                || self.selected == Some(Owner::Row(*row))
        };
        rows.into_iter()
            .filter(is_outlined)
            .take(MAX_OUTLINES)
            .for_each(|row| self.outline(&brush, row));
        let clicked = response
            .interact_pointer_pos()
            .filter(|_| response.clicked())
            .map(|at| brush.lens.sheet(at));
        let figure = clicked.and_then(|at| {
            scene
                .figures
                .iter()
                .find(|figure| figure.placed.bounds().contains(at))
        });
        actions.extend(figure.and_then(owner).map(|owner| ExplainAction::Select {
            owner,
            reveals: false,
        }));
    }

    fn outline(&self, brush: &Brush, row: usize) {
        let (drawing, owner) = (
            if self.shows_blocks {
                &self.blocks
            } else {
                &self.gates
            },
            Owner::Row(row),
        );
        let (color, is_selected) = (
            self.color(owner, &brush.tokens),
            self.selected == Some(owner),
        );
        // An unfolded block stands clear of the outlines of its parts.
        let margin = if self.is_unfolded[row] {
            2.5 * GAP
        } else {
            0.5 * GAP
        };
        let rect = brush.lens.screen_rect(drawing.region(owner)).expand(margin);
        let stroke = Stroke::new(if is_selected { 2.5 } else { 1.0 }, color);
        brush
            .painter
            .rect_stroke(rect, RADIUS, stroke, StrokeKind::Outside);
        let name = self.tree.finding(row).type_name().to_owned();
        let text = brush
            .painter
            .layout_no_wrap(name, FontId::proportional(LABEL_SIZE), color);
        if is_selected || text.size().x < rect.width() {
            let corner = rect
                .left_top()
                .max(brush.lens.rect.left_top() + vec2(0.0, 1.5 * LABEL_SIZE));
            let plate =
                Align2::LEFT_BOTTOM.anchor_size(corner + vec2(RADIUS.into(), -2.0), text.size());
            brush
                .painter
                .rect_filled(plate, 0, brush.tokens.ink(Ink::Paper));
            brush.painter.galley(plate.min, text, color);
        }
    }
}
