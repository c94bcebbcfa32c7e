use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
use ratatui_image::picker::Picker;

use super::*;
use crate::{
    domain::{FaultKind, StepEdit},
    protocol::{PageInput, PagePart},
};

pub fn view() -> Value {
    let item = |spot: u64, kind: &str, text: &str, breaks: u8| json!({"spot": [spot], "kind": kind, "text": text, "breaks": breaks});
    let mut items = json!([
        item(1, "text", "Kettle", 0),
        item(2, "text", "$29.00", 2),
        item(3, "text", "$24.50", 0),
        item(4, "link", "Reviews", 1),
        item(5, "choice", "Colour", 2),
        item(6, "unchecked", "Gift wrap", 0),
        item(7, "password", "Password", 1),
        item(8, "button", "Buy", 0),
    ]);
    (items[0]["heading"], items[1]["struck"], items[4]["value"], items[4]["options"]) =
        (json!(true), json!(true), json!("Steel"), json!(["Steel", "Black"]));
    json!({"digest": "d", "url": "https://shop.example/kettle", "title": "Kettle", "items": items, "size": [1280, 720], "tabs": 1, "takes_input": true})
}

fn look_in(effects: Vec<Effect>) -> Option<Command> {
    effects.into_iter().find_map(|effect| match effect {
        Effect::Request(command) if matches!(*command, Command::Look { .. }) => Some(*command),
        _ => None,
    })
}

/// With the look that is then under way.
pub fn showing(view: Value) -> (Ui, Command) {
    let mut ui = Ui::new();
    let open = ui.command("shop.example/kettle\n");
    let look = look_in(ui.reply(open, json!({"page": id(9)}))).unwrap();
    let next = look_in(ui.reply(look, json!({"view": view}))).unwrap();
    (ui, next)
}

fn touch(gesture: PageInput) -> Command {
    Command::Touch { page: 9.into(), gesture }
}

fn click(ui: &mut Ui, column: u16, row: u16) -> Vec<Effect> {
    ui.screen();
    ui.0.update(Input::Mouse(MouseEvent {
        kind: MouseEventKind::Down(MouseButton::Left),
        column,
        row,
        modifiers: KeyModifiers::NONE,
    }))
}

#[test]
fn letters_and_the_mouse_click_type_and_choose() {
    let (mut ui, _) = showing(view());
    ui.snapshot("page");
    assert_eq!(click(&mut ui, 4, 5)[0], Effect::Request(Box::new(touch(PageInput::Click(vec![4])))));
    ui.keys("f");
    ui.snapshot("page_hints");
    ui.keys("s");
    ui.snapshot("page_choice");
    assert_eq!(ui.command("bl\n"), touch(PageInput::Choose { spot: vec![5], option: 1 }));
    ui.keys("ffsesame");
    ui.snapshot("page_password");
    assert_eq!(ui.command("\n"), touch(PageInput::Type(vec![(vec![7], "sesame".to_owned().into())])));
}

#[test]
fn a_pick_or_a_request_without_an_address_means_the_page() {
    let part = |command| {
        if let Command::Propose(brief) | Command::Chat(brief) = command {
            brief.from_page.unwrap().part
        } else {
            panic!()
        }
    };
    assert!(matches!(part(showing(view()).0.command("pd")), PagePart::Picked(pick) if pick.spot == [3]));
    assert_eq!(part(showing(view()).0.command("wit changes\n")), PagePart::AsItStands);
}

#[test]
fn steps_show_live_and_can_be_changed() {
    let step = |id: u32, recorded_action: Value, name: &str, note: &str| json!({"id": id, "tab": 0, "deed": recorded_action, "element": {"name": name}, "note": note});
    let mut recording = view();
    recording["steps"] = json!([
        step(1, json!("password"), "Password", ""),
        step(2, json!("click"), "Buy", "only if cheap"),
        step(3, json!("read"), "$24.50", "")
    ]);
    let (mut ui, _) = showing(recording);
    ui.keys("sk");
    ui.snapshot("page_recording");
    let edit = |edit| Command::EditStep { page: 9.into(), step: 2, edit };
    assert_eq!(
        [ui.command("m"), ui.command("nthe total\n"), ui.command("d")],
        [StepEdit::ToggleRead, StepEdit::Note("the total".into()), StepEdit::Delete].map(edit)
    );
    ui.keys(":talk\n");
    assert_eq!(
        ui.0.update(Input::Heard(Ok("said".into()))),
        [Effect::Request(Box::new(edit(StepEdit::Note("said".into()))))]
    );
    ui.keys("^y");
    ui.snapshot("page_ending");
}

