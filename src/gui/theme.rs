//! Every color, font and spacing of the window, named for its role. The inks of a sheet are in `schematic`.

use std::sync::Arc;

use egui::{
    Color32, Context, CornerRadius, FontData, FontDefinitions, FontFamily, FontId, Stroke,
    TextStyle, Theme, Ui, vec2,
};

use crate::schematic::{Ink, Look};

pub const GAP: f32 = 8.0;
pub const RADIUS: u8 = 5;
pub const ICON_SIZE: f32 = 17.0;

#[derive(Clone, Copy)]
pub struct Tokens {
    look: Look,
    pub panel: Color32,
    pub raised: Color32,
    pub hover: Color32,
    pub border: Color32,
    pub grid: Color32,
    pub accent: Color32,
    pub on_accent: Color32,
    pub accent_wash: Color32,
    pub good: Color32,
    pub warning: Color32,
    pub error: Color32,
    /// A wire that carries 1.
    pub high: Color32,
    /// For parts that belong together. None looks like a verdict.
    pub pairs: [Color32; 5],
}

impl Tokens {
    fn new(look: Look) -> Self {
        let pick = |light: u32, dark: u32| {
            let [_, red, green, blue] =
                if look == Look::Light { light } else { dark }.to_be_bytes();
            Color32::from_rgb(red, green, blue)
        };
        Self {
            look,
            panel: pick(0xf2f4f7, 0x1e222a),
            raised: pick(0xffffff, 0x2a303b),
            hover: pick(0xe2e7ee, 0x343c49),
            border: pick(0xd3d9e2, 0x39414e),
            grid: pick(0xd0d6df, 0x303743),
            accent: pick(0x2f66d0, 0x6ea3ff),
            on_accent: pick(0xffffff, 0x0e1626),
            accent_wash: pick(0xd9e5fb, 0x27406b),
            good: pick(0x177a46, 0x58cf8f),
            warning: pick(0xa86400, 0xf0b04a),
            error: pick(0xc8302b, 0xff7b72),
            high: pick(0x0c9a4e, 0x45e08a),
            pairs: [
                pick(0x2f66d0, 0x6ea3ff),
                pick(0xb0379b, 0xf08ad9),
                pick(0x0b8a9e, 0x4fd0e3),
                pick(0x7445d6, 0xb397ff),
                pick(0x56708c, 0x9db4cc),
            ],
        }
    }

    pub fn of(ui: &Ui) -> Self {
        Self::new(if ui.visuals().dark_mode {
            Look::Dark
        } else {
            Look::Light
        })
    }

    pub fn ink(&self, ink: Ink) -> Color32 {
        let [red, green, blue] = ink.rgb(self.look);
        Color32::from_rgb(red, green, blue)
    }
}

pub fn install(context: &Context) {
    let mut fonts = FontDefinitions::default();
    fonts.font_data.insert(
        "Phosphor".into(),
        Arc::new(FontData::from_static(include_bytes!(
            "../../assets/Phosphor.ttf"
        ))),
    );
    // Hack has the arrows and signs that the text font lacks.
    fonts
        .families
        .entry(FontFamily::Proportional)
        .or_default()
        .splice(1..1, ["Phosphor".into(), "Hack".into()]);
    context.set_fonts(fonts);
    context.options_mut(|options| options.zoom_with_keyboard = false);
    for (theme, look) in [(Theme::Light, Look::Light), (Theme::Dark, Look::Dark)] {
        context.style_mut_of(theme, |style| apply(style, &Tokens::new(look)));
    }
}

fn apply(style: &mut egui::Style, tokens: &Tokens) {
    let sizes = [
        (TextStyle::Small, 11.5),
        (TextStyle::Body, 13.5),
        (TextStyle::Button, 13.5),
        (TextStyle::Heading, 18.0),
    ];
    style
        .text_styles
        .extend(sizes.map(|(role, size)| (role, FontId::proportional(size))));
    (style.spacing.item_spacing, style.spacing.button_padding) = (vec2(GAP, 5.0), vec2(7.0, 3.0));
    style.spacing.interact_size.y = 22.0;
    style.interaction.selectable_labels = false;
    let (visuals, border, text) = (
        &mut style.visuals,
        Stroke::new(1.0, tokens.border),
        tokens.ink(Ink::Text),
    );
    (
        visuals.panel_fill,
        visuals.window_fill,
        visuals.window_stroke,
    ) = (tokens.panel, tokens.panel, border);
    (visuals.extreme_bg_color, visuals.faint_bg_color) = (tokens.ink(Ink::Paper), tokens.raised);
    (visuals.selection.bg_fill, visuals.selection.stroke) =
        (tokens.accent_wash, Stroke::new(1.0, text));
    (visuals.weak_text_color, visuals.hyperlink_color) =
        (Some(tokens.ink(Ink::Faint)), tokens.accent);
    let widgets = &mut visuals.widgets;
    for (state, fill) in [
        (&mut widgets.noninteractive, tokens.panel),
        (&mut widgets.inactive, tokens.raised),
        (&mut widgets.hovered, tokens.hover),
        (&mut widgets.open, tokens.hover),
        (&mut widgets.active, tokens.accent_wash),
    ] {
        (
            state.bg_fill,
            state.weak_bg_fill,
            state.bg_stroke,
            state.fg_stroke.color,
        ) = (fill, fill, border, text);
        (state.corner_radius, state.expansion) = (CornerRadius::same(RADIUS), 0.0);
    }
}
