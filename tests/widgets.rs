//! Widgets of real libraries, from node_modules.

use std::{fs, path::Path};

use serde_json::json;

use crate::support::*;

/// Serves the scripts and style sheets at or under `path` in node_modules, under the same path.
fn serve_package(site: &Site, path: &str) {
    let file = Path::new("node_modules").join(path);
    for entry in fs::read_dir(&file).into_iter().flatten() {
        serve_package(site, &format!("{path}/{}", entry.as_ref().unwrap().file_name().display()));
    }
    for (ending, kind) in [(".js", "text/javascript"), (".css", "text/css")] {
        if path.ends_with(ending) {
            site.page(&format!("/{path}"), Page::new(kind, fs::read(&file).unwrap()));
        }
    }
}

#[test]
fn a_web_components_button_is_clicked_on_its_slotted_label() {
    let site = Site::new(
        "<link rel=stylesheet href=/@shoelace-style/shoelace/cdn/themes/light.css>
         <script type=module src=/@shoelace-style/shoelace/cdn/components/button/button.js></script>
         <script type=module src=/@shoelace-style/shoelace/cdn/components/checkbox/checkbox.js></script>
         <sl-button onclick='document.title += 1'>Save the order</sl-button> <sl-checkbox>Gift wrap</sl-checkbox>",
    );
    serve_package(&site, "@shoelace-style/shoelace/cdn");
    let script = "await page.getByRole('button', {name: 'Save the order'}).click();
        await page.getByText('Save the order').click();
        await page.locator('sl-checkbox label').click();
        return [await page.title(), await page.getByRole('checkbox').isChecked()]";
    assert_eq!(Errand::new().result(&site, script, &[]), json!(["11", true]));
}

#[test]
fn a_menu_that_opens_under_the_pointer_takes_the_item_that_is_clicked() {
    let errand = Errand::new();
    // Version 1.12 acts on the item that it last saw hovered, and later ones on the one that is pressed.
    for (library, styles) in [("jquery-ui-1.12", "jquery-ui.css"), ("jquery-ui/dist", "themes/base/jquery-ui.css")] {
        let site = Site::new(format!(
            "<link rel=stylesheet href=/{library}/{styles}>
             <script src=/jquery/dist/jquery.js></script><script src=/{library}/jquery-ui.js></script>
             <input id=fruit style='display:block'><button style='width:150px;height:22px'>Start</button>
             <script>$('#fruit').autocomplete({{source: ['apple', 'apricot', 'avocado']}})</script>"
        ));
        serve_package(&site, "jquery/dist/jquery.js");
        serve_package(&site, library);
        for wait in ["", "await page.locator('.ui-menu-item:hover').waitFor();"] {
            let script = format!(
                "await page.click('button'); await page.fill('#fruit', 'a'); {wait}
                 await page.locator('.ui-menu').getByText('avocado').click(); return page.inputValue('#fruit')"
            );
            assert_eq!(errand.result(&site, &script, &[]), "avocado", "{library}");
        }
    }
}