#[test]
fn a_dialog_of_the_page_and_a_hand_over_ask_the_user() {
    let mut asking = view();
    asking["dialog"] = json!({"message": "Really buy it?", "takes_text": false});
    let (mut ui, _) = showing(asking);
    ui.snapshot("page_dialog");
    assert_eq!(ui.command("\x1b"), touch(PageInput::AnswerDialog(None)));
    ui.event(
        json!({"questions": [{"id": id(7), "run": id(1), "task": "bank", "text": "Please sign in.", "page": id(1)}]}),
    );
    let look = look_in(ui.keys("^r")).unwrap();
    ui.reply(look, json!({"view": view()}));
    ui.snapshot("page_hand_over");
    assert!(matches!(ui.command("^y"), Command::Answer { .. }));
}

#[test]
fn no_frame_is_asked_for_until_the_last_is_painted() {
    let (mut ui, _) = showing(view());
    let look = look_in(ui.keys("v")).unwrap();
    assert_eq!(look_in(ui.0.update(Input::Tick)), None);
    let mut jpeg = std::io::Cursor::new(Vec::new());
    let stripes = image::RgbImage::from_fn(1280, 720, |_, y| image::Rgb([if y / 37 % 2 == 0 { 255 } else { 0 }; 3]));
    stripes.write_to(&mut jpeg, image::ImageFormat::Jpeg).unwrap();
    let mut framed = view();
    framed["picture"] = base64::Engine::encode(&base64::prelude::BASE64_STANDARD, jpeg.into_inner()).into();
    assert_eq!(look_in(ui.reply(look, json!({"view": framed}))), None);
    ui.screen();
    let painted = ui.0.picture.next_painting().unwrap().paint(&Picker::halfblocks());
    assert!(look_in(ui.0.update(Input::Painted(Box::new(painted)))).is_some());
    ui.snapshot("page_picture");
    let Effect::Request(command) = click(&mut ui, 37, 12).remove(0) else { panic!() };
    assert!(
        matches!(*command, Command::Touch { gesture: PageInput::ClickAt([x, y]), .. } if (x - 640.0).abs() < 30.0 && (y - 360.0).abs() < 30.0)
    );
}

#[test]
fn a_pages_dialog_waits_until_a_password_has_been_typed() {
    let ((mut ui, _), mut asking) = (showing(view()), view());
    ui.screen();
    let look = look_in(ui.keys("ff")).unwrap();
    ui.keys("open");
    asking["dialog"] = json!({"message": "Your name?", "takes_text": true});
    ui.reply(look, json!({"view": asking}));
    let typed = ui.commands(" sesame\n");
    assert_eq!(typed, [touch(PageInput::Type(vec![(vec![7], "open sesame".to_owned().into())]))]);
    ui.reply(typed[0].clone(), json!({"done": null}));
    assert!(ui.screen().contains("Your name?"));
}

#[test]
fn a_page_that_opens_late_is_not_taken_for_the_one_to_sign_in_on() {
    let mut ui = Ui::new();
    let slow = ui.command("https://slow.example/\n");
    ui.0.sign_in("bank".parse().unwrap(), "https://bank.example".parse().unwrap());
    let effects = ui.reply(slow, json!({"page": id(9)}));
    assert!(effects.contains(&Effect::Request(Box::new(Command::ClosePage { page: 9.into() }))));
    assert!(ui.0.page.is_opening());
}

#[test]
fn a_page_that_closes_unseen_leaves_the_user_where_they_are() {
    let (mut ui, look) = showing(view());
    ui.keys("3");
    assert_eq!(ui.refuse(look, FaultKind::NotFound.because("That page is closed.")), []);
    assert!(ui.screen().contains("[3 Tasks]"));
}
